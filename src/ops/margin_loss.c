/* Losses that ask for a margin between scores or distances. */
#include "ops/layer.h"
#include "ops/stream.h"

static tl_tensor *hinge(tl_tensor *x) { return tl_clamp(x, num(0), TL_NONE); }

static tl_status check_same_rank(tl_tensors tensors) {
    for (int64_t i = 1; i < tensors.count; i++)
        if (tensors.items[i]->ndim != tensors.items[0]->ndim)
            return tl_fail(TL_ERR_SHAPE, "shapes %s and %s must have as many dimensions", shape_str(tensors.items[0]),
                           shape_str(tensors.items[i]));
    return TL_OK;
}

tl_tensor *tl_soft_margin_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction) {
    OP("soft_margin_loss", x, target);
    return RESULT(reduced_loss(tl_neg(tl_logsigmoid(tl_mul(widened(x), target))), reduction, autocast_float_dtype(x)));
}

tl_tensor *tl_multilabel_soft_margin_loss(tl_tensor *x, tl_tensor *target, tl_tensor *weight, tl_reduction reduction) {
    OP("multilabel_soft_margin_loss", x, target, OPTIONAL(weight));
    tl_tensor *wide = widened(x);
    tl_tensor *losses = weighted(tl_sub(tl_mul(tl_sub(whole(1), target), wide), tl_logsigmoid(wide)), weight);
    return RESULT(reduced_loss(tl_mean(losses, SHAPE(-1), false, TL_DTYPE_AUTO), reduction, loss_dtype(x, target)));
}

tl_tensor *tl_hinge_embedding_loss(tl_tensor *x, tl_tensor *target, double margin, tl_reduction reduction) {
    OP("hinge_embedding_loss", x, target);
    tl_tensor *apart = tl_where(tl_ne(target, whole(1)), hinge(tl_sub(num(margin), widened(x))), num(0));
    tl_tensor *losses = tl_add(apart, tl_where(tl_ne(target, whole(-1)), x, num(0)));
    return RESULT(reduced_loss(losses, reduction, float_dtype(autocast_float_dtype(x))));
}

tl_tensor *tl_margin_ranking_loss(tl_tensor *a, tl_tensor *b, tl_tensor *target, double margin,
                                  tl_reduction reduction) {
    OP("margin_ranking_loss", a, b, target);
    CHECK(check_same_rank(TL_TENSORS(a, b, target)));
    tl_tensor *losses = hinge(tl_sub(num(margin), tl_mul(tl_sub(widened(a), b), target)));
    return RESULT(reduced_loss(losses, reduction, loss_dtype(a, target)));
}

tl_tensor *tl_cosine_embedding_loss(tl_tensor *a, tl_tensor *b, tl_tensor *target, double margin,
                                    tl_reduction reduction) {
    OP("cosine_embedding_loss", a, b, target);
    REQUIRE(target->ndim <= 1 && a->ndim == target->ndim + 1 && b->ndim == a->ndim, TL_ERR_SHAPE,
            "expected two (N, D) inputs and N targets, or two vectors and one, got %s, %s and %s", shape_str(a),
            shape_str(b), shape_str(target));
    tl_tensor *factors[3][2] = {{a, b}, {a, a}, {b, b}}, *dots[3];
    for (int i = 0; i < 3; i++)
        dots[i] = tl_sum(tl_mul(widened_float(factors[i][0]), factors[i][1]), SHAPE(-1), false, TL_DTYPE_AUTO);
    tl_tensor *cosine = tl_div(dots[0], tl_sqrt(tl_mul(tl_add(dots[1], num(1e-12)), tl_add(dots[2], num(1e-12)))));
    tl_tensor *apart = tl_where(tl_eq(target, whole(-1)), hinge(tl_sub(cosine, num(margin))), num(0));
    return RESULT(
        reduced_loss(tl_where(tl_eq(target, whole(1)), tl_sub(num(1), cosine), apart), reduction, loss_dtype(a, b)));
}

tl_tensor *tl_triplet_loss(tl_tensor *near, tl_tensor *far, double margin, tl_reduction reduction) {
    OP("triplet_margin_loss", near, far);
    REQUIRE(margin > 0, TL_ERR_VALUE, "the margin must be greater than 0, not %g", margin);
    return RESULT(
        reduced_loss(hinge(tl_sub(tl_add(widened(near), num(margin)), far)), reduction, loss_dtype(near, far)));
}

static tl_status check_scores(const tl_tensor *x, const tl_tensor *target) {
    RETURNS(tl_status);
    REQUIRE(x->ndim <= 2 && size_at(x, max64(x->ndim - 1, 0)) > 0, TL_ERR_SHAPE,
            "expected (classes) or (batch, classes), got shape %s", shape_str(x));
    REQUIRE(target->dtype == TL_INT64, TL_ERR_DTYPE, "the target must be int64 (Long), not %s", dtype_str(target));
    return check_floats(x);
}

static tl_tensor *as_rows(tl_tensor *x) { return x->ndim == 2 ? x : tl_reshape(x, SHAPE(1, numel(x))); }

