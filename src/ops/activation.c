/* Activation functions. */
#include "ops/op.h"

/* g where y is positive, else 0. It is linear in g, so it is its own gradient. */
static void relu_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    tl_tensor *y = saved(b, 0);
    d[0] = record(MAP(where_positive, g, y), relu_grad, INPUTS(g), SAVE(y));
}

tl_tensor *tl_relu(tl_tensor *x) {
    OP("relu", x);
    REQUIRE(x->dtype != TL_BOOL, TL_ERR_DTYPE, "not defined for a bool tensor");
    tl_tensor *y = MAP(relu, x);
    return RESULT(record(y, relu_grad, INPUTS(x), SAVE(y)));
}
