#include "cuda/launcher.h"

#include <link.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "cuda/device.h"

enum { RING_BYTES = 1 << 19, BURST = 24, PATIENCE_NANOSECONDS = 400000 };

/* The job follows it. One with no `run` only fills the end of the ring. */
typedef struct {
    _Alignas(32) launch_fn run;
    tl_stream *stream;
    size_t bytes;
    uint64_t number;
} entry;

static void relax(int turn) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
    if (turn % 256 == 255) sched_yield();
}

/* A compiler needs the core more. */
static void wait_a_little(const launcher *l, int turn) {
    if (l->compiling)
        nanosleep(&(struct timespec){.tv_nsec = PATIENCE_NANOSECONDS}, NULL);
    else
        relax(turn);
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void await_work(launcher *l) {
    int64_t start = nanoseconds();
    for (int turn = 0; l->done == l->written && (turn % 64 || nanoseconds() - start < PATIENCE_NANOSECONDS); turn++)
        relax(turn);
    if (l->done != l->written) return;
    pthread_mutex_lock(&l->lock);
    l->asleep = true;
    while (l->done == l->written) pthread_cond_wait(&l->woken, &l->lock);
    l->asleep = false;
    pthread_mutex_unlock(&l->lock);
}

static void *launch_forever(void *context) {
    gpu *device = context;
    launcher *l = &device->launcher;
    nv.cuCtxSetCurrent(device->context);
    for (;;) {
        if (l->done == l->written) await_work(l);
        entry *next = (entry *)(l->ring + l->done % RING_BYTES);
        if (next->run && next->run(next->stream, next + 1) != TL_OK) log_failure(&l->log, next->number);
        l->done += next->bytes;
    }
    return NULL;
}

void launcher_wait(launcher *l) {
    uint64_t goal = l->written;
    for (int turn = 0; l->done < goal; turn++) wait_a_little(l, turn);
}

static void wait_before_exit(void *l) {
    if (!cuda_forked) launcher_wait(l);
}

/* The libraries tear themselves down in exit handlers. Of all handlers, a thread's own run first. */
extern int __cxa_thread_atexit_impl(void (*)(void *), void *, void *) __attribute__((weak)); /* NOLINT */

int usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static int is_sanitizer(struct dl_phdr_info *library, size_t bytes, void *context) {
    (void)bytes, (void)context;
    return strstr(library->dlpi_name, "libsanitizer-collection") != NULL;
}

/* compute-sanitizer takes Python's lock inside the driver's calls, which on a helper would wait for ever for a caller
 * that holds it and waits for the helper. */
bool start_helper(void *(*run)(void *), void *context) {
    if (dl_iterate_phdr(is_sanitizer, NULL)) return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, context) == 0;
    if (started) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

/* With one core, or where that handler cannot be set, launches stay on the calling thread. */
static void start_thread(gpu *device) {
    launcher *l = &device->launcher;
    l->tried = true;
    if (!__cxa_thread_atexit_impl || usable_cores() < 2 || !(l->ring = aligned_alloc(64, RING_BYTES))) return;
    pthread_mutex_init(&l->lock, NULL);
    pthread_cond_init(&l->woken, NULL);
    if (!start_helper(launch_forever, device)) free(l->ring), l->ring = NULL;
}

static void put(launcher *l, const entry *header, const void *job, size_t job_bytes) {
    for (int turn = 0; l->written + header->bytes - l->done > RING_BYTES; turn++) wait_a_little(l, turn);
    entry *place = (entry *)(l->ring + l->written % RING_BYTES);
    *place = *header;
    memcpy(place + 1, job, job_bytes);
    l->written += header->bytes;
    if (!l->asleep) return;
    pthread_mutex_lock(&l->lock);
    pthread_cond_signal(&l->woken);
    pthread_mutex_unlock(&l->lock);
}

tl_status launch_soon(tl_stream *stream, launch_fn run, void *job, size_t bytes) {
    static _Thread_local uint64_t guarded; /* a bit for each device that this thread waits for at its exit */
    gpu *device = gpu_of(stream);
    launcher *l = &device->launcher;
    uint64_t number = ++l->log.latest;
    if (((gpu_stream *)stream)->is_foreign) cuda_finish_launches(stream);
    if (l->burst < BURST) l->burst = l->compiling && !((gpu_stream *)stream)->is_foreign ? BURST : l->burst + 1;
    if (l->burst >= BURST && !l->tried) start_thread(device);
    if (!l->ring || (l->burst < BURST && l->done == l->written)) {
        TRY(gpu_make_current(device));
        return run(stream, job);
    }
    TRY(refuse_if_forked());
    if (!(guarded >> device->index & 1) && __cxa_thread_atexit_impl) __cxa_thread_atexit_impl(wait_before_exit, l, &nv);
    guarded |= 1ULL << device->index;
    size_t needed = sizeof(entry) + round_up((int64_t)bytes, sizeof(entry)),
           left = RING_BYTES - l->written % RING_BYTES;
    if (needed > left) put(l, &(entry){.bytes = left}, job, 0);
    put(l, &(entry){run, stream, needed, number}, job, bytes);
    return TL_OK;
}