tl_tensor *tl_multi_margin_loss(tl_tensor *x, tl_tensor *target, int64_t power, double margin, tl_tensor *weight,
                                tl_reduction reduction) {
    OP("multi_margin_loss", x, target, OPTIONAL(weight));
    REQUIRE(power == 1 || power == 2, TL_ERR_VALUE, "p must be 1 or 2, not %" PRId64, power);
    REQUIRE(!given(weight) || weight->ndim == 1, TL_ERR_VALUE, "the weight %s must be a vector", shape_str(weight));
    CHECK(check_scores(x, target));
    tl_tensor *scores = widened(as_rows(x));
    NEED(scores);
    REQUIRE(target->ndim <= 1 && numel(target) == scores->size[0], TL_ERR_SHAPE,
            "the target %s must have a class for each row of input %s", shape_str(target), shape_str(x));
    REQUIRE(!given(weight) || weight->size[0] == scores->size[1], TL_ERR_SHAPE,
            "the weight %s must have one value for each class of input %s", shape_str(weight), shape_str(x));
    tl_tensor *named = tl_reshape(target, SHAPE(scores->size[0], 1));
    tl_tensor *gaps = tl_relu(tl_add(tl_sub(num(margin), tl_gather(scores, 1, named)), scores));
    gaps = tl_where(tl_eq(counting(scores->size[1], x->device), named), num(0), tl_pow(gaps, whole(power)));
    if (given(weight)) gaps = tl_mul(gaps, tl_take(weight, named));
    tl_tensor *losses = tl_reshape(tl_mean(gaps, SHAPE(1), false, TL_DTYPE_AUTO), sizes(target));
    return RESULT(reduced_loss(losses, reduction, autocast_float_dtype(x)));
}

/* (rows, labels, classes): by how much each class comes too close to each label. It only ever feeds a sum. */
static tl_tensor *intrusions(tl_tensor *own, tl_tensor *others) {
    return tl_add(tl_unsqueeze(tl_sub(num(1), own), 2), tl_unsqueeze(others, 1));
}

static void missed_margins_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    for (int i = 0; i < 2; i++) {
        tl_tensor *missed = MAP(lt, num(0), intrusions(tl_detach(saved(b, 0)), tl_detach(saved(b, 1))));
        tl_tensor *times = tl_sum(missed, SHAPE(2 - i), false, tl_dtype_of(g));
        d[i] = tl_mul(times, tl_unsqueeze(i == 0 ? tl_neg(g) : g, 1));
    }
}

/* For some rows, the total of the intrusions that are positive. */
static tl_tensor *missed_margins(tl_tensor *const *operands, int64_t start, int64_t count, const streaming *how) {
    (void)how;
    tl_tensor *own = tl_narrow(operands[0], 0, start, count), *others = tl_narrow(operands[1], 0, start, count);
    tl_tensor *gaps = intrusions(tl_detach(own), tl_detach(others));
    tl_tensor *totals = tl_sum(tl_where(tl_gt(gaps, num(0)), gaps, num(0)), SHAPE(1, 2), false, TL_DTYPE_AUTO);
    return record(totals, missed_margins_grad, INPUTS(own, others), SAVE(own, others));
}

tl_tensor *tl_multilabel_margin_loss(tl_tensor *x, tl_tensor *target, tl_reduction reduction) {
    OP("multilabel_margin_loss", x, target);
    enum { MOST_INTRUSIONS = 1 << 27 }; /* at once, though they are not stored */
    CHECK(check_scores(x, target));
    tl_tensor *scores = widened(as_rows(x)), *labels = as_rows(target);
    NEED(scores && labels);
    REQUIRE(same_shape(scores, labels) && (x->ndim == 2) == (target->ndim == 2), TL_ERR_SHAPE,
            "the target %s must have the input's shape %s", shape_str(target), shape_str(x));
    int64_t classes = scores->size[1], longest = classes; /* of the lists, which end at the first -1 */
    tl_tensor *lengths =
        tl_amin(tl_where(tl_lt(labels, whole(0)), counting(classes, x->device), whole(classes)), SHAPE(1), true);
    if (numel(x) > 0 && x->device.type != TL_META)
        CHECK(tl_item_integer(tl_amax(all_copies(lengths), TL_NO_INTS, false), &longest));
    tl_tensor *listed = tl_lt(counting(longest, x->device), lengths);
    labels = tl_where(listed, tl_narrow(labels, 1, 0, longest), tl_maximum(tl_narrow(labels, 1, 0, 1), whole(0)));
    tl_tensor *own = tl_where(listed, tl_gather(scores, 1, labels), num(INFINITY));
    tl_tensor *others = tl_scatter(scores, 1, labels, num(-INFINITY));
    streaming how = {missed_margins, scores->size[0],
                     .piece_rows = max64(MOST_INTRUSIONS / max64(longest * classes, 1), 1)};
    tl_tensor *losses = tl_div(streamed(how, TL_TENSORS(own, others)), whole(classes));
    return RESULT(
        reduced_loss(x->ndim == 2 ? losses : tl_squeeze(losses, SHAPE(0)), reduction, autocast_float_dtype(x)));
}
