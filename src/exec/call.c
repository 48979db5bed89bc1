#include "exec/call.h"

#include "core/warning.h"
#include "exec/plan.h"
#include "exec/profile.h"

_Static_assert(QUEUE_COUNT <= 64, "a frame has a bit for each queue");

static bool is_of_this_call(const instruction *it) { return it->thread == &this_call && it->call == this_call.serial; }

/* Only the latest primitive goes on waiting, with all that it needs done. */
static tl_status select_waiting(queue *q) {
    for (instruction *it = q->lists[WAITING].first; it; it = it->next) {
        if (is_of_this_call(it))
            it->is_timed = !it->primitive.brief && storage_views(it->uses[it->use_count - 1].storage) > 0;
        TRY((it->serial == q->latest_primitive ? select_awaited : select_instruction)(q, it));
    }
    return TL_OK;
}

/* Heavy work is a natural seam, so a queue that is half full drains there rather than in the middle of a chain. */
static tl_status run_due(queue *q) {
    TRY(select_waiting(q));
    for (instruction *it = q->lists[DUE].first; it; it = it->next)
        if (is_of_this_call(it)) TRY(select_instruction(q, it));
    TRY(run_selected(q));
    return queue_is_full(q) || q->count > MAX_PENDING / 2 ? run_everything(q) : TL_OK;
}

/* What the call was writing in place stays as it was. What it was creating never gets values. */
static void cancel(queue *q, instruction_list *list) {
    for (instruction *it = list->last, *previous; it; it = previous) {
        previous = it->previous;
        if (!is_of_this_call(it)) continue;
        for (int i = 0; i < it->use_count; i++)
            if (it->uses[i].creates) mark_failed(it->uses[i].storage);
        queue_retire(q, it);
    }
}

void call_enter(const char *op) {
    static _Thread_local unsigned calls;
    call_frame *call = &this_call;
    if (call->ops++ > 0) return;
    call->serial = ++calls;
    call->op = op;
    call->failed = call->queues_all = false;
    if (profiling) profile_call_begins(op);
}

void call_is_gradient(const char *op, uint64_t node) {
    this_call.node = node;
    if (profiling && this_call.ops == 1) profile_call_is_gradient(op);
}

static tl_status finish_call(call_frame *call) {
    for (; call->with_work && !call->failed; call->with_work &= call->with_work - 1) {
        LOCK(q, &queues[__builtin_ctzll(call->with_work)]);
        (void)run_due(q);
    }
    if (warnings_waiting) deliver_warnings();
    for (uint64_t left = call->failed ? call->touched : 0; left; left &= left - 1) {
        LOCK(q, &queues[__builtin_ctzll(left)]);
        for (instruction_list *list = q->lists; list < q->lists + URGENCIES; list++) cancel(q, list);
    }
    if (profiling) profile_call_ends();
    call->ops = 0;
    call->op = NULL;
    call->node = call->touched = call->with_work = 0;
    return call->failed ? tl_last_status() : TL_OK;
}

tl_status call_leave(void) {
    call_frame *call = &this_call;
    if (call->ops == 1) return finish_call(call);
    call->ops--;
    return TL_OK;
}

tl_status exec_catch_up(tl_device device) {
    enum { BACKLOG = 64 };
    LOCK(q, queue_of(device));
    return q->count > BACKLOG ? run_everything(q) : TL_OK;
}
