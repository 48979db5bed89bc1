/* The caching allocator. Fresh pages cost more to fault in than most kernels take to fill them, so freed memory is
 * kept.
 *
 * Small blocks come from malloc and wait in one list for each size. Large ones are cut from mapped pages, and when
 * freed join their free neighbours, so the memory of one size serves any other. A block's `owner` is its size.
 *
 * Free memory beyond a bound goes back to the system. The bound grows by what had to be mapped again soon after, so a
 * training loop faults its pages in for two steps, and shrinks by what lay unused for a while. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "core/error.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/kept.h"

enum {
    ALIGNMENT = 64,
    LARGEST_SMALL = 32 << 10,
    SMALL_CACHE = 32 << 20, /* the most bytes that the lists hold */
    HUGE_PAGE = 2 << 20,
    SLACK = 64 << 20, /* mapped memory may exceed the most that was ever in use by an eighth, and this */
    LEAST_BOUND = 96 << 20,
    MOST_FAULTED_IN = 64 << 20,
    PERIOD_SECONDS = 10,
};

/* AddressSanitizer sees only what malloc hands out, and only if it is freed at once. */
#if defined(__SANITIZE_ADDRESS__)
#define CACHING false
#elif defined(__has_feature)
#define CACHING (!__has_feature(address_sanitizer))
#else
#define CACHING true
#endif

typedef struct {
    char *start;
    size_t bytes;
} span;

static struct {
    pthread_mutex_t lock;
    tl_memory_stats stats;
    size_t page;
    size_t high_water; /* peak_allocated, but reset only by emptying the cache */
    size_t small_cached;
    void *small[LARGEST_SMALL / ALIGNMENT + 1]; /* a free block begins with the address of the next */
    span *spans;                                /* free, in order of address, and never adjacent */
    size_t span_count, span_room;
    size_t earned;     /* what the bound on free memory has beyond LEAST_BOUND */
    size_t given_back; /* in this period, for passing the bound, and not yet missed */
    size_t period_peak, mappings;
    time_t period_start;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void) { pthread_mutex_lock(&heap.lock); }
static void unlock(void) { pthread_mutex_unlock(&heap.lock); }

/* The first handler to be registered is the last to lock, so the others may still allocate while they prepare. */
__attribute__((constructor(101))) static void prepare_heap(void) {
    heap.page = (size_t)sysconf(_SC_PAGESIZE);
    pthread_atfork(lock, unlock, unlock);
}

static size_t align(size_t bytes, size_t power_of_two) { return (bytes + power_of_two - 1) & ~(power_of_two - 1); }
static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

size_t cpu_total_memory(void) {
    struct sysinfo info;
    return sysinfo(&info) == 0 ? ((size_t)info.totalram + info.totalswap) * info.mem_unit : SIZE_MAX / 2;
}

static void *take_from_malloc(size_t bytes) {
    void *data;
    if (posix_memalign(&data, ALIGNMENT, bytes) != 0) return NULL;
    heap.stats.reserved += bytes;
    return data;
}

static void give_to_malloc(void *data, size_t bytes) {
    free(data);
    heap.stats.reserved -= bytes;
}

static void *take_small(size_t bytes) {
    void **list = &heap.small[bytes / ALIGNMENT], *data = *list;
    if (!data) return take_from_malloc(bytes);
    *list = *(void **)data;
    heap.small_cached -= bytes;
    return data;
}

static void empty_small_lists(void) {
    for (size_t bytes = ALIGNMENT; bytes <= LARGEST_SMALL; bytes += ALIGNMENT)
        while (heap.small[bytes / ALIGNMENT]) give_to_malloc(take_small(bytes), bytes);
}

static void give_small(void *data, size_t bytes) {
    if (heap.small_cached + bytes > SMALL_CACHE) empty_small_lists();
    *(void **)data = heap.small[bytes / ALIGNMENT];
    heap.small[bytes / ALIGNMENT] = data;
    heap.small_cached += bytes;
}

