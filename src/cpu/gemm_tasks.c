#include "cpu/gemm_tasks.h"

#include <unistd.h>

#include "core/threads.h"

int threads_for(double operations) {
    double useful = operations / THREAD_OPERATIONS;
    int threads = tl_num_threads();
    return useful < 1 ? 1 : useful < threads ? (int)useful : threads;
}

int64_t second_cache_bytes(void) {
    static _Atomic int64_t known;
    if (!known) {
        long bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
        bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
        known = bytes > 0 ? min64(max64(bytes, 256 << 10), 2 << 20) : 512 << 10;
    }
    return known;
}

static block_side cut(block_side side, int64_t limit) {
    side.size = even_piece(side.total, min64(limit, side.limit), side.unit);
    side.count = side.size >= side.total ? 1 : ceil_div(side.total, side.size);
    return side;
}

/* Large blocks have less overhead, but they must go round the threads evenly, and a thread that falls behind holds up
 * the end by part of a block. */
static double time_for(block_side rows, block_side columns, int64_t results, int threads) {
    double rounds = (double)ceil_div(results * rows.count * columns.count, threads) + 0.2;
    return rounds * (double)(rows.size * (columns.size + rows.overhead) + columns.size * columns.overhead);
}

void choose_blocks(block_side *rows, block_side *columns, int64_t results, int threads) {
    *rows = cut(*rows, rows->limit);
    *columns = cut(*columns, columns->limit);
    if (threads == 1) return;
    double best = time_for(*rows, *columns, results, threads);
    for (block_side across = *columns;; across = cut(across, round_up(across.size / 2, across.unit))) {
        for (int64_t each = 1; each <= 16; each *= 2) {
            block_side down = cut(*rows, ceil_div(rows->total, ceil_div(each * threads, results * across.count)));
            double time = time_for(down, across, results, threads);
            if (time >= best) continue;
            best = time;
            *rows = down;
            *columns = across;
        }
        if (across.size == across.unit) return;
    }
}

int64_t choose_parts(int64_t depth, int64_t shortest, int64_t longest, int64_t blocks, int64_t wanted) {
    enum { MOST_PARTS = 64 };
    int64_t parts = 1;
    while (2 * parts * blocks <= wanted && 2 * parts * shortest <= depth) parts *= 2;
    while (parts < MOST_PARTS && parts * longest < depth) parts *= 2;
    return parts;
}

area area_of(const void *data, int64_t rows, int64_t columns, int64_t stride, int64_t bytes) {
    if (columns == stride) return (area){data, rows > 0, rows * columns * bytes, 0};
    bool aligned = ((uintptr_t)data | (uintptr_t)(stride * bytes)) % CACHE_LINE == 0;
    return (area){data, rows, columns * bytes + (aligned ? 0 : CACHE_LINE / 2), stride * bytes};
}

lookahead look_ahead(area first, area second, const gemm_loops *loops, const block_product *shape, int64_t products) {
    enum { USUAL_LINES = 12, FEWEST_STEPS = 16 }; /* each burst breaks the micro-kernel's stride */
    int64_t lines = area_lines(first) + area_lines(second);
    if (lines == 0) return (lookahead){0};
    lines = ceil_div(lines, products * ceil_div(shape->rows, TILE_ROWS) * ceil_div(shape->columns, loops->panel));
    int64_t steps = max64(FEWEST_STEPS, round_up(ceil_div(shape->depth, ceil_div(lines, USUAL_LINES)), 4));
    lookahead ahead = {.lines = min64(LONGEST_BURST, ceil_div(lines, ceil_div(shape->depth, steps))), .steps = steps};
    ahead.now = first.rows ? first : second;
    if (first.rows) ahead.later = second;
    return ahead;
}

enum { ARRAY_CHUNK = 2048 };

typedef struct {
    const gemm_loops *loops;
    void *sum, *parts;
    int64_t count, length;
} sum_job;

static void sum_chunk(void *context, int64_t task, int thread) {
    (void)thread;
    const sum_job *job = context;
    int64_t first = task * ARRAY_CHUNK, length = min64(ARRAY_CHUNK, job->length - first), bytes = job->loops->bytes;
    void *sum = advance(job->parts, first, bytes);
    job->loops->add(&(rectangle){sum, advance(sum, job->length, bytes), 0, job->length, job->count - 1, length});
    if (job->sum != job->parts) memcpy(advance(job->sum, first, bytes), sum, length * bytes);
}

void sum_parts(const gemm_loops *loops, void *sum, void *parts, int64_t count, int64_t length) {
    sum_job job = {loops, sum, parts, count, length};
    parallel_for(ceil_div(length, ARRAY_CHUNK), threads_for((double)(count * length) / 2), sum_chunk, &job);
}

typedef struct {
    void *to;
    const void *from;
    tl_dtype to_dtype, from_dtype;
    int64_t count;
} convert_job;

static void convert_chunk(void *context, int64_t task, int thread) {
    (void)thread;
    const convert_job *job = context;
    int64_t first = task * 8 * ARRAY_CHUNK;
    rectangle chunk = {.to = advance(job->to, first, itemsize(job->to_dtype)),
                       .from = advance(job->from, first, itemsize(job->from_dtype)),
                       .rows = 1,
                       .columns = min64(8 * ARRAY_CHUNK, job->count - first)};
    if (is_half(job->to_dtype))
        gemm_float32()->narrow(&chunk, job->to_dtype);
    else
        gemm_float32()->copy(&chunk, job->from_dtype);
}

void convert_array(void *to, tl_dtype to_dtype, const void *from, tl_dtype from_dtype, int64_t count) {
    convert_job job = {to, from, to_dtype, from_dtype, count};
    parallel_for(ceil_div(count, 8 * ARRAY_CHUNK), threads_for((double)count), convert_chunk, &job);
}
