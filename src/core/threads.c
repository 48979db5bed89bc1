#include "core/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/error.h"
#include "core/integer.h"

/* A worker watches this long for the next job before it sleeps. Waking it takes longer than a short product does, so
 * this spans the Python that runs between two of a model's layers. */
enum { SPIN_NANOSECONDS = 1500000, SPINS_PER_YIELD = 256 };

/* The job is written only while it is closed and no worker is inside it. A worker that comes late finds it closed, so
 * the caller never waits for a thread that the system has not yet scheduled. */
static struct {
    pthread_mutex_t sleep_lock;
    pthread_cond_t wake;
    atomic_flag taken;
    int started;
    atomic_int sleepers;
    _Alignas(64) atomic_uint generation;
    atomic_bool open;
    task_fn run;
    void *context;
    int64_t count;
    atomic_int threads;
    _Alignas(64) atomic_int inside;
    _Alignas(64) _Atomic int64_t next;
} pool = {.sleep_lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER, .taken = ATOMIC_FLAG_INIT};

static atomic_int thread_limit;

/* The first `count` whole numbers of a file; they stay as they are if it has none. */
static void read_numbers(const char *path, long *numbers, int count) {
    FILE *file = fopen(path, "r");
    if (!file) return;
    char line[64], *cursor = fgets(line, sizeof line, file);
    for (int i = 0; cursor && i < count; i++) numbers[i] = strtol(cursor, &cursor, 10);
    fclose(file);
}

static int usable_cores(void) {
    cpu_set_t allowed;
    int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    long share[2] = {0, 0}; /* a container's quota and period */
    read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", &share[0], 1);
    read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", &share[1], 1);
    read_numbers("/sys/fs/cgroup/cpu.max", share, 2);
    return (int)(share[0] > 0 && share[1] > 0 ? min64(cores, ceil_div(share[0], share[1])) : cores);
}

int tl_num_threads(void) {
    if (!thread_limit) {
        const char *asked = getenv("TALLOW_NUM_THREADS");
        if (!asked) asked = getenv("OMP_NUM_THREADS");
        long count = asked ? strtol(asked, NULL, 10) : 0;
        thread_limit = (int)min64(count > 0 ? count : usable_cores(), MAX_THREADS);
    }
    return thread_limit;
}

tl_status tl_set_num_threads(int count) {
    if (count < 1) return tl_fail(TL_ERR_ARGUMENT, "the number of threads must be positive, not %d", count);
    thread_limit = (int)min64(count, MAX_THREADS);
    return TL_OK;
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
}

static void take_tasks(int thread) {
    for (int64_t task = pool.next++; task < pool.count; task = pool.next++) pool.run(pool.context, task, thread);
}

static void await_job(unsigned seen) {
    int64_t deadline = nanoseconds() + SPIN_NANOSECONDS;
    for (unsigned spins = 1; spins % SPINS_PER_YIELD || nanoseconds() < deadline; spins++) {
        if (pool.generation != seen) return;
        if (spins % SPINS_PER_YIELD == 0) sched_yield();
        relax();
    }
    pthread_mutex_lock(&pool.sleep_lock);
    pool.sleepers++;
    while (pool.generation == seen) pthread_cond_wait(&pool.wake, &pool.sleep_lock);
    pool.sleepers--;
    pthread_mutex_unlock(&pool.sleep_lock);
}

static void *work(void *number) {
    int thread = (int)(intptr_t)number;
    for (;;) {
        unsigned seen = pool.generation;
        if (pool.open && thread < pool.threads) {
            pool.inside++;
            if (pool.open && thread < pool.threads) take_tasks(thread);
            pool.inside--;
        }
        await_job(seen);
    }
    return NULL;
}

/* Workers block every signal, which so goes to the program's own threads. With fewer of them the work still gets done.
 */
static void start_workers(int wanted) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    while (pool.started < wanted && pthread_create(&thread, NULL, work, (void *)(intptr_t)(pool.started + 1)) == 0) {
        pthread_setname_np(thread, "tallow worker");
        pthread_detach(thread);
        pool.started++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void forget_workers(void) {
    pthread_mutex_init(&pool.sleep_lock, NULL);
    pthread_cond_init(&pool.wake, NULL);
    atomic_flag_clear(&pool.taken);
    pool.started = 0;
    pool.sleepers = 0;
    pool.inside = 0;
    pool.open = false;
}

__attribute__((constructor)) static void survive_fork(void) { pthread_atfork(NULL, NULL, forget_workers); }

/* A worker that takes long may be waiting for this core. The caller then naps, as a yield can cost it a tenth of a
 * second where other programs want the core too. */
static void await_workers(void) {
    int64_t deadline = nanoseconds() + SPIN_NANOSECONDS / 2;
    while (pool.inside && nanoseconds() < deadline) relax();
    while (pool.inside) nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
}

void parallel_for(int64_t count, int threads, task_fn run, void *context) {
    if (count < 2 || threads < 2 || atomic_flag_test_and_set(&pool.taken)) {
        for (int64_t task = 0; task < count; task++) run(context, task, 0);
        return;
    }
    if (pool.started < threads - 1) start_workers(threads - 1);
    pool.run = run;
    pool.context = context;
    pool.count = count;
    /* Each write that waited would have to win the line back from the workers that watch it. */
    atomic_store_explicit(&pool.threads, threads, memory_order_relaxed);
    atomic_store_explicit(&pool.next, 0, memory_order_relaxed);
    atomic_store_explicit(&pool.open, true, memory_order_release);
    pool.generation++;
    if (pool.sleepers) {
        pthread_mutex_lock(&pool.sleep_lock);
        pthread_cond_broadcast(&pool.wake);
        pthread_mutex_unlock(&pool.sleep_lock);
    }
    take_tasks(0);
    pool.open = false;
    if (pool.inside) await_workers();
    atomic_flag_clear(&pool.taken);
}