static void unmap(span pages) {
    munmap(pages.start, pages.bytes);
    heap.stats.reserved -= pages.bytes;
}

static span remove_span(size_t place) {
    span removed = heap.spans[place];
    memmove(heap.spans + place, heap.spans + place + 1, (--heap.span_count - place) * sizeof(span));
    return removed;
}

static bool make_room_for_span(void) {
    if (heap.span_count < heap.span_room) return true;
    size_t room = 2 * heap.span_room + 64;
    span *spans = realloc(heap.spans, room * sizeof(span));
    if (!spans) return false;
    heap.spans = spans;
    heap.span_room = room;
    return true;
}

static void give_large(span pages) {
    if (!make_room_for_span()) {
        unmap(pages);
        return;
    }
    size_t place = 0;
    while (place < heap.span_count && (uintptr_t)heap.spans[place].start < (uintptr_t)pages.start) place++;
    if (place < heap.span_count && heap.spans[place].start == pages.start + pages.bytes)
        pages.bytes += remove_span(place).bytes;
    if (place > 0 && heap.spans[place - 1].start + heap.spans[place - 1].bytes == pages.start) {
        heap.spans[place - 1].bytes += pages.bytes;
        return;
    }
    memmove(heap.spans + place + 1, heap.spans + place, (heap.span_count++ - place) * sizeof(span));
    heap.spans[place] = pages;
}

/* Unmaps free spans, the largest first, until at most `limit` bytes are reserved. */
static void trim(size_t limit) {
    while (heap.span_count > 0 && heap.stats.reserved > limit) {
        size_t largest = 0;
        for (size_t i = 1; i < heap.span_count; i++)
            if (heap.spans[i].bytes > heap.spans[largest].bytes) largest = i;
        unmap(remove_span(largest));
    }
}

/* After a period, no more is kept than would have served its peak. */
static void keep_within_bound(void) {
    time_t now = time(NULL);
    if (now - heap.period_start >= PERIOD_SECONDS || now < heap.period_start) {
        heap.earned = smaller(heap.earned, heap.period_peak + heap.period_peak / 8);
        heap.given_back = 0;
        heap.period_peak = heap.stats.allocated;
        heap.period_start = now;
    }
    size_t before = heap.stats.reserved;
    trim(heap.stats.allocated + LEAST_BOUND + heap.earned);
    heap.given_back += before - heap.stats.reserved;
}

