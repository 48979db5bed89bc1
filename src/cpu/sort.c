/* Sorts. Each value becomes an unsigned key in the wanted order, so one stable radix sort serves every dtype. */
#include <math.h>

#include "core/error.h"
#include "core/integer.h"
#include "core/path.h"
#include "core/threads.h"
#include "cpu/cpu.h"
#include "cpu/tile.h"

enum { BATCH = 256, SHORT_ROW = 48, DIGITS = 256, TASK_VALUES = 4096 };

typedef struct {
    uint64_t key;
    int64_t position;
} entry;

typedef struct {
    const sort_args *args;
    int64_t rows_per_task;
    entry *entries; /* two rows for each thread */
} sort_job;

/* The two zeros share a key, and so do all NaNs. */
static uint64_t float_key(float value) {
    uint32_t bits = float_bits(value + 0.0F);
    return isnan(value) ? UINT32_MAX : bits ^ (-(bits >> 31) | 1U << 31);
}

static uint64_t double_key(double value) {
    uint64_t bits = (uint64_t)(scalar){.real = value + 0.0}.integer;
    return isnan(value) ? UINT64_MAX : bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

/* Gives the bits in which the keys differ. */
static uint64_t make_entries(const sort_args *args, const char *row, entry *entries) {
    union {
        float singles[BATCH];
        scalar wide[BATCH];
    } batch;
    tl_dtype math = math_dtype(args->dtype);
    uint64_t flip = args->descending ? UINT64_MAX : 0, some = 0, all = UINT64_MAX;
    for (int64_t start = 0; start < args->length; start += BATCH) {
        int64_t count = min64(BATCH, args->length - start);
        cast_array(&batch, math, row + start * itemsize(args->dtype), args->dtype, count);
        for (int64_t i = 0; i < count; i++) {
            uint64_t key = math == TL_FLOAT32   ? float_key(batch.singles[i])
                           : math == TL_FLOAT64 ? double_key(batch.wide[i].real)
                                                : (uint64_t)batch.wide[i].integer ^ UINT64_C(1) << 63;
            entries[start + i] = (entry){key ^ flip, start + i};
            some |= key;
            all &= key;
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

static inline void pick(char *out, const char *row, const int64_t *positions, int64_t count, int64_t bytes) {
    for (int64_t i = 0; i < count; i++) memcpy(out + i * bytes, row + positions[i] * bytes, bytes);
}

static void sort_task(void *context, int64_t task, int thread) {
    const sort_job *job = context;
    const sort_args *args = job->args;
    int64_t count = args->length, bytes = itemsize(args->dtype);
    entry *entries = job->entries + 2 * count * thread;
    for (int64_t r = task * job->rows_per_task; r < min64((task + 1) * job->rows_per_task, args->rows); r++) {
        const char *row = (const char *)args->in + r * count * bytes;
        const entry *sorted = sort_entries(entries, entries + count, count, make_entries(args, row, entries));
        int64_t *positions = args->positions + r * count;
        for (int64_t i = 0; i < count; i++) positions[i] = sorted[i].position;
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
    TRY(workspace_open(&space, 2 * args->length * threads * sizeof(entry)));
    job.entries = (entry *)space.data;
    parallel_for(tasks, threads, sort_task, &job);
    workspace_close(&space);
    return TL_OK;
}
