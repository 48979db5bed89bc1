/* Queueing an instruction that is not a map or reduce. It needs the queue's lock. */
#ifndef TALLOW_EXEC_PRIMITIVE_H
#define TALLOW_EXEC_PRIMITIVE_H

#include "exec/queue.h"

/* A tensor, and the pointer in the primitive's arguments that gets its address. TL_NONE leaves that pointer NULL. */
typedef struct {
    const tl_tensor *tensor;
    const void *field;
    bool writes;
} binding;

#define BINDINGS(...) (binding[]){__VA_ARGS__}, COUNT_OF(((binding[]){__VA_ARGS__}))

/* `work` counts its multiplications or elements, roughly. */
tl_status push_primitive(queue *q, instruction_kind kind, void *args, size_t args_bytes, double work,
                         const binding *bindings, int count);

/* Those arguments. A rule for vmap may change `args`. */
typedef struct {
    instruction_kind kind;
    void *args;
    size_t args_bytes;
    double work;
    const binding *bindings;
    int count;
} primitive_call;

/* One instruction, of `times` as much work. Unless `shifts` is NULL, each tensor is moved on by so many elements. */
tl_status push_shifted(queue *q, const primitive_call *call, int64_t times, const int64_t *shifts);

/* Checks and settles operands. Settling a storage moves all its views, so it comes before any of them is looked at. */
tl_status prepare(queue *q, tl_tensors tensors);

#endif
