/* Views and copies that move, reverse or repeat dimensions. */
#include "exec/selection.h"
#include "ops/layer.h"
#include "ops/order.h"
#include "ops/segment.h"

tl_tensor *tl_unflatten(tl_tensor *t, int64_t dim, tl_ints parts) {
    OP("unflatten", t);
    REQUIRE(t->ndim > 0, TL_ERR_INDEX, "a 0-dim tensor has no dimension to split");
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(parts.count > 0 && t->ndim - 1 + parts.count <= TL_MAX_DIMS, TL_ERR_SHAPE,
            "dimension %d of shape %s cannot be split into %d", (int)dim, shape_str(t), parts.count);
    tl_tensor *line = tl_view(tensor_view(t, SHAPE(t->size[dim]), (int64_t[]){0}, 0), parts); /* infers a -1 */
    NEED(line);
    dim_list size = {0};
    for (int i = 0; i < t->ndim; i++)
        for (int k = 0; k < (i == dim ? line->ndim : 1); k++)
            size.items[size.count++] = i == dim ? line->size[k] : t->size[i];
    return RESULT(tl_view(t, as_ints(&size)));
}

tl_tensor *tl_movedim(tl_tensor *t, tl_ints source, tl_ints destination) {
    OP("movedim", t);
    REQUIRE(source.count == destination.count, TL_ERR_ARGUMENT, "the source %s and the destination %s differ in length",
            ints_str(source), ints_str(destination));
    uint32_t moved = 0, taken = 0;
    if (source.count) CHECK(dim_bits(source, t->ndim, &moved) || dim_bits(destination, t->ndim, &taken));
    dim_list order = {t->ndim, {0}};
    for (int i = 0; i < source.count && t->ndim; i++)
        order.items[(destination.items[i] + t->ndim) % t->ndim] = source.items[i];
    for (int place = 0, next = 0; place < t->ndim; place++) {
        if (taken >> place & 1) continue;
        while (moved >> next & 1) next++;
        order.items[place] = next++;
    }
    return RESULT(tl_permute(t, as_ints(&order)));
}

typedef struct {
    int64_t dim, spacing;
} windows;

static void unfold_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    const windows *w = b->attrs;
    if (input_size(b, 0).count == 0) {
        d[0] = sum_of_all(g);
        return;
    }
    tl_tensor *places =
        exec_positions(SHAPE(g->size[w->dim], g->size[g->ndim - 1]), (int64_t[]){w->spacing, 1}, g->device);
    g = tl_flatten(tl_movedim(g, SHAPE(-1), SHAPE(w->dim + 1)), w->dim, w->dim + 1);
    d[0] = tl_index_add_(tl_zeros(input_size(b, 0), options_of(g)), w->dim, tl_flatten(places, 0, 1), g, TL_NONE);
}

tl_tensor *tl_unfold(tl_tensor *t, int64_t dim, int64_t length, int64_t spacing) {
    OP("unfold", t);
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(length >= 0 && length <= size_at(t, dim) && spacing > 0, TL_ERR_ARGUMENT,
            "windows of size %" PRId64 " and step %" PRId64 " do not fit dimension %d of shape %s", length, spacing,
            (int)dim, shape_str(t));
    REQUIRE(t->ndim < TL_MAX_DIMS, TL_ERR_SHAPE, "a tensor can have at most %d dimensions", TL_MAX_DIMS);
    windows w = {dim, min64(spacing, size_at(t, dim) + 1)};
    dim_list size = to_list(sizes(t)), stride = to_list(strides(t));
    size.items[size.count++] = length;
    stride.items[t->ndim] = t->ndim ? t->stride[dim] : 1;
    if (t->ndim) {
        size.items[dim] = (t->size[dim] - length) / w.spacing + 1;
        stride.items[dim] *= w.spacing;
    }
    tl_tensor *y = tensor_view(t, as_ints(&size), stride.items, t->offset);
    return RESULT(record_view(y, unfold_grad, INPUTS(t), ATTRS(w)));
}

static void flip_grad(const backward *b, tl_tensor *g, tl_tensor **d) { d[0] = tl_flip(g, as_ints(b->attrs)); }

