#include "exec/queue.h"

#include <stdlib.h>

#include "core/small.h"
#include "exec/aside.h"
#include "exec/flops.h"
#include "exec/loss.h"
#include "exec/plan.h"

/* A queue is full at MAX_PENDING instructions, or when it keeps alive more than HELD_BYTES, unless those are only a few
 * operands: a chain over large tensors must still fuse. */
enum { HELD_BYTES = 128 << 20, FEW_OPERANDS = 6 };

instruction *instruction_new(instruction_kind kind, int use_capacity, size_t extra) {
    size_t bytes = sizeof(instruction) + use_capacity * sizeof(use) + extra;
    instruction *it = small_new(bytes);
    if (!it) return NULL;
    it->bytes = bytes;
    it->kind = kind;
    it->use_count = 0;
    return it;
}

static void link_use(queue *q, use *u) {
    tl_storage *storage = u->storage;
    u->previous = storage->last_use;
    u->next = NULL;
    u->writer = !u->previous ? NULL : u->previous->writes ? u->previous : u->previous->writer;
    if (u->previous) u->previous->next = u;
    storage->last_use = u;
    storage->writes += u->writes;
    if (storage->pending++ > 0) return;
    storage->refs += HELD_BY_QUEUE;
    storage->in_graph |= open_capture != 0;
    storage->counted_bytes = storage->data ? storage->bytes : 0;
    q->held_bytes += storage->counted_bytes;
    if (storage->counted_bytes > q->largest_held) q->largest_held = storage->counted_bytes;
}

void queue_let_go(queue *q, tl_storage *storage) {
    if (--storage->pending > 0) return;
    q->held_bytes -= storage->counted_bytes;
    if (atomic_fetch_sub(&storage->refs, HELD_BY_QUEUE) > HELD_BY_QUEUE) return;
    if (storage->deleter || storage->former) {
        storage->next_to_free = q->to_free;
        q->to_free = storage;
    } else {
        storage_free(storage);
    }
}

static void unlink_use(queue *q, use *u) {
    tl_storage *storage = u->storage;
    for (use *later = u->next; u->writes && later && later->writer == u; later = later->next) later->writer = u->writer;
    if (u->previous) u->previous->next = u->next;
    *(u->next ? &u->next->previous : &storage->last_use) = u->previous;
    queue_let_go(q, storage);
}

void queue_retire(queue *q, instruction *it) {
    if (q->stream->log) note_launched(q->stream->log, it);
    for (int i = 0; i < it->use_count; i++) unlink_use(q, &it->uses[i]);
    instruction_list *list = &q->lists[it->urgency];
    *(it->previous ? &it->previous->next : &list->first) = it->next;
    *(it->next ? &it->next->previous : &list->last) = it->previous;
    if (--q->count == 0) q->largest_held = 0;
    small_free(it, it->bytes);
}

bool queue_is_full(const queue *q) {
    return q->count >= MAX_PENDING || (q->held_bytes > HELD_BYTES && q->held_bytes > FEW_OPERANDS * q->largest_held);
}

tl_status queue_follow_stream(queue *q) {
    tl_stream *stream = q->backend && q->backend->stream_new ? current_stream(q) : q->stream;
    if (stream == q->stream) return TL_OK;
    tl_status status = run_everything(q);
    q->stream = stream;
    return status;
}

/* A program that times a product on the CPU must find it finished when the call returns, unless it is too brief to
 * time. */
static urgency urgency_of(const queue *q, const instruction *it) {
    if (is_fusable(it)) return LAZY;
    bool waits = instruction_table[it->kind].nature == WAITS && (it->primitive.brief || q->device.type != TL_CPU);
    return waits ? WAITING : DUE;
}

tl_status queue_push(queue *q, instruction *it) {
    tl_status status = queue_follow_stream(q);
    if (counting_flops) count_flops(it);
    it->urgency = urgency_of(q, it);
    it->is_timed = false;
    for (int i = 0; i < it->use_count && status == TL_OK; i++) {
        if (has_losses(q)) status = check_for_loss(q, it->uses[i].storage);
        if (it->uses[i].storage->failure) status = check_intact(it->uses[i].storage);
        if (!is_watched(it->uses[i].storage)) continue;
        it->urgency = DUE;
        q->is_watched = true;
    }
    if (status != TL_OK || !q->backend) {
        small_free(it, it->bytes);
        return status;
    }
    call_frame *call = &this_call;
    it->serial = q->next_serial++;
    if (!is_fusable(it)) q->latest_primitive = it->serial;
    it->thread = call;
    it->call = call->serial;
    it->op = call->op;
    it->place.index = -1;
    for (int i = 0; i < it->use_count; i++) {
        it->uses[i].owner = it;
        link_use(q, &it->uses[i]);
    }
    instruction_list *list = &q->lists[it->urgency];
    it->previous = list->last;
    it->next = NULL;
    *(list->last ? &list->last->next : &list->first) = it;
    list->last = it;
    q->count++;

    uint64_t bit = UINT64_C(1) << (q - queues);
    call->touched |= bit;
    if (it->urgency != LAZY || queue_is_full(q)) call->with_work |= bit;
    bool waits = tl_get_setting(TL_SETTING_SYNC);
    if (tl_get_setting(TL_SETTING_FUSE) && !waits) return TL_OK;
    TRY(select_instruction(q, it));
    TRY(run_selected(q));
    return waits && q->backend->synchronize ? q->backend->synchronize(q->device.index) : TL_OK;
}

void mark_failed(tl_storage *storage) {
    if (storage->failure) return;
    storage->failure = strdup(tl_last_error());
    storage->failure_status = tl_last_status();
}

tl_status check_intact(const tl_storage *storage) {
    if (!storage->failure) return TL_OK;
    return tl_fail(storage->failure_status, "a tensor has no values, because of this earlier error: %s",
                   storage->failure);
}

tl_status ensure_memory(queue *q, tl_storage *storage) {
    if (storage->data || storage->bytes == 0) return TL_OK;
    bool is_older = open_capture && storage->capture != open_capture; /* so it must not share a graph's memory */
    storage->stream = is_older ? q->default_stream : q->stream;
    TRY(q->backend->allocate(storage->stream, storage->bytes, &storage->memory));
    storage->data = storage->memory.data;
    return TL_OK;
}

tl_status queue_prepare(queue *q, tl_storage *storage, bool to_write) {
    if (!q->backend) return tl_fail(TL_ERR_UNSUPPORTED, "a meta tensor has no data");
    TRY(queue_follow_stream(q));
    for (use *u = storage->last_use; u; u = u->previous) {
        if (to_write || u->writes) TRY(select_instruction(q, u->owner));
        if (u->writes) break;
    }
    TRY(run_selected(q));
    rejoin_before_use(q, storage, to_write);
    if (has_losses(q)) TRY(check_for_loss(q, storage));
    TRY(check_intact(storage));
    storage->writes += to_write;
    return ensure_memory(q, storage);
}
