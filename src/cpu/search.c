/* Searching sorted rows, and compacting under a mask. Neither has a branch that depends on a single element. */
#include <math.h>

#include "core/integer.h"
#include "core/selection.h"
#include "core/threads.h"
#include "cpu/map_loops.h"

enum { TOGETHER = 32, TASK_VALUES = 4096, BATCH = 256, TASK_FLAGS = 1 << 16 };

/* Settles one bit of every answer at a time, so that their reads overlap. */
#define BISECT(name, type)                                                                                \
    static void name(const type *row, int64_t length, const type *values, int64_t *counts, int64_t count, \
                     bool right) {                                                                        \
        memset(counts, 0, count * sizeof *counts);                                                        \
        for (int64_t bit = (int64_t)1 << (63 - __builtin_clzll(length)); bit > 0; bit /= 2) {             \
            for (int64_t i = 0; i < count; i++) {                                                         \
                int64_t more = min64(bit, length - counts[i]);                                            \
                type last = row[counts[i] + more - 1];                                                    \
                counts[i] += more & -(int64_t)(right ? last <= values[i] : last < values[i]);             \
            }                                                                                             \
        }                                                                                                 \
        for (int64_t i = 0; i < count; i++)                                                               \
            if (isnan((double)values[i])) counts[i] = length;                                             \
    }

BISECT(bisect_int32, int32_t)
BISECT(bisect_int64, int64_t)
BISECT(bisect_float32, float)
BISECT(bisect_float64, double)

static void search_task(void *context, int64_t task, int thread) {
    (void)thread;
    const search_args *args = context;
    int64_t bytes = itemsize(args->dtype), end = min64((task + 1) * TASK_VALUES, args->rows * args->each);
    for (int64_t at = task * TASK_VALUES, count; at < end; at += count) {
        count = min64(min64(TOGETHER, end - at), args->each - at % args->each);
        const void *row = (const char *)args->sorted + at / args->each * args->length * bytes;
        const void *values = (const char *)args->values + at * bytes;
        switch (args->dtype) {
        case TL_INT32: bisect_int32(row, args->length, values, args->counts + at, count, args->right); break;
        case TL_INT64: bisect_int64(row, args->length, values, args->counts + at, count, args->right); break;
        case TL_FLOAT32: bisect_float32(row, args->length, values, args->counts + at, count, args->right); break;
        default: bisect_float64(row, args->length, values, args->counts + at, count, args->right); break;
        }
    }
}

tl_status cpu_search(tl_stream *stream, const search_args *args) {
    (void)stream;
    parallel_for(ceil_div(args->rows * args->each, TASK_VALUES), tl_num_threads(), search_task, (void *)args);
    return TL_OK;
}

/* Of at most a batch. */
static int64_t count_flags(const uint8_t *flags, int64_t count) {
    uint16_t set = 0;
#pragma omp simd reduction(+ : set)
    for (int64_t i = 0; i < count; i++) set += flags[i] != 0;
    return set;
}

ALWAYS_INLINE void pick(const compact_args *args, int64_t at, const int64_t *positions, int64_t count, int64_t bytes) {
    char *out = (char *)args->out + at * bytes;
    const char *values = args->values;
    for (int64_t i = 0; i < count; i++) memcpy(out + i * bytes, values + positions[i] * bytes, bytes);
}

/* Packs the batch from `start` on to the places from `at` on, and says how many it filled. */
static int64_t pack_batch(const compact_args *args, int64_t start, int64_t count, int64_t at) {
    int64_t positions[BATCH] = {0}, found = 0;
    const uint8_t *mask = args->mask;
    for (int64_t i = start; i < start + count; i++) {
        positions[found] = i;
        found += mask[i] != 0;
    }
    found = min64(found, args->total - at); /* another process may have written the mask since it was counted */
    if (args->positions) memcpy(args->positions + at, positions, found * sizeof *positions);
    switch (args->out ? itemsize(args->dtype) : 0) {
    case 1: pick(args, at, positions, found, 1); break;
    case 2: pick(args, at, positions, found, 2); break;
    case 4: pick(args, at, positions, found, 4); break;
    case 8: pick(args, at, positions, found, 8); break;
    default: break;
    }
    return found;
}

static void compact_task(void *context, int64_t chunk, int thread) {
    (void)thread;
    const compact_args *args = context;
    int64_t end = min64((chunk + 1) * args->chunk_length, args->length), next = 0;
    for (int64_t earlier = 0; !args->counting && earlier < chunk; earlier++) next += args->counts[earlier];
    for (int64_t start = chunk * args->chunk_length; start < end; start += BATCH) {
        int64_t count = min64(BATCH, end - start), set = count_flags(args->mask + start, count);
        next += args->counting || set == 0 ? set : pack_batch(args, start, count, next);
    }
    if (args->counting) args->counts[chunk] = next;
}

tl_status cpu_compact(tl_stream *stream, const compact_args *args) {
    (void)stream;
    int threads = (int)min64(tl_num_threads(), ceil_div(args->length, TASK_FLAGS));
    parallel_for(ceil_div(args->length, args->chunk_length), threads, compact_task, (void *)args);
    return TL_OK;
}
