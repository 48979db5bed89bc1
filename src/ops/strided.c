/* as_strided, the most general view, and the ops that the graph builds on it and on a few others. */
#include "exec/complex.h"
#include "ops/create.h"
#include "ops/sparse.h"

/* Where a tensor lies in its storage. */
typedef struct {
    dim_list size, stride;
    int64_t offset;
    bool may_overlap;
} region;

typedef struct {
    region outer, inner;
} region_pair;

static region region_of(const tl_tensor *t) {
    return (region){to_list(sizes(t)), to_list(strides(t)), t->offset, may_overlap_itself(t)};
}
static int64_t end_of(const region *r) { return r->offset + span(as_ints(&r->size), r->stride.items); }

/* A vector of zeros that stands for as much of the storage as the two regions cover, which are moved to match. */
static tl_tensor *canvas_for(region_pair *r, const tl_tensor *g) {
    int64_t start = min64(r->outer.offset, r->inner.offset), end = max64(end_of(&r->outer), end_of(&r->inner));
    r->outer.offset -= start;
    r->inner.offset -= start;
    return tl_zeros(SHAPE(end - start), options_of(g));
}

static tl_tensor *part_of(tl_tensor *canvas, const region *r) {
    return tl_as_strided(canvas, as_ints(&r->size), as_ints(&r->stride), r->offset);
}

/* Adds values to a region of a canvas of zeros. */
static tl_tensor *paint(tl_tensor *canvas, const region *r, tl_tensor *values) {
    RETURNS(tl_tensor *);
    NEED(canvas);
    if (!r->may_overlap) return tl_copy_(part_of(canvas, r), values) ? canvas : NULL;
    tl_tensor *places = tl_add(exec_positions(as_ints(&r->size), r->stride.items, canvas->device), whole(r->offset));
    return tl_index_put_(canvas, TL_TENSORS(places), values, true);
}

/* An element that the input holds several times has its gradient shared out evenly. */
static void as_strided_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    region_pair r = *(const region_pair *)b->attrs;
    tl_tensor *canvas = canvas_for(&r, g);
    d[0] = part_of(paint(canvas, &r.inner, g), &r.outer);
    if (!r.outer.may_overlap) return;
    tl_tensor *counts =
        paint(tl_zeros(tl_sizes(canvas), options_of(g)), &r.outer, tl_ones(SCALAR_SHAPE, options_of(g)));
    d[0] = tl_div(d[0], part_of(counts, &r.outer));
}

tl_tensor *tl_as_strided(tl_tensor *t, tl_ints size, tl_ints stride, int64_t offset) {
    OP("as_strided", t);
    CHECK(check_strides(size, stride));
    if (offset == TL_ABSENT) offset = t->offset;
    int64_t needed = span(size, stride.items), held = (int64_t)bytes_of_one_copy(t->storage) / itemsize(t->dtype);
    REQUIRE(offset >= 0 && needed >= 0 && (needed == 0 || needed <= held - offset), TL_ERR_SHAPE,
            "shape %s with strides %s at offset %" PRId64 " is out of bounds for a storage of %" PRId64 " elements",
            ints_str(size), ints_str(stride), offset, held);
    tl_tensor *y = tensor_view(t, size, stride.items, offset);
    NEED(y);
    region_pair r = {region_of(t), region_of(y)};
    return RESULT(record_view(y, as_strided_grad, INPUTS(t), ATTRS(r)));
}

/* Where only one of a base and its view is complex, that one is taken as pairs of reals. */
static tl_tensor *view_of(tl_tensor *base, const tl_tensor *view) {
    RETURNS(tl_tensor *);
    NEED(base && view);
    if (base->dtype != view->dtype)
        return is_complex(base->dtype) ? view_of(tl_view_as_real(base), view)
                                       : tl_view_as_complex(view_of(base, as_pairs(view)));
    return tl_as_strided(base, sizes(view), strides(view), view->offset);
}

/* The part that was written gets its gradient through the new value, and the rest through the old base. */
static void replaced_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    region_pair r = *(const region_pair *)b->attrs;
    tl_tensor *canvas = paint(canvas_for(&r, g), &r.outer, g);
    if (b->needs[1]) d[1] = tl_clone(part_of(canvas, &r.inner), TL_PRESERVE_FORMAT);
    if (b->needs[0] && tl_zero_(part_of(canvas, &r.inner))) d[0] = part_of(canvas, &r.outer);
}

static tl_tensor *with_view_replaced(tl_tensor *base, const tl_tensor *view, tl_tensor *value) {
    OP("copy_slices", base, value);
    NEED(view);
    if (base->dtype != view->dtype)
        return RESULT(is_complex(base->dtype)
                          ? tl_view_as_complex(with_view_replaced(tl_view_as_real(base), view, value))
                          : with_view_replaced(base, as_pairs(view), tl_view_as_real(value)));
    region_pair r = {region_of(base), region_of(view)};
    REQUIRE(!r.outer.may_overlap, TL_ERR_AUTOGRAD,
            "a view of a tensor that overlaps itself cannot be written with gradients on");
    return RESULT(record(tensor_alias(base), replaced_grad, INPUTS(base, value), ATTRS(r)));
}

static tl_tensor *fit(tl_tensor *grad, tl_ints size, tl_dtype dtype, tl_device device) {
    if (same_ints(size, sizes(grad))) IF_SPARSE(sparse_to(grad, device, dtype, false), grad);
    return tl_to(tl_sum_to_size(is_complex(dtype) ? grad : tl_real_part(grad), size), device, dtype, grad->is_number,
                 TL_PRESERVE_FORMAT);
}

static tl_tensor *copy_like(tl_tensor *grad, tl_tensor *model) {
    if (is_sparse(grad) && is_sparse(model)) grad = in_layout(grad, tl_layout_of(model));
    IF_SPARSE(tl_clone(grad, TL_PRESERVE_FORMAT), grad, model);
    return tl_copy_(tl_empty_like(model, (tl_options){0}, TL_PRESERVE_FORMAT), grad);
}

tl_tensor *tl_node_output(tl_node *node, int output) {
    OP("GradientEdge", NO_TENSORS);
    REQUIRE(node && output >= 0 && output < node->output_count && is_inexact(node->outputs[output].dtype), TL_ERR_INDEX,
            "the node has no output %d that takes a gradient", output);
    const node_output *like = &node->outputs[output];
    tl_tensor *zero = tl_zeros(TL_NO_INTS, (tl_options){.dtype = like->dtype, .device = like->device});
    tl_tensor *zeros = zero ? tensor_view(zero, as_ints(&like->size), (int64_t[TL_MAX_DIMS]){0}, 0) : NULL;
    NEED(zeros);
    set_history(zeros, (edge){node, output});
    return RESULT(zeros);
}

static tl_status has_nan(tl_tensor *t, bool *found) {
    if (is_sparse(t)) t = sparse_of(t)->values;
    int64_t answer = 0;
    TRY(tl_item_integer(tl_any(all_copies(tl_ne(t, t)), TL_NO_INTS, false), &answer));
    *found = answer;
    return TL_OK;
}

const graph_op_table graph_ops = {tl_add,        tl_add_, fit, copy_like, has_nan, view_of, with_view_replaced,
                                  sum_over_level};