static tl_tensor *reversed(tl_tensor *t, uint32_t dims) {
    RETURNS(tl_tensor *);
    NO_GRAD;
    tl_tensor *y = empty_from(t, sizes(t), mapped_order(sizes(t), TL_TENSORS(t)), t->dtype);
    if (t->dtype == TL_COMPLEX128)
        CHECK(exec_reverse(tl_view_as_real(y), tl_view_as_real(t), dims));
    else
        CHECK(exec_reverse(y, t, dims));
    return y;
}

tl_tensor *tl_flip(tl_tensor *t, tl_ints dims) {
    OP("flip", t);
    uint32_t bits = 0;
    if (dims.count) CHECK(dim_bits(dims, t->ndim, &bits));
    dim_list same = to_list(dims);
    return RESULT(record(reversed(t, bits), flip_grad, INPUTS(t), ATTRS(same)));
}

/* Copies each of the blocks that the shifts, one for each dimension from `dim` on, cut `from` into. */
static tl_status copy_rolled(tl_tensor *to, tl_tensor *from, const dim_list *shifts, int dim) {
    while (dim < shifts->count && shifts->items[dim] == 0) dim++;
    if (!to || !from || dim == shifts->count) return exec_copy(to, from);
    int64_t tail = shifts->items[dim], head = from->size[dim] - tail;
    TRY(copy_rolled(tl_narrow(to, dim, tail, head), tl_narrow(from, dim, 0, head), shifts, dim + 1));
    return copy_rolled(tl_narrow(to, dim, 0, tail), tl_narrow(from, dim, head, tail), shifts, dim + 1);
}

static void roll_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    dim_list back = *(const dim_list *)b->attrs, dims = back;
    for (int i = 0; i < back.count; i++) {
        back.items[i] = -back.items[i];
        dims.items[i] = i;
    }
    d[0] = tl_roll(g, as_ints(&back), as_ints(&dims));
}

tl_tensor *tl_roll(tl_tensor *t, tl_ints shifts, tl_ints dims) {
    OP("roll", t);
    REQUIRE(shifts.count == (dims.count ? dims.count : 1), TL_ERR_ARGUMENT,
            "expected one shift for each of the dimensions %s, got %s", ints_str(dims), ints_str(shifts));
    if (dims.count == 0)
        return RESULT(unlinked(tl_view(tl_roll(tl_reshape(t, SHAPE(numel(t))), shifts, SHAPE(0)), sizes(t))));
    if (numel(t) == 0) return RESULT(tl_clone(t, TL_PRESERVE_FORMAT));
    REQUIRE(t->ndim > 0, TL_ERR_INDEX, "a 0-dim tensor has no dimension to roll");
    dim_list all = {t->ndim, {0}};
    for (int i = 0; i < dims.count; i++) {
        int64_t dim = dims.items[i];
        CHECK(wrap_dim(&dim, t->ndim));
        all.items[dim] = (all.items[dim] + shifts.items[i] % t->size[dim] + t->size[dim]) % t->size[dim];
    }
    tl_tensor *y = empty_from(t, sizes(t), image_order(t), t->dtype);
    CHECK(copy_rolled(y, tensor_alias(t), &all, 0));
    return RESULT(record(y, roll_grad, INPUTS(t), ATTRS(all)));
}

tl_tensor *tl_rot90(tl_tensor *t, int64_t turns, tl_ints dims) {
    OP("rot90", t);
    REQUIRE(dims.count == 2 && t->ndim >= 2, TL_ERR_ARGUMENT, "expected two dimensions of shape %s, got %s",
            shape_str(t), ints_str(dims));
    for (int i = 0; i < 2; i++)
        REQUIRE(dims.items[i] >= -t->ndim && dims.items[i] < t->ndim, TL_ERR_ARGUMENT,
                "the dimensions %s are out of range for shape %s", ints_str(dims), shape_str(t));
    CHECK(dim_bits(dims, t->ndim, &(uint32_t){0}));
    turns &= 3;
    if (turns % 2 == 0) return RESULT(tl_flip(t, turns ? dims : TL_NO_INTS));
    return RESULT(unlinked(tl_transpose(tl_flip(t, SHAPE(dims.items[turns == 1])), dims.items[0], dims.items[1])));
}

