/* Sampling images at places that a grid of coordinates names. */
#include "exec/grid.h"
#include "ops/layer.h"
#include "ops/order.h"

/* Sampling and spreading are each other's gradients. That of the grid is made of samples of the images' slopes. */
typedef struct {
    grid_sampling how;
    bool spreads;
} grid_pass;

static tl_tensor *through_grid(grid_pass pass, tl_tensor *from, tl_tensor *grid, tl_ints size);

static tl_tensor *grid_gradient(grid_sampling how, tl_tensor *images, tl_tensor *grid, tl_tensor *samples) {
    RETURNS(tl_tensor *);
    NEED(images && samples);
    tl_tensor *columns[3];
    for (int d = 0; d < images->ndim - 2; d++) {
        grid_pass slopes = {how, false};
        slopes.how.orders[d]++;
        tl_tensor *terms = tl_mul(through_grid(slopes, images, grid, sizes(samples)), samples);
        columns[d] = tl_sum(terms, SHAPE(1), false, TL_DTYPE_AUTO);
    }
    return tl_stack((tl_tensors){images->ndim - 2, columns}, -1);
}

static void through_grid_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const grid_pass *pass = b->attrs;
    tl_tensor *grid = saved(b, 1);
    if (b->needs[1])
        d[1] = pass->spreads ? grid_gradient(pass->how, g, grid, saved(b, 0))
                             : grid_gradient(pass->how, saved(b, 0), grid, g);
    if (b->needs[0]) d[0] = through_grid((grid_pass){pass->how, !pass->spreads}, g, grid, input_size(b, 0));
}

static tl_tensor *through_grid(grid_pass pass, tl_tensor *from, tl_tensor *grid, tl_ints size) {
    RETURNS(tl_tensor *);
    NEED(from && grid);
    tl_tensor *to = exec_empty(size, from->dtype, from->device);
    CHECK(exec_grid(pass.how, pass.spreads, pass.spreads ? to : from, grid, pass.spreads ? from : to));
    return record(to, through_grid_grad, INPUTS(from, grid), SAVE(if_grad(grid, from), grid), ATTRS(pass));
}

tl_tensor *tl_grid_sample(tl_tensor *x, tl_tensor *grid, const char *mode, const char *padding, bool align_corners) {
    OP("grid_sample", x, grid);
    grid_sampling s = {.align_corners = align_corners};
    CHECK(CHOOSE(&s.mode, TL_ERR_VALUE, mode, "nearest", "bilinear", "bicubic") ||
          CHOOSE(&s.padding, TL_ERR_VALUE, padding, "zeros", "border", "reflection") || check_floats(x));
    int dims = x->ndim - 2;
    REQUIRE((dims == 2 || (dims == 3 && s.mode != GRID_CUBIC)) && grid->ndim == x->ndim &&
                grid->size[0] == x->size[0] && grid->size[dims + 1] == dims && product(x->size + 2, dims) > 0,
            TL_ERR_SHAPE, "expected images (N, C, H, W) with a grid (N, h, w, 2), or volumes likewise, got %s and %s",
            shape_str(x), shape_str(grid));
    REQUIRE(autocast_float_dtype(x) == autocast_float_dtype(grid), TL_ERR_DTYPE, "dtypes %s and %s differ",
            dtype_str(x), dtype_str(grid));
    dim_list size = to_list(sizes(x));
    for (int i = 0; i < dims; i++) {
        REQUIRE(x->size[2 + i] < INT32_MAX, TL_ERR_UNSUPPORTED, "each side of %s must fit 32 bits", shape_str(x));
        size.items[2 + i] = grid->size[1 + i];
    }
    tl_tensor *y = through_grid((grid_pass){s, false}, widened(x), widened(grid), as_ints(&size));
    return RESULT(tl_cast(y, autocast_float_dtype(x)));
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
