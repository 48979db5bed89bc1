/* Connectionist temporal classification: the forward recursion over time, which autograd differentiates. */
#include "ops/layer.h"

/* Stands for the logarithm of 0, whose gradients would be NaN. */
static const double IMPOSSIBLE = -1e30;

/* (batch, 2 longest + 1): each sequence's labels, with a blank between and around them. */
static tl_tensor *states_of(tl_tensor *targets, tl_tensor *lengths, int64_t longest, int64_t blank) {
    RETURNS(tl_tensor *);
    NEED(targets && lengths);
    tl_tensor *state = counting(2 * longest + 1, lengths->device), *place = tl_floor_divide(state, whole(2));
    tl_tensor *is_label = tl_logical_and(tl_bitwise_and(state, whole(1)), tl_lt(place, tl_unsqueeze(lengths, 1)));
    tl_tensor *starts = targets->ndim == 2
                            ? tl_mul(counting(targets->size[0], lengths->device), whole(targets->size[1]))
                            : tl_sub(tl_cumsum(lengths, 0, TL_DTYPE_AUTO), lengths);
    tl_tensor *flat = tl_pad(tl_flatten(targets, 0, -1), SHAPE(0, 1), "constant", whole(blank));
    return tl_take(flat, tl_where(is_label, tl_add(tl_unsqueeze(starts, 1), place), whole(-1)));
}

static tl_tensor *shifted(tl_tensor *t, int64_t by, tl_tensor *fill) {
    return tl_slice(tl_pad(t, SHAPE(by, 0), "constant", fill), 1, 0, -by, 1);
}

static tl_tensor *log_likelihoods(tl_tensor *x, tl_tensor *states, tl_tensor *steps, tl_tensor *lengths) {
    RETURNS(tl_tensor *);
    NEED(x && states);
    tl_tensor *never = num(IMPOSSIBLE), *may_skip = tl_ne(states, shifted(states, 2, whole(-1)));
    tl_tensors scores = tl_unbind(tl_clamp(tl_take_along_dim(x, tl_unsqueeze(states, 0), 2), never, TL_NONE), 0);
    NEED(scores.items);
    tl_tensor *state = counting(states->size[1], x->device);
    tl_tensor *paths = tl_where(tl_eq(state, whole(0)), tl_zeros(sizes(states), options_of(x)), never);
    for (int64_t t = 0; t < scores.count && paths; t++) {
        tl_tensor *moved = tl_logaddexp(shifted(paths, 1, never), tl_where(may_skip, shifted(paths, 2, never), never));
        paths = tl_where(tl_gt(tl_unsqueeze(steps, 1), whole(t)), tl_add(tl_logaddexp(paths, moved), scores.items[t]),
                         paths);
    }
    tl_tensor *from_end = tl_sub(tl_mul(tl_unsqueeze(lengths, 1), whole(2)), state);
    tl_tensor *is_final = tl_logical_and(tl_ge(from_end, whole(0)), tl_le(from_end, whole(1)));
    return tl_logsumexp(tl_where(is_final, paths, never), SHAPE(1), false);
}

/* Zero, with the probabilities as its gradient. PyTorch's gradient has that term, which a log_softmax before it
 * cancels.
 */
static tl_tensor *softmax_term(tl_tensor *x, tl_tensor *steps) {
    tl_tensor *running = tl_lt(tl_unsqueeze(counting(x->size[0], x->device), 1), steps);
    tl_tensor *mass =
        tl_sum(tl_exp(tl_where(tl_unsqueeze(running, 2), x, num(IMPOSSIBLE))), SHAPE(0, 2), false, TL_DTYPE_AUTO);
    return tl_sub(mass, tl_detach(mass));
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
    tl_tensor *steps = tl_from_data(input_lengths.items, SHAPE(x->size[1]), counts);
    tl_tensor *lengths = tl_from_data(target_lengths.items, SHAPE(x->size[1]), counts);
    tl_tensor *states =
        states_of(tl_to(targets, x->device, TL_INT64, false, TL_PRESERVE_FORMAT), lengths, longest, blank);
    tl_tensor *losses = tl_sub(softmax_term(x, steps), log_likelihoods(x, states, steps, lengths));
    losses = tl_where(tl_gt(losses, num(-IMPOSSIBLE / 2)), num(zero_infinity ? 0 : INFINITY), losses);
    if (reduction == TL_REDUCTION_MEAN) losses = tl_div(losses, tl_maximum(lengths, whole(1)));
    return RESULT(reduced_loss(single ? tl_squeeze(losses, SHAPE(0)) : losses, reduction,
                               autocast_float_dtype(log_probabilities)));
}
