/* Connectionist temporal classification. core/alignment.h describes its paths. */
#include "exec/sequence.h"
#include "ops/composed.h"
#include "ops/layer.h"

/* The node's inputs, and what else it saves. The lengths are each sequence's steps, and then its labels. */
enum { SCORES, LABELS, LENGTHS, ON_BLANKS, ON_LABELS, LOSSES };

/* In the composed form it stands for the logarithm of 0, whose gradients would be NaN. */
static const double IMPOSSIBLE = -1e30;

/* (batch, longest + 1): each sequence's labels, and then blanks. */
static tl_tensor *labels_of(tl_tensor *targets, tl_tensor *lengths, int64_t longest, int64_t blank) {
    RETURNS(tl_tensor *);
    NEED(targets && lengths);
    tl_tensor *place = counting(longest + 1, lengths->device);
    tl_tensor *starts = targets->ndim == 2
                            ? tl_mul(counting(targets->size[0], lengths->device), whole(targets->size[1]))
                            : tl_sub(tl_cumsum(lengths, 0, TL_DTYPE_AUTO), lengths);
    tl_tensor *flat = tl_pad(tl_flatten(targets, 0, -1), SHAPE(0, 1), "constant", whole(blank));
    tl_tensor *is_label = tl_lt(place, tl_unsqueeze(lengths, 1));
    return tl_take(flat, tl_where(is_label, tl_add(tl_unsqueeze(starts, 1), place), whole(-1)));
}

/* (steps, batch, 1): whether a sequence has a step. */
static tl_tensor *running(const tl_tensor *x, tl_tensor *lengths) {
    return tl_unsqueeze(tl_lt(tl_unsqueeze(counting(x->size[0], x->device), 1), tl_select(lengths, 0, 0)), 2);
}

static tl_tensor *shifted(tl_tensor *t, tl_tensor *fill) {
    return tl_slice(tl_pad(t, SHAPE(1, 0), "constant", fill), 1, 0, -1, 1);
}

/* PyTorch's gradient has the probabilities as a term, which a log_softmax before it cancels. `mass` brings that in. */
static tl_status composed_losses(const void *blank, tl_tensor *const *inputs, tl_tensor **losses) {
    RETURNS(tl_status);
    tl_tensor *x = inputs[SCORES], *labels = inputs[LABELS], *never = num(IMPOSSIBLE);
    tl_tensor *scores = tl_clamp(x, never, TL_NONE), *may_skip = tl_ne(labels, shifted(labels, whole(-1)));
    tl_tensor *runs = running(x, inputs[LENGTHS]);
    tl_tensors of_blank = tl_unbind(tl_narrow(scores, 2, *(const int64_t *)blank, 1), 0);
    tl_tensors of_labels = tl_unbind(tl_take_along_dim(scores, tl_unsqueeze(labels, 0), 2), 0);
    NEED(of_blank.items && of_labels.items);
    tl_tensor *on_labels = tl_add(tl_zeros(sizes(labels), options_of(x)), never);
    tl_tensor *on_blanks = tl_where(tl_eq(counting(labels->size[1], x->device), whole(0)), num(0), on_labels);
    for (int64_t t = 0; t < x->size[0] && on_labels; t++) {
        tl_tensor *now = tl_select(runs, 0, t), *to_blanks = tl_logaddexp(on_blanks, shifted(on_labels, never));
        tl_tensor *to_labels = tl_logaddexp(on_labels, tl_where(may_skip, to_blanks, on_blanks));
        on_blanks = tl_where(now, tl_add(to_blanks, of_blank.items[t]), on_blanks);
        on_labels = tl_where(now, tl_add(to_labels, of_labels.items[t]), on_labels);
    }
    tl_tensor *last = tl_unsqueeze(tl_select(inputs[LENGTHS], 0, 1), 1);
    tl_tensor *total = tl_gather(tl_logaddexp(on_blanks, shifted(on_labels, never)), 1, last);
    tl_tensor *mass = tl_sum(tl_exp(tl_where(runs, x, never)), SHAPE(0, 2), false, TL_DTYPE_AUTO);
    tl_tensor *finite = tl_sub(tl_sub(mass, tl_detach(mass)), tl_select(total, 1, 0));
    NEED(losses[0] = tl_where(tl_gt(finite, num(-IMPOSSIBLE / 2)), num(INFINITY), finite));
    return TL_OK;
}

/* For each step and place, `weight` times the share of the paths that pass there. */
static tl_tensor *visits(tl_tensor *table, tl_tensor *losses, tl_tensor *weight) {
    tl_tensor *both = tl_add(tl_select(table, 0, 0), tl_select(table, 0, 1));
    return tl_where(tl_eq(both, num(-INFINITY)), num(0), tl_mul(tl_exp(tl_add(both, losses)), weight));
}

static tl_tensor *scores_grad(const backward *b, tl_tensor *g) {
    OP("ctc_loss", g);
    tl_tensor *x = saved(b, SCORES), *losses = tl_unsqueeze(saved(b, LOSSES), 1), *weight = tl_unsqueeze(g, 1);
    tl_tensor *on_labels = visits(saved(b, ON_LABELS), losses, tl_neg(weight));
    NEED(x && on_labels);
    tl_tensor *counts = tl_logical_and(running(x, saved(b, LENGTHS)), tl_ne(losses, num(INFINITY)));
    tl_tensor *grad = tl_where(counts, tl_mul(tl_exp(x), weight), num(0));
    tl_tensor *on_blanks = sums_along(visits(saved(b, ON_BLANKS), losses, tl_neg(weight)), 2);
    NEED(tl_add_(tl_narrow(grad, 2, *(const int64_t *)b->attrs, 1), on_blanks));
    return RESULT(tl_scatter_add_(grad, 2, tl_expand(saved(b, LABELS), sizes(on_labels)), on_labels));
}

