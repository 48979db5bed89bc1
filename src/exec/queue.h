/* Each device's queue of pending instructions, its lock, and the calls that fill it. */
#ifndef TALLOW_EXEC_QUEUE_H
#define TALLOW_EXEC_QUEUE_H

#include <pthread.h>

#include "exec/instruction.h"

enum { QUEUE_COUNT = MAX_GPUS + 2, MAX_PENDING = 512, MOST_ASIDE = 3 };

typedef struct {
    instruction *first, *last;
} instruction_list;

/* `from` must run before `to`; if `fusable`, one kernel can do both. */
typedef struct {
    instruction *from, *to;
    bool fusable;
} dependency;

typedef struct queue {
    tl_device device;
    const tl_backend *backend; /* NULL for meta, which runs nothing */
    tl_stream *default_stream;
    size_t total_memory;
    atomic_bool opened;

    pthread_mutex_t mutex;
    _Atomic(const void *) holder;
    int lock_depth;

    /* Everything below is guarded by the lock. */
    tl_stream *stream; /* where the pending work goes */
    instruction_list lists[URGENCIES];
    int count;
    uint64_t next_serial, latest_primitive;
    size_t held_bytes, largest_held;
    int64_t launches;
    bool is_watched;               /* outsiders can see some of it, so no launch may be put off */
    tl_storage random_order;       /* every random draw writes it, which keeps them in order */
    struct displaced *displaced;   /* for layout.c */
    tl_storage *aside[MOST_ASIDE]; /* for aside.c */
    int aside_count;
    tl_storage *to_free; /* storages whose deleters wait for the lock to be released */

    /* The planner's lists, kept for their memory. */
    instruction **selected;
    dependency *dependencies;
    int selected_count, selected_capacity, dependency_count, dependency_capacity;
    struct builder *builder;
    struct batch *batch;
} queue;

extern queue queues[QUEUE_COUNT];

/* The queue of a device that has been through resolve_device, as every tensor's has. */
static inline queue *queue_of(tl_device device) {
    return &queues[device.type == TL_CUDA ? 2 + device.index : device.type == TL_META];
}

/* The calling thread's stream for a queue. */
tl_stream *current_stream(const queue *q);

/* The lock is re-entrant. LOCK holds it to the end of the block. Of two locks, the earlier in `queues` is taken first.
 */
queue *queue_lock(queue *q);
void queue_unlock(queue *q);
static inline void queue_unlock_at_exit(queue **q) { queue_unlock(*q); }
#define LOCK(name, which) __attribute__((unused, cleanup(queue_unlock_at_exit))) queue *name = queue_lock(which)

/* Lets the host's other threads run until this one has released its last lock. Needs a lock. */
void expect_long_wait(void);

void guard_queue_against_fork(void);

/* The rest need q's lock. */

/* An instruction with room for its uses and `extra` bytes after them. */
instruction *instruction_new(instruction_kind kind, int use_capacity, size_t extra);

/* Appends an instruction, which becomes the queue's even on failure. Only inside a call. */
tl_status queue_push(queue *q, instruction *it);

bool queue_is_full(const queue *q);

/* Takes an instruction out and frees it, whether or not it has run. */
void queue_retire(queue *q, instruction *it);

/* Ends one pending use of a storage, which may free it. */
void queue_let_go(queue *q, tl_storage *storage);

/* Marks a storage as never computed, for the reason in tl_last_error; check_intact raises that again. */
void mark_failed(tl_storage *storage);
tl_status check_intact(const tl_storage *storage);

/* Whether its values are in memory as its tensors report them, with no write to come. */
static inline bool is_at_rest(const tl_storage *s) {
    bool is_written = s->last_use && (s->last_use->writes || s->last_use->writer);
    return s->data && !is_written && !s->failure && !s->hidden.channels && !s->copies && !s->shrunk;
}

/* Gives a storage its memory if it has none. */
tl_status ensure_memory(queue *q, tl_storage *storage);

/* Makes the queue's stream the calling thread's, draining it first if that is a change. */
tl_status queue_follow_stream(queue *q);

/* Makes a storage's memory ready to be touched directly: it runs the pending writes, and the reads too if `to_write`.
 */
tl_status queue_prepare(queue *q, tl_storage *storage, bool to_write);

#endif