/* Adds a free span of whole huge pages. The system puts a mapping just below the one before, so its top is kept. */
static bool grow(size_t wanted) {
    size_t bytes = align(wanted, HUGE_PAGE), padding = HUGE_PAGE - heap.page;
    if (bytes > cpu_total_memory()) return false;
    size_t peak = larger(heap.high_water, heap.stats.allocated + bytes);
    trim(peak + peak / 8 + SLACK - bytes);
    char *mapped = mmap(NULL, bytes + padding, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return false;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE;
    if (before > 0) munmap(mapped, before);
    if (before < padding) munmap(mapped + before + bytes, padding - before);
    madvise(mapped + before, bytes, MADV_HUGEPAGE);
    heap.stats.reserved += bytes;
    heap.mappings++;
    size_t missed = smaller(bytes, heap.given_back);
    heap.given_back -= missed;
    heap.earned += missed;
    give_large((span){mapped + before, bytes});
    return true;
}

/* Takes the top of the smallest span that is large enough, which leaves its rest beside the next mapping. */
static void *cut_span(size_t bytes) {
    span *best = NULL;
    for (size_t i = 0; i < heap.span_count; i++)
        if (heap.spans[i].bytes >= bytes && (!best || heap.spans[i].bytes < best->bytes)) best = &heap.spans[i];
    if (!best) return NULL;
    if (best->bytes == bytes) return remove_span((size_t)(best - heap.spans)).start;
    best->bytes -= bytes;
    return best->start + best->bytes;
}

static void *take(size_t bytes) {
    if (!CACHING) return bytes <= LARGEST_SMALL || bytes <= cpu_total_memory() ? take_from_malloc(bytes) : NULL;
    if (bytes <= LARGEST_SMALL) return take_small(bytes);
    void *data = cut_span(bytes);
    return data || !grow(bytes) ? data : cut_span(bytes);
}

static void empty_cache(void) {
    empty_small_lists();
    trim(0);
    heap.high_water = heap.stats.allocated;
}

static void touch_page(void *pages, int64_t page, int thread) {
    (void)thread;
    const span *fresh = pages;
    fresh->start[smaller(page * (size_t)HUGE_PAGE, fresh->bytes - 1)] = 0;
}

/* Threads that fault on one huge page together each clear a copy of it, as they would in a kernel with short tasks. */
static void fault_in(span fresh) {
    if (!CACHING || fresh.bytes <= HUGE_PAGE || fresh.bytes > MOST_FAULTED_IN) return;
    parallel_for((int64_t)(fresh.bytes / HUGE_PAGE + 1), tl_num_threads(), touch_page, &fresh);
}

bool cpu_try_to_allocate(size_t bytes, block *memory) {
    if (bytes > SIZE_MAX / 2) return false;
    size_t size = align(larger(bytes, 1), !CACHING ? 1 : bytes <= LARGEST_SMALL ? ALIGNMENT : heap.page);
    lock();
    size_t mappings = heap.mappings;
    void *data = take(size);
    if (!data) {
        empty_cache();
        data = take(size);
    }
    tl_memory_stats *stats = &heap.stats;
    if (data) stats->allocated += size;
    stats->peak_allocated = larger(stats->peak_allocated, stats->allocated);
    stats->peak_reserved = larger(stats->peak_reserved, stats->reserved);
    heap.high_water = larger(heap.high_water, stats->allocated);
    heap.period_peak = larger(heap.period_peak, stats->allocated);
    bool is_fresh = heap.mappings != mappings;
    unlock();
    if (data && is_fresh) fault_in((span){data, size});
    if (data) *memory = (block){data, (void *)size}; // NOLINT(performance-no-int-to-ptr)
    return data != NULL;
}

tl_status cpu_allocate(tl_stream *stream, size_t bytes, block *memory) {
    (void)stream;
    if (cpu_try_to_allocate(bytes, memory)) return TL_OK;
    kept_clear();
    return cpu_try_to_allocate(bytes, memory) ? TL_OK : fail_no_memory(bytes);
}

void cpu_release(block memory) {
    if (!memory.data) return;
    size_t size = (size_t)memory.owner;
    lock();
    heap.stats.allocated -= size;
    if (!CACHING)
        give_to_malloc(memory.data, size);
    else if (size <= LARGEST_SMALL)
        give_small(memory.data, size);
    else
        give_large((span){memory.data, size});
    if (size > LARGEST_SMALL) keep_within_bound();
    unlock();
}

tl_status cpu_memory_stats(int index, tl_memory_stats *stats) {
    (void)index;
    lock();
    *stats = heap.stats;
    unlock();
    struct sysinfo info;
    if (sysinfo(&info) == 0) stats->device_free = ((size_t)info.freeram + info.freeswap) * info.mem_unit;
    return TL_OK;
}

void cpu_reset_peak_memory(int index) {
    (void)index;
    lock();
    heap.stats.peak_allocated = heap.stats.allocated;
    heap.stats.peak_reserved = heap.stats.reserved;
    unlock();
}

tl_status cpu_empty_cache(int index) {
    (void)index;
    kept_clear();
    lock();
    empty_cache();
    heap.earned = heap.given_back = 0;
    unlock();
#ifdef __GLIBC__
    malloc_trim(0);
#endif
    return TL_OK;
}
