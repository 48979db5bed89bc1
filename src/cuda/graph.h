/* Spelling out a formula as a graph of cuDNN's operations, on tensors of four dimensions. */
#ifndef TALLOW_CUDA_GRAPH_H
#define TALLOW_CUDA_GRAPH_H

#include "cuda/cudnn.h"

typedef struct {
    builder *parts;
    descriptor operations[32];
    int count;
} graph;

typedef struct {
    descriptor native; /* NULL until it is first used */
    int64_t id;        /* its place in graph_memory plus 1, or 0 for an intermediate that has no memory */
    unsigned type;
    bool by_value;
    int64_t size[4], stride[4];
} graph_tensor;

/* A tensor with no gaps. With an id of 0 it is an intermediate. */
graph_tensor packed(int64_t id, unsigned type, const int64_t size[4]);

/* The same memory with the last two dimensions swapped. */
graph_tensor turned(graph_tensor t);

/* Each adds an operation that writes `y`, and returns that. Operands that are not needed are NULL. */
graph_tensor graph_matmul(graph *g, graph_tensor *a, graph_tensor *b, graph_tensor y);
graph_tensor graph_map(graph *g, unsigned mode, graph_tensor *x, graph_tensor *b, graph_tensor *t, graph_tensor y);
graph_tensor graph_reduce(graph *g, unsigned op, graph_tensor *x, graph_tensor y);
graph_tensor graph_reshape(graph *g, graph_tensor *x, graph_tensor y);

/* Each element's position along an axis. */
graph_tensor graph_index(graph *g, graph_tensor *x, int64_t axis);

#endif
