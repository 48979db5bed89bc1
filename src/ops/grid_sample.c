/* Sampling images at places that a grid of coordinates names. */
#include "ops/layer.h"
#include "ops/order.h"

enum { NEAREST, LINEAR, CUBIC };
enum { ZEROS, BORDER, REFLECTION };

typedef struct {
    int mode, padding;
    bool align_corners;
} sampling;

/* The elements along one dimension that each sample reads, and what they count for. */
typedef struct {
    int count;
    tl_tensor *places[4], *inside[4], *weights[4];
} taps;

/* Brings coordinates into the image as the padding says. One that is held at an edge has no gradient. */
static tl_tensor *folded(tl_tensor *at, int64_t size, const sampling *s) {
    if (s->padding == ZEROS) return at;
    double low = s->align_corners ? 0 : -0.5, length = (double)(size - s->align_corners);
    if (s->padding == REFLECTION && length > 0) {
        tl_tensor *turn = tl_remainder(tl_sub(at, num(low)), num(2 * length));
        at = tl_add(tl_where(tl_lt(turn, num(length)), turn, tl_sub(num(2 * length), turn)), num(low));
    }
    return tl_hardtanh(tl_where(tl_isnan(at), num(0), at), 0, (double)(size - 1));
}

static tl_tensor *cubic_weight(tl_tensor *distance, bool is_near) {
    static const double polynomials[2][4] = {{-0.75, 3.75, -6, 3}, {1.25, -2.25, 0, 1}};
    tl_tensor *y = num(polynomials[is_near][0]);
    for (int i = 1; i < 4; i++) y = tl_add(tl_mul(y, distance), num(polynomials[is_near][i]));
    return y;
}

static taps taps_along(tl_tensor *coordinate, int64_t size, const sampling *s) {
    tl_tensor *at = tl_mul(tl_add(coordinate, num(1)), num((double)(size - s->align_corners) / 2));
    if (!s->align_corners) at = tl_sub(at, num(0.5));
    if (s->mode != CUBIC) at = folded(at, size, s);
    tl_tensor *base = (s->mode == NEAREST ? tl_round : tl_floor)(at), *rest = tl_sub(at, base);
    taps t = {1 << s->mode, {0}, {0}, {0}};
    for (int k = 0; k < t.count; k++) {
        int offset = k - (s->mode == CUBIC);
        tl_tensor *place = tl_add(tl_detach(base), whole(offset));
        tl_tensor *distance = offset > 0 ? tl_sub(whole(offset), rest) : tl_sub(rest, whole(offset));
        if (s->mode == CUBIC) place = tl_round(folded(place, size, s));
        t.inside[k] = tl_logical_and(tl_ge(place, whole(0)), tl_lt(place, whole(size)));
        t.places[k] = tl_cast(tl_where(t.inside[k], place, num(0)), TL_INT64);
        t.weights[k] = s->mode == NEAREST  ? tl_add(tl_sub(base, base), num(1))
                       : s->mode == LINEAR ? tl_sub(num(1), distance)
                                           : cubic_weight(distance, offset == 0 || offset == 1);
    }
    return t;
}

