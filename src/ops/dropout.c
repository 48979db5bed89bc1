/* Dropout. Only a bool mask is kept for the gradient. */
#include "ops/layer.h"

static tl_tensor *masked(tl_tensor *x, tl_tensor *keep, double scale);

static void masked_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = masked(g, saved(b, 0), *(const double *)b->attrs);
}

/* A product, so that a NaN shows even where it is dropped. */
static tl_tensor *masked(tl_tensor *x, tl_tensor *keep, double scale) {
    return record(MAP(mul, MAP(mul, x, keep), num(scale)), masked_grad, INPUTS(x), SAVE(keep), ATTRS(scale));
}

tl_tensor *tl_dropout(tl_tensor *x, double p, bool training) {
    OP("dropout", x);
    REQUIRE(p >= 0 && p <= 1, TL_ERR_VALUE, "the dropout probability has to be between 0 and 1, not %g", p);
    if (p == 0 || !training || numel(x) == 0) return RESULT(x);
    if (p == 1) return RESULT(tl_mul(x, whole(0)));
    CHECK(check_floats(x));
    tl_tensor *keep = tl_bernoulli_(tl_empty_like(x, (tl_options){.dtype = TL_BOOL}, TL_PRESERVE_FORMAT), 1 - p, NULL);
    return RESULT(masked(x, keep, 1 / (1 - p)));
}
