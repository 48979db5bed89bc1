/* cuDNN's graph interface: building descriptors, and choosing, keeping and running the plan of a graph. */
#ifndef TALLOW_CUDA_CUDNN_H
#define TALLOW_CUDA_CUDNN_H

#include "cuda/device.h"

typedef cudnnBackendDescriptor_t descriptor;

/* Owns the descriptors that are made with it. Its first failure sticks, and later calls do nothing. */
typedef struct {
    descriptor made[128];
    int count;
    unsigned result;
} descriptor_builder;

typedef struct {
    unsigned name, type;
    int64_t count;
    const void *values;
} attribute;

/* Makes and finalises a descriptor; the list ends with a count of 0. */
descriptor build(descriptor_builder *b, unsigned kind, const attribute *attributes);
#define BUILD(b, kind, ...) build(b, kind, (const attribute[]){__VA_ARGS__, {0}})

/* A descriptor_builder that destroys its descriptors at the end of its scope. */
#define BUILDER __attribute__((cleanup(destroy_built))) descriptor_builder
void destroy_built(descriptor_builder *b);

enum { GRAPH_TENSORS = 3 };

/* The tensor with id i + 1 has data[i], which is NULL if the graph has no such tensor. */
typedef struct {
    void *data[GRAPH_TENSORS];
} graph_memory;

typedef struct {
    descriptor native; /* NULL if no engine serves the graph */
    int64_t workspace_bytes;
} graph_plan;

typedef struct {
    bool tensor_cores; /* may be used */
    bool repeatable;   /* the bits must be the same on every run */
    bool timed;        /* the fastest of the first few engines is wanted, not the first */
    uint64_t blocked;  /* a bit for each engine, by its number, that must not be used */
} plan_wishes;

/* Points a handle at the stream, for making a plan. Unless that is the trial stream, the device must be entered. */
tl_status cudnn_enter(tl_stream *stream);

/* Finds a plan by running candidates on `memory`, whose outputs it overwrites; with no memory it takes the first. */
tl_status cudnn_choose(tl_stream *stream, const descriptor *operations, int count, plan_wishes wishes,
                       const graph_memory *memory, graph_plan *chosen);

/* Runs a plan now, to see whether it can. It reports no failure. Both need an entered device. */
bool cudnn_works(tl_stream *stream, const graph_plan *plan, const graph_memory *memory);
void cudnn_discard(graph_plan *plan);

/* The first allocates the workspace, and the second is given it. */
tl_status cudnn_run(tl_stream *stream, const graph_plan *plan, const graph_memory *memory);
tl_status cudnn_run_in(tl_stream *stream, const graph_plan *plan, const graph_memory *memory, void *workspace);

/* Plans on disk, under a key of plain bytes together with the GPU's model and cuDNN's version. */
bool cudnn_load(const tl_stream *stream, const void *key, size_t key_bytes, graph_plan *plan);
void cudnn_save(const gpu *device, const void *key, size_t key_bytes, const graph_plan *plan);

#endif
