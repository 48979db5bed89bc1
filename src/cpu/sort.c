/* A stable radix sort of keys. */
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
    entry *entries; /* two rows for each thread */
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

int64_t make_keys(uint64_t keys[KEY_BATCH], const void *row, tl_dtype dtype, int64_t start, int64_t length,
                  bool descending) {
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

/* Gives the bits in which the keys differ. */
static uint64_t make_entries(const sort_args *args, const char *row, entry *entries) {
    uint64_t keys[KEY_BATCH], some = 0, all = UINT64_MAX;
    for (int64_t start = 0; start < args->length; start += KEY_BATCH) {
        int64_t count = make_keys(keys, row, args->dtype, start, args->length, args->descending);
        for (int64_t i = 0; i < count; i++) {
            entries[start + i] = (entry){keys[i], start + i};
            some |= keys[i];
            all &= keys[i];
        }
    }
    return some ^ all;
}

/* Counts the entries that come before each, which takes no branch that could be mispredicted. */
static void sort_by_rank(const entry *from, entry *to, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        int64_t rank = 0;
        for (int64_t j = 0; j < i; j++) rank += from[j].key <= from[i].key;
        for (int64_t j = i + 1; j < count; j++) rank += from[j].key < from[i].key;
        to[rank] = from[i];
    }
}

static void sort_by_digit(const entry *from, entry *to, int64_t count, int shift) {
    int64_t next[DIGITS] = {0};
    for (int64_t i = 0; i < count; i++) next[from[i].key >> shift & (DIGITS - 1)]++;
    for (int64_t digit = 0, total = 0; digit < DIGITS; digit++) {
        int64_t size = next[digit];
        next[digit] = total;
        total += size;
    }
    for (int64_t i = 0; i < count; i++) to[next[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
}

/* Gives whichever of the two arrays ends up sorted. */
static const entry *sort_entries(entry *entries, entry *spare, int64_t count, uint64_t differing) {
    if (count <= SHORT_ROW) {
        sort_by_rank(entries, spare, count);
        return spare;
    }
    while (differing) {
        int shift = __builtin_ctzll(differing);
        sort_by_digit(entries, spare, count, shift);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        entry *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static inline void pick(char *out, const char *row, const entry *sorted, int64_t count, int64_t bytes) {
    for (int64_t i = 0; i < count; i++) memcpy(out + i * bytes, row + sorted[i].position * bytes, bytes);
}

static void sort_task(void *context, int64_t task, int thread) {
    const sort_job *job = context;
    const sort_args *args = job->args;
    int64_t count = args->length, bytes = itemsize(args->dtype);
    entry *entries = job->entries + 2 * count * thread;
    for (int64_t r = task * job->rows_per_task; r < min64((task + 1) * job->rows_per_task, args->rows); r++) {
        const char *row = (const char *)args->in + r * count * bytes;
        const entry *sorted = sort_entries(entries, entries + count, count, make_entries(args, row, entries));
        if (args->positions)
            for (int64_t i = 0; i < count; i++) args->positions[r * count + i] = sorted[i].position;
        char *out = (char *)args->out + r * count * bytes;
        switch (bytes) {
        case 1: pick(out, row, sorted, count, 1); break;
        case 2: pick(out, row, sorted, count, 2); break;
        case 4: pick(out, row, sorted, count, 4); break;
        default: pick(out, row, sorted, count, 8); break;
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
    TRY(workspace_open(&space, 2 * args->length * threads * sizeof(entry)));
    job.entries = (entry *)space.data;
    parallel_for(tasks, threads, sort_task, &job);
    workspace_close(&space);
    return TL_OK;
}
