#include "cuda/graph.h"

enum { FIRST_INTERMEDIATE = 100, PART = CUDNN_TYPE_BACKEND_DESCRIPTOR };

static const unsigned single = CUDNN_DATA_FLOAT;

graph_tensor packed(int64_t id, unsigned type, const int64_t size[4]) {
    return (graph_tensor){.id = id,
                          .type = type,
                          .size = {size[0], size[1], size[2], size[3]},
                          .stride = {product(size + 1, 3), product(size + 2, 2), size[3], 1}};
}

graph_tensor turned(graph_tensor t) {
    return (graph_tensor){.id = t.id,
                          .type = t.type,
                          .size = {t.size[0], t.size[1], t.size[3], t.size[2]},
                          .stride = {t.stride[0], t.stride[1], t.stride[3], t.stride[2]}};
}

static const descriptor *described(graph *g, graph_tensor *t) {
    if (!t || t->native) return t ? &t->native : NULL;
    bool intermediate = t->id == 0;
    int64_t id = intermediate ? FIRST_INTERMEDIATE + g->parts->count : t->id, alignment = 16;
    t->native = BUILD(g->parts, CUDNN_BACKEND_TENSOR_DESCRIPTOR,
                      {CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &t->type},
                      {CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, 4, t->size},
                      {CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, 4, t->stride},
                      {CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, 1, &id},
                      {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, 1, &alignment},
                      {CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, 1, &intermediate},
                      {CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, 1, &t->by_value});
    return &t->native;
}

#define OPERATION(g, kind, ...)                                  \
    do {                                                         \
        descriptor made_ = BUILD((g)->parts, kind, __VA_ARGS__); \
        (g)->operations[(g)->count++] = made_;                   \
    } while (0)

graph_tensor graph_matmul(graph *g, graph_tensor *a, graph_tensor *b, graph_tensor y) {
    descriptor how = BUILD(g->parts, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
                           {CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &single});
    OPERATION(g, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR, {CUDNN_ATTR_OPERATION_MATMUL_DESC, PART, 1, &how},
              {CUDNN_ATTR_OPERATION_MATMUL_ADESC, PART, 1, described(g, a)},
              {CUDNN_ATTR_OPERATION_MATMUL_BDESC, PART, 1, described(g, b)},
              {CUDNN_ATTR_OPERATION_MATMUL_CDESC, PART, 1, described(g, &y)});
    return y;
}

static graph_tensor pointwise(graph *g, unsigned mode, int64_t axis, graph_tensor *const operands[3], graph_tensor y) {
    unsigned math = y.type == CUDNN_DATA_BOOLEAN || y.type == CUDNN_DATA_INT32 ? y.type : single;
    descriptor how = BUILD(g->parts, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
                           {CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, 1, &mode},
                           {CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, 1, &math},
                           {CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis >= 0, &axis});
    OPERATION(g, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
              {CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, PART, 1, &how},
              {CUDNN_ATTR_OPERATION_POINTWISE_YDESC, PART, 1, described(g, &y)},
              {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, PART, 1, described(g, operands[0])},
              {CUDNN_ATTR_OPERATION_POINTWISE_BDESC, PART, operands[1] != NULL, described(g, operands[1])},
              {CUDNN_ATTR_OPERATION_POINTWISE_TDESC, PART, operands[2] != NULL, described(g, operands[2])});
    return y;
}

graph_tensor graph_map(graph *g, unsigned mode, graph_tensor *x, graph_tensor *b, graph_tensor *t, graph_tensor y) {
    return pointwise(g, mode, -1, (graph_tensor *[]){x, b, t}, y);
}

graph_tensor graph_index(graph *g, graph_tensor *x, int64_t axis) {
    return pointwise(g, CUDNN_POINTWISE_GEN_INDEX, axis, (graph_tensor *[]){x, NULL, NULL},
                     packed(0, CUDNN_DATA_INT32, x->size));
}

graph_tensor graph_reduce(graph *g, unsigned op, graph_tensor *x, graph_tensor y) {
    descriptor how = BUILD(g->parts, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
                           {CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, 1, &op},
                           {CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, 1, &single});
    OPERATION(g, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR, {CUDNN_ATTR_OPERATION_REDUCTION_DESC, PART, 1, &how},
              {CUDNN_ATTR_OPERATION_REDUCTION_XDESC, PART, 1, described(g, x)},
              {CUDNN_ATTR_OPERATION_REDUCTION_YDESC, PART, 1, described(g, &y)});
    return y;
}

graph_tensor graph_reshape(graph *g, graph_tensor *x, graph_tensor y) {
    OPERATION(g, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
              {CUDNN_ATTR_OPERATION_RESHAPE_XDESC, PART, 1, described(g, x)},
              {CUDNN_ATTR_OPERATION_RESHAPE_YDESC, PART, 1, described(g, &y)});
    return y;
}
