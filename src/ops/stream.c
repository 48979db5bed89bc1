#include "ops/stream.h"

#include "core/path.h"
#include "exec/call.h"

static tl_tensor *piece_at(const streaming *how, tl_tensor *const *operands, int64_t start) {
    OP("piece", NO_TENSORS);
    return RESULT(how->piece(operands, start, min64(how->piece_rows, how->rows - start), how));
}

/* Adds one piece's share to the gradients. `taken` counts how much of g has been used. */
static tl_status add_piece_grad(const backward *b, tl_tensor *g, int64_t start, int64_t *taken, tl_tensor **d) {
    OP_RETURNING(tl_status, "piece", g);
    const streaming *how = b->attrs;
    bool again = is_recording();
    NO_GRAD;
    resume_recording(&(recording){true, was_recording_.forward});
    tl_tensor *operands[MAX_STREAMED], *wanted[MAX_STREAMED];
    int count = 0;
    for (int i = 0; i < b->node->input_count; i++) {
        NEED(operands[i] = saved(b, i));
        if (given(operands[i]) && !again) NEED(operands[i] = tl_detach(operands[i]));
        if (!b->needs[i]) continue;
        if (!again) CHECK(tl_set_requires_grad(operands[i], true));
        /* A fresh view, or an operand that another one was made from would be counted twice. */
        wanted[count++] = operands[i] = tl_view(operands[i], sizes(operands[i]));
    }
    tl_tensor *y = piece_at(how, operands, start);
    NEED(y);
    resume_recording(&was_recording_);
    int64_t length = y->size[how->dim];
    tl_tensors grads = tl_gradients(TL_TENSORS(y), TL_TENSORS(tl_narrow(g, how->dim, *taken, length)),
                                    (tl_tensors){count, wanted}, (tl_backward_options){again, was_recording_.backward});
    NEED(grads.items);
    *taken += length;
    for (int i = 0, next = 0; i < b->node->input_count; i++) {
        tl_tensor *share = b->needs[i] ? grads.items[next++] : TL_NONE;
        if (given(share)) NEED(tl_add_(d[i], share));
    }
    return RESULT(TL_OK);
}

static void streamed_grad(const backward *b, tl_tensor *g, tl_tensor **d) {
    NO_AUTOCAST;
    const streaming *how = b->attrs;
    tl_tensor *totals[MAX_STREAMED] = {0};
    for (int i = 0; i < b->node->input_count; i++)
        if (b->needs[i]) totals[i] = tl_zeros(input_size(b, i), options_of(g));
    for (int64_t start = 0, taken = 0; start < how->rows; start += how->piece_rows)
        if (add_piece_grad(b, g, start, &taken, totals) != TL_OK || exec_catch_up(g->device) != TL_OK) return;
    for (int i = 0; i < b->node->input_count; i++) d[i] = totals[i];
}

static tl_tensor *joined_pieces(const streaming *how, tl_tensor *const *operands) {
    RETURNS(tl_tensor *);
    int64_t count = ceil_div(how->rows, how->piece_rows);
    tl_tensor **pieces = new_list(count);
    NEED(pieces);
    for (int64_t i = 0; i < count; i++) {
        NEED(pieces[i] = piece_at(how, operands, i * how->piece_rows));
        CHECK(exec_catch_up(pieces[i]->device));
    }
    return tl_cat((tl_tensors){count, pieces}, how->dim);
}

tl_tensor *streamed(streaming how, tl_tensors operands) {
    RETURNS(tl_tensor *);
    for (int i = 0; i < operands.count; i++) NEED(operands.items[i]);
    NO_AUTOCAST;
    if (!takes_path("any: a formula a piece at a time", how.rows > how.piece_rows))
        return piece_at(&how, operands.items, 0);
    if (current_recording().forward) return joined_pieces(&how, operands.items); /* tangents keep no piece alive */
    recording was = stop_recording();
    tl_tensor *joined = joined_pieces(&how, operands.items);
    resume_recording(&was);
    return record(joined, streamed_grad, .inputs = operands, .saved = operands, ATTRS(how));
}
