/* Resizing images, one dimension at a time: each new slice is a weighted sum of a few old ones. */
#include "ops/layer.h"
#include "ops/order.h"

typedef enum { NEAREST, NEAREST_EXACT, LINEAR, CUBIC, LANCZOS } filter;

typedef struct {
    filter filter;
    bool align_corners, antialias;
    bool single; /* places are worked out in float32, as PyTorch does for all but float64 images */
    int64_t in, out;
    double scale; /* old elements to a new one */
} resizing;

static double rounded(const resizing *r, double value) { return r->single ? (float)value : value; }
static double sinc(double x) { return x == 0 ? 1 : sin(M_PI * x) / (M_PI * x); }

static double weight_at(const resizing *r, double distance) {
    double x = fabs(distance), a = r->antialias ? -0.5 : -0.75;
    if (r->filter == LINEAR) return fmax(1 - x, 0);
    if (r->filter == LANCZOS) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * a : 0;
}

/* How far from its centre a sample reads. An antialiasing filter widens as the image shrinks. */
static double stretch(const resizing *r) { return r->antialias ? fmax(r->scale, 1) : 1; }
static double reach(const resizing *r) { return (r->filter - NEAREST_EXACT) * stretch(r); }

/* The taps of new element i, `r->out` apart in the two tables. Past the edge they repeat it, or with antialiasing drop
 * out. */
static void fill_taps(const resizing *r, int64_t i, int64_t taps, int64_t *places, double *weights) {
    double middle = rounded(r, r->scale * ((double)i + 0.5));
    if (r->filter < LINEAR) {
        *places = min64((int64_t)(r->filter == NEAREST ? rounded(r, r->scale * (double)i) : middle), r->in - 1);
        return;
    }
    double centre = r->align_corners && !r->antialias ? rounded(r, r->scale * (double)i) : rounded(r, middle - 0.5);
    if (r->filter == LINEAR && !r->antialias) centre = fmax(centre, 0);
    int64_t first = (int64_t)floor(centre - reach(r)) + 1;
    double total = 0;
    for (int64_t k = 0; k < taps; k++) {
        int64_t place = min64(max64(first + k, 0), r->in - 1);
        double weight =
            r->antialias && place != first + k ? 0 : weight_at(r, ((double)(first + k) - centre) / stretch(r));
        places[k * r->out] = place;
        total += weights[k * r->out] = weight;
    }
    for (int64_t k = 0; k < taps && r->antialias && total != 0; k++) weights[k * r->out] /= total;
}

typedef struct {
    int64_t dim, in;
    bool transposed;
} blending;

static tl_tensor *blend(tl_tensor *x, tl_tensor *places, tl_tensor *weights, blending how);

static void blend_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    blending how = *(const blending *)b->attrs;
    how.transposed = !how.transposed;
    d[0] = blend(widened(g), saved(b, 0), saved(b, 1), how);
}

static tl_tensor *blended_values(tl_tensor *x, tl_tensor *places, tl_tensor *weights, blending how) {
    NO_GRAD;
    dim_list size = to_list(sizes(x));
    size.items[how.dim] = how.in;
    tl_tensor *y = how.transposed ? tl_zero_(exec_empty_like(x, as_ints(&size), weights->dtype)) : TL_NONE;
    for (int64_t k = 0; k < places->size[0] && y; k++) {
        tl_tensor *index = tl_select(places, 0, k),
                  *weight = laid_along(tl_select(weights, 0, k), (int)how.dim, x->ndim);
        tl_tensor *term = tl_mul(how.transposed ? x : slices_in_order(x, (int)how.dim, index, image_order(x)), weight);
        y = how.transposed ? tl_index_add_(y, how.dim, index, term, TL_NONE) : k ? tl_add(y, term) : term;
    }
    return y;
}

/* A linear map along one dimension, or its transpose. They are each other's gradients. */
static tl_tensor *blend(tl_tensor *x, tl_tensor *places, tl_tensor *weights, blending how) {
    RETURNS(tl_tensor *);
    NEED(x && places && weights);
    return record(blended_values(x, places, weights, how), blend_grad, INPUTS(x), SAVE(places, weights), ATTRS(how));
}

static tl_tensor *resized(tl_tensor *x, int dim, const resizing *r) {
    RETURNS(tl_tensor *);
    NEED(x);
    int64_t taps = r->filter < LINEAR ? 1 : (int64_t)ceil(2 * reach(r));
    int64_t *places = scope_alloc(r->out, taps * sizeof(int64_t));
    double *weights = scope_alloc(r->out, taps * sizeof(double));
    NEED(places && weights);
    for (int64_t i = 0; i < r->out; i++) fill_taps(r, i, taps, places + i, weights + i);
    tl_tensor *index = tl_from_data(places, SHAPE(taps, r->out), (tl_options){.dtype = TL_INT64, .device = x->device});
    if (r->filter < LINEAR) return slices_in_order(x, dim, tl_select(index, 0, 0), image_order(x));
    tl_tensor *table =
        tl_from_data(weights, SHAPE(taps, r->out), (tl_options){.dtype = TL_FLOAT64, .device = x->device});
    return blend(x, index, tl_cast(table, math_dtype(float_dtype(x->dtype))), (blending){dim, r->in, false});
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

/* Bytes are rounded after each dimension, as Pillow does. */
static tl_tensor *as_pixels(tl_tensor *y, tl_dtype dtype) {
    return dtype == TL_UINT8 ? tl_cast(tl_clamp(tl_add(y, num(0.5)), num(0), num(255)), dtype) : y;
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
    bool whole_factors = choice < LINEAR;
    for (int i = 0; i < size.count; i++) {
        resizing *r = &plans[i];
        *r = (resizing){choice,         align_corners, antialias, x->dtype != TL_FLOAT64 || choice < LINEAR,
                        x->size[2 + i], size.items[i], 0};
        REQUIRE(r->in > 0 && r->out > 0 && r->out <= INT32_MAX && x->size[1] > 0, TL_ERR_SHAPE,
                "sizes must be positive and fit 32 bits, but shape %s is to become %s", shape_str(x), ints_str(size));
        double ratio = scales && scales[i] > 0 ? 1 / scales[i] : (double)r->in / (double)r->out;
        r->scale = rounded(r, !align_corners ? ratio : r->out > 1 ? (double)(r->in - 1) / (double)(r->out - 1) : 0);
        result.items[2 + i] = r->out;
        factors.items[i] = r->out / r->in;
        whole_factors &= r->out % r->in == 0 && (factors.items[i] <= 2 || ratio == (double)r->in / (double)r->out);
    }
    if (whole_factors) return RESULT(enlarged(x, as_ints(&result), factors));
    tl_tensor *y = x;
    for (int i = size.count - 1; i >= 0; i--)
        if (plans[i].in != plans[i].out || (choice >= CUBIC && plans[i].scale != 1))
            y = choice < LINEAR ? resized(y, 2 + i, &plans[i]) : as_pixels(resized(y, 2 + i, &plans[i]), x->dtype);
    return RESULT(as_image(y == x ? tl_clone(x, TL_PRESERVE_FORMAT) : tl_cast(y, x->dtype), x));
}
