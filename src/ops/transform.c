/* The ways into and out of a level of vmap, and of forward mode. */
#include "autograd/forward.h"
#include "ops/op.h"

static tl_tensor *mapped(tl_tensor *t, map_level level);
static tl_tensor *unmapped(tl_tensor *t, map_level level);

/* A backward pass may come after the level has ended, so these do not need it to be open. */
static void mapped_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = unmapped(g, *(const map_level *)b->attrs);
}
static void unmapped_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    d[0] = mapped(g, *(const map_level *)b->attrs);
}

static tl_tensor *mapped(tl_tensor *t, map_level level) {
    OP("vmap", t);
    REQUIRE(!tl_is_mapped(t, level.number), TL_ERR_ARGUMENT, "the tensor is mapped at this level already");
    return RESULT(record(exec_mapped(t, level), mapped_grad, INPUTS(t), ATTRS(level)));
}

static tl_tensor *unmapped(tl_tensor *t, map_level level) {
    OP("vmap", t);
    return RESULT(record(exec_unmapped(t, level), unmapped_grad, INPUTS(t), ATTRS(level)));
}

tl_tensor *tl_mapped(tl_tensor *t, int64_t dim, int64_t level) {
    OP("vmap", t);
    map_level open = exec_open_level(level);
    CHECK(wrap_dim(&dim, t->ndim));
    REQUIRE(open.size > 0, TL_ERR_ARGUMENT, "level %" PRId64 " is not open", level);
    REQUIRE(t->ndim > 0 && t->size[dim] == open.size, TL_ERR_VALUE,
            "dimension %d of shape %s should have the size %" PRId64, (int)dim, shape_str(t), open.size);
    return RESULT(mapped(tl_movedim(t, SHAPE(dim), SHAPE(0)), open));
}

tl_tensor *tl_unmapped(tl_tensor *t, int64_t dim, int64_t level) {
    OP("vmap", t);
    map_level open = exec_open_level(level);
    REQUIRE(open.size > 0, TL_ERR_ARGUMENT, "level %" PRId64 " is not open", level);
    return RESULT(unlinked(tl_movedim(unmapped(t, open), SHAPE(0), SHAPE(dim))));
}

tl_tensor *sum_over_level(tl_tensor *t, map_level level) {
    return tl_sum(unmapped(t, level), SHAPE(0), false, TL_DTYPE_AUTO);
}

tl_tensor *all_copies(tl_tensor *t) {
    while (t && t->storage->copies) t = exec_unmapped(t, t->storage->copies->along[0].level);
    return t;
}

/* The same memory under a node of its own, which gets no tangent of `level`. */
static tl_tensor *without_tangent(tl_tensor *t, int level) {
    unsigned levels = tl_set_forward_levels(0);
    tl_set_forward_levels(levels & ~(1U << level));
    tl_tensor *same = tl_pass_through(t);
    tl_set_forward_levels(levels);
    return same;
}

tl_tensor *tl_pass_through(tl_tensor *t) {
    OP("alias", t);
    return RESULT(record(tensor_alias(t), identity_grad, INPUTS(t)));
}

tl_status tl_set_tangent(tl_tensor *t, tl_tensor *tangent, int level) {
    OP_RETURNING(tl_status, "make_dual", t, tangent);
    CHECK(check_forward_level(level) || check_same_device(TL_TENSORS(t, tangent)));
    REQUIRE(is_inexact(t->dtype) && is_inexact(tangent->dtype), TL_ERR_VALUE,
            "a tensor and its tangent must be floating point or complex, not %s and %s", dtype_str(t),
            dtype_str(tangent));
    REQUIRE(same_shape(t, tangent), TL_ERR_SHAPE, "a tensor of shape %s cannot have a tangent of shape %s",
            shape_str(t), shape_str(tangent));
    REQUIRE(!tangent_of(tangent, level), TL_ERR_AUTOGRAD, "a tangent cannot itself have a tangent at the same level");
    return RESULT(set_tangent(t, level, tl_cast(tangent, t->dtype)));
}

tl_tensor *tl_make_dual(tl_tensor *primal, tl_tensor *tangent, int level) {
    OP("make_dual", primal, tangent);
    CHECK(check_forward_level(level));
    REQUIRE(!tangent_of(primal, level), TL_ERR_AUTOGRAD, "the tensor has a tangent at this level already");
    tl_tensor *dual = without_tangent(primal, level);
    CHECK(tl_set_tangent(dual, tangent, level));
    return RESULT(dual);
}

tl_pair tl_unpack_dual(tl_tensor *t, int level) {
    OP_RETURNING(tl_pair, "unpack_dual", t);
    CHECK(check_forward_level(level));
    tl_tensor *tangent = tangent_of(t, level);
    return RESULT(((tl_pair){without_tangent(t, level), tangent ? tangent : TL_NONE}));
}
