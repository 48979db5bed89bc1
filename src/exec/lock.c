/* The queues' locks, and how they get along with the host's lock and with fork. */
#include "core/own.h"
#include "exec/plan.h"

static void *(*release_host)(void);
static void (*acquire_host)(void *);

typedef struct {
    int locks_held;
    bool host_released, forking;
    void *host_state;
} locker;

static _Thread_local locker self;

void tl_set_host_lock(void *(*release)(void), void (*acquire)(void *state)) {
    acquire_host = acquire;
    release_host = release;
}

void expect_long_wait(void) {
    if (!release_host || self.host_released || self.forking) return;
    self.host_released = true;
    self.host_state = release_host();
}

queue *queue_lock(queue *q) {
    locker *own = found_once(&self);
    if (atomic_load_explicit(&q->holder, memory_order_relaxed) != own) {
        if (pthread_mutex_trylock(&q->mutex) != 0) {
            expect_long_wait();
            pthread_mutex_lock(&q->mutex);
        }
        atomic_store_explicit(&q->holder, own, memory_order_relaxed);
        own->locks_held++;
    }
    q->lock_depth++;
    return q;
}

void queue_unlock(queue *q) {
    if (--q->lock_depth > 0) return;
    locker *own = found_once(&self);
    bool last = --own->locks_held == 0;
    tl_storage *to_free = last && !own->forking ? q->to_free : NULL;
    if (to_free) q->to_free = NULL;
    atomic_store_explicit(&q->holder, NULL, memory_order_relaxed);
    pthread_mutex_unlock(&q->mutex);
    if (last && own->host_released) {
        own->host_released = false;
        acquire_host(own->host_state);
    }
    while (to_free) {
        tl_storage *next = to_free->next_to_free;
        storage_free(to_free);
        to_free = next;
    }
}

/* A child gets the CPU's queue empty and unlocked. What fails here is marked, and is raised on use. */
static void before_fork(void) {
    self.forking = true;
    (void)run_everything(queue_lock(queue_of((tl_device){TL_CPU, 0})));
}

static void after_fork_in_parent(void) {
    queue_unlock(queue_of((tl_device){TL_CPU, 0}));
    self.forking = false;
}

static void after_fork_in_child(void) {
    after_fork_in_parent();
    for (queue *q = queues; q < queues + QUEUE_COUNT; q++) { /* another thread may have held a GPU's */
        pthread_mutex_init(&q->mutex, NULL);
        q->holder = NULL;
        q->lock_depth = 0;
    }
}

/* Called after the allocator has set its own handlers, so that before_fork runs while that is still unlocked. */
void guard_queue_against_fork(void) { pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child); }
