/* What an update rule is written with. A rule is a formula for one parameter, and fusion makes it one kernel. */
#ifndef TALLOW_OPTIM_RULE_H
#define TALLOW_OPTIM_RULE_H

#include "ops/op.h"

/* One parameter's turn. */
typedef struct {
    tl_tensor *value, *grad;   /* widened, with maximize and weight decay applied */
    tl_dtype dtype;            /* the parameter's own */
    double step;               /* counts from 1 */
    tl_tensor *const *numbers; /* the state on the host, of which the first is the step */
    tl_tensor *const *state;   /* the rest of it */
} turn;

/* What a rule does with a sparse gradient: it is made dense, or the formula runs at its entries alone. */
typedef enum { SPARSE_REFUSED, SPARSE_MADE_DENSE, SPARSE_AT_ENTRIES, SPARSE_REQUIRED } sparse_use;

typedef struct {
    const char *name;
    tl_tensor *(*formula)(const turn *at, const void *options); /* gives the parameter's new value */
    const void *options;
    int numbers, tensors; /* how much state each parameter has */
    bool any_shape;       /* the state need not be shaped like the parameter */
    double decay;         /* this much of the parameter is added to the gradient */
    double shrink;        /* this much of it is taken away before the formula */
    bool maximize;
    sparse_use sparse;
} update_rule;

tl_status apply_rule(const update_rule *rule, tl_tensors params, tl_tensors grads, tl_tensors state);

/* Writes a value to a parameter or its state, and returns the value, which has not been rounded. */
tl_tensor *store(tl_tensor *to, tl_tensor *value);

/* The same for a function of scalar.def. */
tl_tensor *store_map(tl_tensor *to, scalar_fn fn, tl_tensors inputs);

/* Numbers in the state are read and written at once, without an instruction. store_number returns what was stored. */
double load_number(tl_tensor *t);
double store_number(tl_tensor *t, double value);

/* k x, and x + k y. */
static inline tl_tensor *times(double k, tl_tensor *x) { return MAP(mul, x, num(k)); }
static inline tl_tensor *plus(tl_tensor *x, double k, tl_tensor *y) { return MAP(fma, y, num(k), x); }

/* These move a running average a (1 - keep)th of the way to x, or to its square, and return it. */
static inline tl_tensor *average(tl_tensor *mean, double keep, tl_tensor *x) {
    return store_map(mean, FN_lerp, TL_TENSORS(widened(mean), x, num(1 - keep)));
}

static inline tl_tensor *average_square(tl_tensor *mean, double keep, tl_tensor *x) {
    return store_map(mean, FN_fma, TL_TENSORS(times(1 - keep, x), x, times(keep, widened(mean))));
}

/* x / (sqrt(square) + eps) */
static inline tl_tensor *over_root(tl_tensor *x, tl_tensor *square, double eps) {
    return MAP(div, x, MAP(add, MAP(sqrt, square), num(eps)));
}

#endif
