/* A stable radix sort of words, each of which holds a position, and above it as much of that element's key as fits. */
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/keys.h"
#include "cpu/tile.h"

enum { SHORT_ROW = 48, DIGITS = 256, TASK_VALUES = 4096 };

typedef struct {
    const sort_args *args;
    int64_t rows_per_task;
    uint64_t *memory; /* three rows for each thread */
} sort_job;

/* The two zeros share a key, and so do all NaNs. */
static uint32_t float_key(float value) {
    uint32_t bits = float_bits(value + 0.0F);
    return (bits ^ (-(bits >> 31) | 1U << 31)) | -(uint32_t)(value != value);
}

static uint64_t double_key(double value) {
    uint64_t bits = (uint64_t)(scalar){.real = value + 0.0}.integer;
    return isnan(value) ? UINT64_MAX : bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

int64_t make_keys(uint64_t *keys, const void *row, tl_dtype dtype, int64_t start, int64_t length, bool descending) {
    scalar buffer[KEY_BATCH];
    int64_t count = min64(KEY_BATCH, length - start);
    tl_dtype math = math_dtype(dtype);
    const void *values = (const char *)row + start * itemsize(dtype);
    if (math != dtype) {
        cast_array(buffer, math, values, dtype, count);
        values = buffer;
    }
    uint64_t flip = descending ? UINT64_MAX : 0;
    if (math == TL_FLOAT32) {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) keys[i] = float_key(((const float *)values)[i]) ^ (uint32_t)flip;
    } else if (math == TL_FLOAT64) {
        for (int64_t i = 0; i < count; i++) keys[i] = double_key(((const double *)values)[i]) ^ flip;
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; i++) keys[i] = ((const uint64_t *)values)[i] ^ UINT64_C(1) << 63 ^ flip;
    }
    return count;
}

/* Counts the keys that come before each, which takes no branch that could be mispredicted. */
static void sort_by_rank(const uint64_t *keys, uint64_t *positions, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t rank = 0;
        for (int64_t j = 0; j < i; j++) rank += keys[j] <= keys[i];
        for (int64_t j = i + 1; j < count; j++) rank += keys[j] < keys[i];
        positions[rank] = i;
    }
}

static void sort_by_digit(const uint64_t *from, uint64_t *to, int64_t count, int shift) {
    int64_t next[DIGITS] = {0};
    for (int64_t i = 0; i < count; i++) next[from[i] >> shift & (DIGITS - 1)]++;
    for (int64_t digit = 0, total = 0; digit < DIGITS; digit++) {
        int64_t size = next[digit];
        next[digit] = total;
        total += size;
    }
    for (int64_t i = 0; i < count; i++) to[next[from[i] >> shift & (DIGITS - 1)]++] = from[i];
}

/* Gives the positions in order. `keys` is followed by two more rows, of which only keys too wide for one round need
 * the second. */
static const uint64_t *sort_keys(uint64_t *keys, int64_t count) {
    uint64_t *words = keys + count, *spare = words + count, differing = 0;
    if (count <= SHORT_ROW) return sort_by_rank(keys, words, count), words;
    int position_bits = 64 - __builtin_clzll(count);
    for (int64_t i = 0; i < count; i++) {
        words[i] = i;
        differing |= keys[i] ^ keys[0];
    }
    while (differing) {
        int low = __builtin_ctzll(differing);
        for (int64_t i = 0; i < count; i++) words[i] |= keys[words[i]] >> low << position_bits;
        uint64_t unsorted = differing >> low << position_bits;
        differing ^= unsorted >> position_bits << low;
        if (!differing) spare = keys;
        while (unsorted) {
            int shift = __builtin_ctzll(unsorted);
            sort_by_digit(words, spare, count, shift);
            unsorted &= ~((uint64_t)(DIGITS - 1) << shift);
            uint64_t *sorted = spare;
            spare = words;
            words = sorted;
        }
        for (int64_t i = 0; i < count; i++) words[i] &= (UINT64_C(1) << position_bits) - 1;
    }
    return words;
}

static inline void pick(char *out, const char *row, const uint64_t *positions, int64_t count, int64_t bytes) {
    for (int64_t i = 0; i < count; i++) memcpy(out + i * bytes, row + positions[i] * bytes, bytes);
}

static void sort_task(void *context, int64_t task, int thread) {
    const sort_job *job = context;
    const sort_args *args = job->args;
    int64_t count = args->length, bytes = itemsize(args->dtype);
    uint64_t *keys = job->memory + 3 * count * thread;
    for (int64_t r = task * job->rows_per_task; r < min64((task + 1) * job->rows_per_task, args->rows); r++) {
        const char *row = (const char *)args->in + r * count * bytes;
        for (int64_t start = 0; start < count; start += KEY_BATCH)
            make_keys(keys + start, row, args->dtype, start, count, args->descending);
        const uint64_t *positions = sort_keys(keys, count);
        if (args->positions) memcpy(args->positions + r * count, positions, count * sizeof *positions);
        char *out = (char *)args->out + r * count * bytes;
        switch (bytes) {
        case 1: pick(out, row, positions, count, 1); break;
        case 2: pick(out, row, positions, count, 2); break;
        case 4: pick(out, row, positions, count, 4); break;
        default: pick(out, row, positions, count, 8); break;
        }
    }
}

tl_status cpu_sort(tl_stream *stream, const sort_args *args) {
    (void)stream;
    sort_job job = {.args = args, .rows_per_task = ceil_div(TASK_VALUES, args->length)};
    int64_t tasks = ceil_div(args->rows, job.rows_per_task);
    int threads = (int)min64(tl_num_threads(), tasks);
    note_path(args->length <= SHORT_ROW ? "cpu: sort by rank" : "cpu: sort by digits");
    workspace space;
    TRY(workspace_open(&space, 3 * args->length * threads * sizeof(uint64_t)));
    job.memory = (uint64_t *)space.data;
    parallel_for(tasks, threads, sort_task, &job);
    workspace_close(&space);
    return TL_OK;
}
