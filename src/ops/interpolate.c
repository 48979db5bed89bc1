/* Resizing images, one dimension at a time: each new slice is a weighted sum of a few old ones. */
#include "ops/interpolate.h"

#include "exec/resize.h"
#include "ops/layer.h"
#include "ops/order.h"

typedef struct {
    resizing how;
    int dim;
} resize_stage;

static tl_tensor *resized(tl_tensor *x, resize_stage stage, tl_dtype dtype, dim_order order);

static void resized_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    resize_stage stage = *(const resize_stage *)b->attrs;
    stage.how.transposed = !stage.how.transposed;
    d[0] = resized(g, stage, input_dtype(b, 0), image_order(g));
}

/* A linear map along one dimension, or its transpose. They are each other's gradients. */
static tl_tensor *resized(tl_tensor *x, resize_stage stage, tl_dtype dtype, dim_order order) {
    RETURNS(tl_tensor *);
    NEED(x);
    dim_list size = to_list(sizes(x));
    size.items[stage.dim] = length_after(&stage.how);
    tl_tensor *y = empty_from(x, as_ints(&size), order, dtype);
    CHECK(exec_resize(stage.how, stage.dim, x, y));
    return record(y, resized_grad, INPUTS(x), ATTRS(stage));
}

static bool changes_anything(const resizing *r) {
    return r->in != r->out || ((r->filter == CUBIC_FILTER || r->filter == LANCZOS_FILTER) && r->scale != 1);
}

/* The last dimension is the slowest to resize, so floats take it when they are fewest, and are rounded once. Bytes take
 * it first, and are rounded after each dimension, as Pillow does. */
static tl_tensor *resized_in_turn(tl_tensor *x, const resizing *plans, dim_order order) {
    resize_stage stages[3];
    int dims = x->ndim - 2, count = 0;
    bool is_bytes = x->dtype == TL_UINT8;
    for (int turn = 0; turn < 2 * dims; turn++) {
        int i = turn < dims ? turn : 2 * dims - 1 - turn;
        bool is_early = !is_bytes && plans[i].out < plans[i].in;
        if (changes_anything(&plans[i]) && is_early == (turn < dims)) stages[count++] = (resize_stage){plans[i], 2 + i};
    }
    tl_tensor *y = count ? x : in_order(tl_clone(x, TL_PRESERVE_FORMAT), order);
    for (int i = 0; i < count; i++)
        y = resized(y, stages[i], is_bytes || i == count - 1 ? x->dtype : math_dtype(x->dtype), order);
    return y;
}

tl_tensor *area_averages(tl_tensor *x, tl_ints size, dim_order order) {
    resizing plans[3];
    for (int dim = 2; dim < x->ndim; dim++)
        plans[dim - 2] = (resizing){.filter = AREA_FILTER,
                                    .in = x->size[dim],
                                    .out = size.items[dim],
                                    .scale = (double)x->size[dim] / (double)max64(size.items[dim], 1)};
    return resized_in_turn(x, plans, order);
}

static void repeats_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const dim_list *factors = b->attrs;
    tl_pool_options blocks = {.kernel = as_ints(factors)};
    d[0] = tl_avg_pool(factors->count, g, blocks, true, 1);
}

/* Enlarging by whole factors needs no table: it is one copy, and its gradient one pooling. */
static tl_tensor *enlarged(tl_tensor *x, tl_ints size, dim_list factors) {
    RETURNS(tl_tensor *);
    tl_tensor *y = empty_from(x, size, image_order(x), x->dtype), *to = y, *from = tensor_alias(x);
    for (int dim = x->ndim - 1; dim >= 2; dim--) {
        to = tl_unflatten(to, dim, SHAPE(x->size[dim], factors.items[dim - 2]));
        from = tl_unsqueeze(from, dim + 1);
    }
    CHECK(exec_copy(to, from));
    return record(y, repeats_grad, INPUTS(x), ATTRS(factors));
}

tl_tensor *tl_interpolate(tl_tensor *x, tl_ints size, const double *scales, const char *mode, bool align_corners,
                          bool antialias) {
    OP("interpolate", x);
    int choice;
    CHECK(CHOOSE(&choice, TL_ERR_UNSUPPORTED, mode, "nearest", "nearest-exact", "linear", "cubic", "lanczos"));
    REQUIRE(size.count >= 1 && size.count <= 3 && x->ndim == size.count + 2, TL_ERR_SHAPE,
            "the size %s must be for all but the batch and channels of shape %s", ints_str(size), shape_str(x));
    if (x->dtype != TL_UINT8) CHECK(check_floats(x));
    NEED(x = autocast_float_on_gpu(x));
    resizing plans[3];
    dim_list factors = {size.count, {0}}, result = to_list(sizes(x));
    bool whole_factors = choice < LINEAR_FILTER;
    for (int i = 0; i < size.count; i++) {
        resizing *r = &plans[i];
        *r = (resizing){.filter = choice,
                        .align_corners = align_corners,
                        .antialias = antialias && choice >= LINEAR_FILTER,
                        .single = x->dtype != TL_FLOAT64 || choice < LINEAR_FILTER,
                        .in = x->size[2 + i],
                        .out = size.items[i]};
        REQUIRE(r->in > 0 && r->out > 0 && r->out <= INT32_MAX && x->size[1] > 0, TL_ERR_SHAPE,
                "sizes must be positive and fit 32 bits, but shape %s is to become %s", shape_str(x), ints_str(size));
        double ratio = scales && scales[i] > 0 ? 1 / scales[i] : (double)r->in / (double)r->out;
        r->scale = as_worked_out(r, !align_corners ? ratio
                                    : r->out > 1   ? (double)(r->in - 1) / (double)(r->out - 1)
                                                   : 0);
        result.items[2 + i] = r->out;
        factors.items[i] = r->out / r->in;
        whole_factors &= r->out % r->in == 0 && (factors.items[i] <= 2 || ratio == (double)r->in / (double)r->out);
    }
    if (whole_factors) return RESULT(enlarged(x, as_ints(&result), factors));
    return RESULT(resized_in_turn(x, plans, image_order(x)));
}