static void ctc_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    if (is_recording())
        composed_grad(b, composed_losses, d);
    else
        d[SCORES] = scores_grad(b, g);
}

static tl_tensor *sequence_losses(tl_tensor *x, tl_tensor *labels, tl_tensor *lengths, int64_t blank) {
    OP("ctc_loss", x, labels, lengths);
    tl_tensors inputs = TL_TENSORS(x, labels, lengths);
    tl_tensor *losses = NULL;
    if (has_tangents(inputs)) return composed_losses(&blank, inputs.items, &losses) == TL_OK ? RESULT(losses) : NULL;
    tl_ints size = SHAPE(2, x->size[0], x->size[1], labels->size[1]);
    tl_pair tables = {TL_NONE, TL_NONE};
    if (is_recorded(inputs))
        tables = (tl_pair){exec_empty(size, x->dtype, x->device), exec_empty(size, x->dtype, x->device)};
    tl_tensor *ends = exec_alignment(x, labels, lengths, blank, tables);
    losses = tl_sub(num(0), tl_logaddexp(tl_select(ends, 1, 0), tl_select(ends, 1, 1)));
    return RESULT(record(losses, ctc_grad, .inputs = inputs,
                         SAVE(x, labels, lengths, tables.first, tables.second, losses), ATTRS(blank)));
}

static tl_status check_lengths(const char *name, tl_ints lengths, int64_t batch, int64_t most, int64_t *longest) {
    RETURNS(tl_status);
    REQUIRE(lengths.count == batch, TL_ERR_SHAPE, "%s has %d entries for a batch of %" PRId64, name, lengths.count,
            batch);
    for (int i = 0; i < lengths.count; i++) {
        REQUIRE(lengths.items[i] >= 0 && lengths.items[i] <= most, TL_ERR_ARGUMENT,
                "%s must lie in [0, %" PRId64 "], but one is %" PRId64, name, most, lengths.items[i]);
        *longest = max64(*longest, lengths.items[i]);
    }
    return TL_OK;
}

tl_tensor *tl_ctc_loss(tl_tensor *log_probabilities, tl_tensor *targets, tl_ints input_lengths, tl_ints target_lengths,
                       int64_t blank, tl_reduction reduction, bool zero_infinity) {
    OP("ctc_loss", log_probabilities, targets);
    bool single = log_probabilities->ndim == 2;
    tl_tensor *x = widened(single ? tl_unsqueeze(log_probabilities, 1) : log_probabilities);
    NEED(x);
    REQUIRE(x->ndim == 3 && numel(x) > 0 && blank >= 0 && blank < x->size[2], TL_ERR_SHAPE,
            "expected (time, batch, classes) with the blank among the classes, got shape %s",
            shape_str(log_probabilities));
    REQUIRE(targets->ndim == 1 || (targets->ndim == 2 && targets->size[0] == x->size[1]), TL_ERR_SHAPE,
            "the targets %s must be joined in a vector, or have a row for each sequence", shape_str(targets));
    REQUIRE(targets->ndim == 2 || is_contiguous(targets) || x->size[1] == 1, TL_ERR_ARGUMENT,
            "joined targets must be contiguous, since PyTorch reads other labels from strided ones; call contiguous()");
    int64_t longest = 0, total = 0;
    CHECK(check_floats(x) || check_lengths("input_lengths", input_lengths, x->size[1], x->size[0], &(int64_t){0}) ||
          check_lengths("target_lengths", target_lengths, x->size[1], targets->size[targets->ndim - 1], &longest));
    for (int i = 0; i < target_lengths.count; i++) total += target_lengths.items[i];
    REQUIRE(total <= numel(targets), TL_ERR_SHAPE, "target_lengths add up to more than the targets %s",
            shape_str(targets));
    tl_options counts = {.dtype = TL_INT64, .device = x->device};
    int64_t batch = x->size[1], *listed = scope_alloc(2 * batch, sizeof(int64_t));
    NEED(listed);
    for (int64_t i = 0; i < batch; i++) listed[i] = input_lengths.items[i], listed[batch + i] = target_lengths.items[i];
    tl_tensor *both = tl_from_data(listed, SHAPE(2, batch), counts), *lengths = tl_select(both, 0, 1);
    tl_tensor *labels =
        labels_of(tl_to(targets, x->device, TL_INT64, false, TL_PRESERVE_FORMAT), lengths, longest, blank);
    CHECK(check_all(tl_logical_and(tl_ge(labels, whole(0)), tl_lt(labels, whole(x->size[2]))),
                    "a target is not among the classes"));
    tl_tensor *losses = sequence_losses(x, labels, both, blank);
    if (zero_infinity) losses = tl_where(tl_eq(losses, num(INFINITY)), num(0), losses);
    if (reduction == TL_REDUCTION_MEAN) losses = tl_div(losses, tl_maximum(lengths, whole(1)));
    return RESULT(reduced_loss(single ? tl_squeeze(losses, SHAPE(0)) : losses, reduction,
                               autocast_float_dtype(log_probabilities)));
}