tl_tensor *tl_grid_sample(tl_tensor *x, tl_tensor *grid, const char *mode, const char *padding, bool align_corners) {
    OP("grid_sample", x, grid);
    sampling s = {.align_corners = align_corners};
    CHECK(CHOOSE(&s.mode, TL_ERR_VALUE, mode, "nearest", "bilinear", "bicubic") ||
          CHOOSE(&s.padding, TL_ERR_VALUE, padding, "zeros", "border", "reflection") || check_floats(x));
    int dims = x->ndim - 2;
    REQUIRE((dims == 2 || (dims == 3 && s.mode != CUBIC)) && grid->ndim == x->ndim && grid->size[0] == x->size[0] &&
                grid->size[dims + 1] == dims && product(x->size + 2, dims) > 0,
            TL_ERR_SHAPE, "expected images (N, C, H, W) with a grid (N, h, w, 2), or volumes likewise, got %s and %s",
            shape_str(x), shape_str(grid));
    REQUIRE(autocast_float_dtype(x) == autocast_float_dtype(grid), TL_ERR_DTYPE, "dtypes %s and %s differ",
            dtype_str(x), dtype_str(grid));
    tl_tensor *points = tl_reshape(widened(grid), SHAPE(x->size[0], 1, product(grid->size + 1, dims), dims));
    tl_tensor *planes = tl_flatten(x, 2, -1), *y = num(0);
    taps along[3];
    for (int i = 0; i < dims; i++) along[i] = taps_along(tl_select(points, -1, dims - 1 - i), x->size[2 + i], &s);
    for (int corner = 0; corner < 1 << (s.mode * dims) && y; corner++) {
        tl_tensor *place = whole(0), *inside = tl_boolean(true), *weight = num(1);
        for (int i = 0; i < dims; i++) {
            int k = corner >> (s.mode * i) & (along[i].count - 1);
            place = tl_add(tl_mul(place, whole(x->size[2 + i])), along[i].places[k]);
            inside = tl_logical_and(along[i].inside[k], inside);
            weight = tl_mul(weight, along[i].weights[k]);
        }
        if (dims == 3 || s.mode == NEAREST)
            weight = tl_where(inside, weight, num(0)); /* else a NaN in the grid shows */
        y = tl_add(y, tl_mul(tl_where(inside, tl_take_along_dim(planes, place, 2), num(0)), weight));
    }
    return RESULT(unlinked(tl_unflatten(tl_cast(y, autocast_float_dtype(x)), 2, (tl_ints){dims, grid->size + 1})));
}

typedef struct {
    dim_list size;
    bool align_corners;
} lattice;

/* The coordinates along one of its dimensions, laid out to broadcast against (N, ..., coordinate). */
static tl_tensor *coordinates(const lattice *l, int dim, tl_options options) {
    int64_t count = l->size.items[2 + dim];
    double reach = l->align_corners ? count > 1 : (double)(count - 1) / (double)count;
    return laid_along(tl_linspace(num(-reach), num(reach), count, options), 1 + dim, l->size.count);
}

static void affine_grid_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const lattice *l = b->attrs;
    int dims = l->size.count - 2;
    tl_tensor *columns[4];
    for (int i = 0; i <= dims; i++) {
        tl_tensor *pull = widened(g);
        if (i < dims) pull = tl_mul(pull, coordinates(l, dims - 1 - i, options_of(pull)));
        columns[i] = tl_sum(pull, (tl_ints){dims, (int64_t[]){1, 2, 3}}, false, TL_DTYPE_AUTO);
    }
    d[0] = tl_stack((tl_tensors){dims + 1, columns}, -1);
}

static tl_tensor *transformed(const lattice *l, tl_tensor *theta) {
    NO_GRAD;
    int dims = l->size.count - 2;
    tl_tensor *columns = widened(theta);
    for (int i = 0; i < dims; i++) columns = tl_unsqueeze(columns, 1);
    tl_tensor *y = tl_select(columns, -1, dims);
    for (int i = 0; i < dims; i++)
        y = tl_add(y, tl_mul(coordinates(l, i, options_of(columns)), tl_select(columns, -1, dims - 1 - i)));
    return as_row_major(tl_cast(y, theta->dtype));
}

tl_tensor *tl_affine_grid(tl_tensor *theta, tl_ints size, bool align_corners) {
    OP("affine_grid", theta);
    int dims = size.count - 2;
    REQUIRE(is_floating(theta->dtype), TL_ERR_VALUE, "theta must be floating point, not %s", dtype_str(theta));
    REQUIRE((dims == 2 || dims == 3) && same_ints(sizes(theta), SHAPE(size.items[0], dims, dims + 1)), TL_ERR_VALUE,
            "theta must be (N, 2, 3) for a size (N, C, H, W), or (N, 3, 4) for volumes, got %s and %s",
            shape_str(theta), ints_str(size));
    for (int i = 2; i < size.count; i++)
        REQUIRE(size.items[i] > 0, TL_ERR_VALUE, "the size %s must be positive", ints_str(size));
    lattice l = {to_list(size), align_corners};
    return RESULT(record(transformed(&l, theta), affine_grid_grad, INPUTS(theta), ATTRS(l)));
}
