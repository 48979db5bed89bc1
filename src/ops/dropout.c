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

/* 1 for what is kept: each element, or each of the first two dimensions' planes. */
static tl_tensor *draw_mask(tl_tensor *x, double p, bool whole_planes) {
    RETURNS(tl_tensor *);
    CHECK(check_floats(x));
    REQUIRE(!whole_planes || x->ndim >= 2, TL_ERR_SHAPE, "expected (batch, channels, ...), got shape %s", shape_str(x));
    dim_list size = to_list(sizes(x));
    for (int i = 2; i < x->ndim; i++) size.items[i] = 1;
    tl_tensor *mask =
        whole_planes ? exec_empty(as_ints(&size), TL_BOOL, x->device) : exec_empty_like(x, sizes(x), TL_BOOL);
    return tl_bernoulli_(mask, 1 - p, NULL);
}

/* What is dropped becomes SELU's lowest value, and all is then moved and scaled to the old mean and variance. */
static tl_tensor *saturated(tl_tensor *x, tl_tensor *keep, double p) {
    double lowest = -SELU_ALPHA * SELU_SCALE, scale = 1 / sqrt((1 - p) * (1 + p * lowest * lowest));
    tl_tensor *y = tl_mul(tl_sub(tl_where(keep, widened(x), num(lowest)), num(p * lowest)), num(scale));
    return tl_cast(y, x->dtype);
}

static tl_tensor *drop(const char *name, tl_tensor *x, double p, bool training, bool whole_planes, bool for_selu) {
    OP(name, x);
    REQUIRE(p >= 0 && p <= 1, TL_ERR_VALUE, "the dropout probability has to be between 0 and 1, not %g", p);
    if (p == 0 || !training || numel(x) == 0) return RESULT(x);
    if (p == 1) return RESULT(tl_mul(x, whole(0)));
    tl_tensor *keep = draw_mask(x, p, whole_planes);
    return RESULT(for_selu ? saturated(x, keep, p) : masked(x, keep, 1 / (1 - p)));
}

tl_tensor *tl_dropout(tl_tensor *x, double p, bool training) { return drop("dropout", x, p, training, false, false); }

tl_tensor *tl_feature_dropout(tl_tensor *x, double p, bool training) {
    return drop("feature_dropout", x, p, training, true, false);
}

tl_tensor *tl_alpha_dropout(tl_tensor *x, double p, bool training) {
    return drop("alpha_dropout", x, p, training, false, true);
}

tl_tensor *tl_feature_alpha_dropout(tl_tensor *x, double p, bool training) {
    return drop("feature_alpha_dropout", x, p, training, true, true);
}