tl_tensor *repeated(tl_tensor *t, const int64_t *outer, const int64_t *inner) {
    RETURNS(tl_tensor *);
    NEED(t);
    dim_list single = {0}, spread = {0}, size = to_list(sizes(t));
    for (int dim = 0; dim < t->ndim; dim++) {
        int64_t factors[3] = {outer ? outer[dim] : 1, t->size[dim], inner ? inner[dim] : 1};
        for (int i = 0; i < 3; i++) {
            if (factors[i] == 1) continue;
            REQUIRE(factors[i] >= 0, TL_ERR_ARGUMENT, "cannot repeat %" PRId64 " times", factors[i]);
            REQUIRE(spread.count < TL_MAX_DIMS, TL_ERR_SHAPE, "shape %s has too many dimensions to repeat",
                    shape_str(t));
            single.items[single.count++] = i == 1 ? factors[i] : 1;
            spread.items[spread.count++] = factors[i];
        }
        CHECK(check_size((tl_ints){3, factors}));
        size.items[dim] = product(factors, 3);
    }
    tl_tensor *copies = tl_clone(tl_expand(tl_view(t, as_ints(&single)), as_ints(&spread)), TL_CONTIGUOUS_FORMAT);
    return unlinked(tl_view(copies, as_ints(&size)));
}

tl_tensor *tl_repeat(tl_tensor *t, tl_ints repeats) {
    OP("repeat", t);
    REQUIRE(repeats.count >= t->ndim, TL_ERR_ARGUMENT, "the repeats %s are fewer than the dimensions of shape %s",
            ints_str(repeats), shape_str(t));
    while (t && t->ndim < repeats.count) t = tl_unsqueeze(t, 0);
    return RESULT(repeated(t, repeats.items, NULL));
}

tl_tensor *tl_tile(tl_tensor *t, tl_ints repeats) {
    OP("tile", t);
    if (repeats.count >= t->ndim) return RESULT(tl_repeat(t, repeats));
    int64_t all[TL_MAX_DIMS];
    for (int i = 0, own = repeats.count - t->ndim; i < t->ndim; i++, own++) all[i] = own < 0 ? 1 : repeats.items[own];
    return RESULT(repeated(t, all, NULL));
}

tl_tensor *tl_repeat_positions(tl_tensor *repeats, int64_t total) {
    OP("repeat_interleave", repeats);
    REQUIRE(repeats->ndim == 1, TL_ERR_SHAPE, "the repeats must be a vector, not of shape %s", shape_str(repeats));
    REQUIRE(repeats->dtype == TL_INT64 || repeats->dtype == TL_INT32, TL_ERR_DTYPE,
            "the repeats must be int64 or int32, not %s", dtype_str(repeats));
    CHECK(check_all(tl_ge(repeats, whole(0)), "the repeats must not be negative"));
    if (total == TL_ABSENT)
        CHECK(tl_item_integer(sum_of_all(repeats), &total));
    else
        CHECK(check_all(tl_eq(sum_of_all(repeats), whole(total)), "output_size is not the sum of the repeats"));
    tl_tensor *starts = tl_pad(tl_cumsum(repeats, 0, TL_DTYPE_AUTO), SHAPE(1, 0), "constant", TL_NONE);
    return RESULT(unlinked(tl_cast(targets_of(starts, total), repeats->dtype)));
}

tl_tensor *tl_repeat_interleave(tl_tensor *t, tl_tensor *repeats, int64_t dim, int64_t total) {
    OP("repeat_interleave", t, repeats);
    if (dim == TL_ABSENT || t->ndim == 0) NEED(t = tl_reshape(t, SHAPE(numel(t))));
    if (dim == TL_ABSENT) dim = 0;
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(repeats->ndim <= 1 && (numel(repeats) == 1 || numel(repeats) == t->size[dim]), TL_ERR_SHAPE,
            "the repeats %s must be one number, or one for each entry of dimension %d of shape %s", shape_str(repeats),
            (int)dim, shape_str(t));
    if (!repeats->is_number)
        return RESULT(tl_index_select(t, dim, tl_repeat_positions(tl_expand(repeats, SHAPE(t->size[dim])), total)));
    REQUIRE(!is_floating(repeats->dtype), TL_ERR_TYPE, "the repeats must be a whole number");
    int64_t inner[TL_MAX_DIMS];
    for (int i = 0; i < t->ndim; i++) inner[i] = 1;
    CHECK(tl_item_integer(repeats, &inner[dim]));
    NEED(t = repeated(t, NULL, inner));
    REQUIRE(total == TL_ABSENT || total == t->size[dim], TL_ERR_ARGUMENT, "output_size is not the sum of the repeats");
    return RESULT(t);
}
