/* The elementwise programs that fusion writes and back ends run.
 *
 * A program is a list of steps, each of which makes one value from earlier ones. It holds no size, address or number,
 * so a back end can use its bytes as the key of a compiled kernel. */
#ifndef TALLOW_CORE_PROGRAM_H
#define TALLOW_CORE_PROGRAM_H

#include "core/dtype.h"

enum { MAX_STEPS = 96, MAX_OPERANDS = 24, MAX_CONSTANTS = 24, MAX_REDUCTIONS = 4 };

typedef enum {
#define FN(name, arity, result, floating, integer) FN_##name,
#include "core/scalar.def"
#undef FN
    FN_COUNT,
    STEP_LOAD = FN_COUNT, /* the element of operand arg[0]; see `lookup` for the other args */
    STEP_CONSTANT,        /* constant arg[0]; its dtype is int64, float32 or float64 */
    STEP_INDEX,           /* the offset that operand arg[0]'s strides give, as an int64; that operand has no memory */
    STEP_REDUCED,         /* result arg[1] of reduction arg[0]; only in the map behind a reduce */
    STEP_STORE,           /* writes value arg[1], which has the operand's dtype, to operand arg[0]; stores come last */
} scalar_fn;

typedef enum { RESULT_PROMOTED, RESULT_FLOATING, RESULT_BOOL, RESULT_BITWISE } result_rule;

typedef struct {
    const char *name;
    uint8_t arity, result;
} scalar_fn_row;

extern const scalar_fn_row scalar_fn_table[FN_COUNT];

/* A load whose arg[1] is not 0 is a gather: operand arg[1] - 1 holds int64 indices, each of which moves it on by a
 * stride. These constants, from number arg[2] on, say how. A bad index is dealt with as by the primitive. */
enum lookup { LOOKUP_BOUND, LOOKUP_STRIDE, LOOKUP_RULES, LOOKUP_CONSTANTS };

static inline int64_t lookup_rules(bool wrap, int dim, tl_status bad_index) {
    return wrap | dim << 8 | bad_index << 16;
}

/* A function's step converts the values arg[0 .. arity) to `math` (int64, float32 or float64), applies the function,
 * and rounds or wraps the result to `dtype` as scalar_cast does. So a cast is FN_copy, and a fused kernel gives the
 * same bits as its steps would one by one. In the other steps `math` is math_dtype(dtype). Unused args are 0. */
typedef struct {
    uint8_t fn, math, dtype, arg[3];
} step;

static inline bool is_lookup(const step *s) { return s->fn == STEP_LOAD && s->arg[1] != 0; }

typedef struct {
    int count;
    step steps[MAX_STEPS];
} program;

#endif
