/* Padding. The input is copied once, and the borders are then filled a dimension at a time from what is already there.
 */
#include "ops/layer.h"
#include "ops/order.h"

typedef enum { CONSTANT, REFLECT, REPLICATE, CIRCULAR, MODE_COUNT } pad_mode;
static const char *const MODE_NAMES[] = {"constant", "reflect", "replicate", "circular"};

enum { BEFORE, AFTER };

typedef struct {
    pad_mode mode;
    dim_list inner;                /* the shape inside the borders */
    int64_t width[TL_MAX_DIMS][2]; /* of the borders, never negative */
} padding;

/* The padded tensor t without the borders of the dimensions from `first` on. */
static tl_tensor *inside(tl_tensor *t, const padding *p, int first) {
    for (int dim = first; dim < p->inner.count; dim++)
        if (p->width[dim][BEFORE] || p->width[dim][AFTER])
            t = tl_narrow(t, dim, p->width[dim][BEFORE], p->inner.items[dim]);
    return t;
}

static tl_tensor *border(tl_tensor *t, const padding *p, int dim, int side) {
    const int64_t *width = p->width[dim];
    return tl_narrow(t, dim, side == BEFORE ? 0 : width[BEFORE] + p->inner.items[dim], width[side]);
}

/* The elements that a border repeats. */
static tl_tensor *origin(tl_tensor *t, const padding *p, int dim, int side) {
    int64_t length = p->mode == REPLICATE ? 1 : p->width[dim][side], gap = p->mode == REFLECT;
    bool at_start = (side == BEFORE) != (p->mode == CIRCULAR);
    return tl_narrow(t, dim, p->width[dim][BEFORE] + (at_start ? gap : p->inner.items[dim] - gap - length), length);
}

static tl_tensor *mirrored_if_reflecting(tl_tensor *t, const padding *p, int dim) {
    return p->mode == REFLECT ? tl_flip(t, SHAPE(dim)) : t;
}

static void pad_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const padding *p = b->attrs;
    if (p->mode != CONSTANT) g = tl_clone(g, TL_PRESERVE_FORMAT);
    for (int dim = p->inner.count - 1; dim >= 0 && p->mode != CONSTANT; dim--) {
        for (int side = BEFORE; side <= AFTER; side++) {
            if (p->width[dim][side] == 0) continue;
            tl_tensor *slab = inside(g, p, dim + 1), *to = origin(slab, p, dim, side);
            tl_tensor *extra = mirrored_if_reflecting(border(slab, p, dim, side), p, dim);
            if (!tl_add_(to, tl_sum_to_size(extra, tl_sizes(to)))) return;
        }
    }
    d[0] = inside(g, p, 0);
}

static tl_status fill(tl_tensor *y, tl_tensor *x, const padding *p, tl_tensor *value) {
    RETURNS(tl_status);
    NO_GRAD;
    CHECK(exec_copy(inside(y, p, 0), x));
    for (int dim = 0; dim < x->ndim; dim++) {
        for (int side = BEFORE; side <= AFTER; side++) {
            if (p->width[dim][side] == 0) continue;
            tl_tensor *slab = inside(y, p, dim + 1), *to = border(slab, p, dim, side);
            if (p->mode == CONSTANT)
                NEED(tl_fill_(to, value));
            else
                CHECK(exec_copy(to, mirrored_if_reflecting(origin(slab, p, dim, side), p, dim)));
        }
    }
    return TL_OK;
}

/* Adds the positive amounts. */
static tl_tensor *grown(tl_tensor *x, tl_ints amounts, pad_mode mode, tl_tensor *value) {
    RETURNS(tl_tensor *);
    NEED(x);
    padding p = {.mode = mode, .inner = to_list(sizes(x))};
    dim_list size = p.inner;
    for (int i = 0; i < amounts.count; i++) {
        int dim = x->ndim - 1 - i / 2;
        int64_t width = p.width[dim][i % 2] = max64(amounts.items[i], 0);
        REQUIRE(mode == CONSTANT || mode == REPLICATE || width == 0 || width <= x->size[dim] - (mode == REFLECT),
                TL_ERR_SHAPE, "%s padding of %" PRId64 " is too wide for dimension %d of shape %s", MODE_NAMES[mode],
                width, dim, shape_str(x));
        REQUIRE(!__builtin_add_overflow(size.items[dim], width, &size.items[dim]), TL_ERR_SHAPE,
                "the padded size overflows 64 bits");
    }
    bool only_crops = mode == CONSTANT && same_ints(as_ints(&size), sizes(x));
    dim_order order = only_crops         ? mapped_order(sizes(x), TL_TENSORS(x))
                      : mode == CIRCULAR ? row_major_order()
                                         : image_order(x);
    tl_tensor *y = empty_from(x, as_ints(&size), order, x->dtype);
    NEED(y);
    CHECK(fill(tensor_alias(y), x, &p, value));
    return record(y, pad_grad, INPUTS(x), ATTRS(p));
}

/* Takes off the negative amounts. */
static tl_tensor *cropped(tl_tensor *x, tl_ints amounts) {
    RETURNS(tl_tensor *);
    for (int i = 0; x && i < amounts.count; i++) {
        int dim = x->ndim - 1 - i / 2;
        int64_t amount = amounts.items[i];
        if (amount >= 0) continue;
        REQUIRE(amount >= -x->size[dim], TL_ERR_SHAPE, "padding %s takes away more than dimension %d has",
                ints_str(amounts), dim);
        x = tl_narrow(x, dim, i % 2 == BEFORE ? -amount : 0, x->size[dim] + amount);
    }
    return x;
}

tl_tensor *tl_pad(tl_tensor *x, tl_ints amounts, const char *mode_name, tl_tensor *value) {
    OP("pad", x, OPTIONAL(value));
    pad_mode mode = CONSTANT;
    while (mode < MODE_COUNT && strcmp(mode_name, MODE_NAMES[mode]) != 0) mode++;
    REQUIRE(mode < MODE_COUNT, TL_ERR_UNSUPPORTED,
            "the mode must be 'constant', 'reflect', 'replicate' or 'circular', not '%s'", mode_name);
    int dims = amounts.count / 2;
    REQUIRE(amounts.count % 2 == 0 && dims <= x->ndim, TL_ERR_ARGUMENT,
            "padding %s must be a pair for each of the last dimensions of shape %s", ints_str(amounts), shape_str(x));
    if (mode == CONSTANT) return RESULT(grown(cropped(x, amounts), amounts, mode, given(value) ? value : whole(0)));

    double unused = 0;
    if (given(value)) CHECK(tl_item(value, &unused));
    REQUIRE(unused == 0, TL_ERR_ARGUMENT, "%s padding takes no value", mode_name);
    REQUIRE(dims >= 1 && dims <= 3 && (x->ndim == dims + 1 || x->ndim == dims + 2), TL_ERR_UNSUPPORTED,
            "%s padding is for all but the first one or two of 2 to 5 dimensions, not %d of shape %s", mode_name, dims,
            shape_str(x));
    if (mode == CIRCULAR) return RESULT(grown(cropped(x, amounts), amounts, mode, TL_NONE));
    REQUIRE(product(x->size + x->ndim - dims - 1, dims + 1) > 0, TL_ERR_SHAPE,
            "only the batch may be empty, but the input has shape %s", shape_str(x));
    if (mode == REPLICATE || dims < 3) x = autocast_float_on_cpu(x);
    tl_tensor *whole_result = grown(x, amounts, mode, TL_NONE), *y = cropped(whole_result, amounts);
    return RESULT(y == whole_result ? y : tl_clone(y, TL_PRESERVE_FORMAT));
}
