/* How the matrix products, and what goes with them, are shared among threads and fitted to the caches. */
#ifndef TALLOW_CPU_GEMM_TASKS_H
#define TALLOW_CPU_GEMM_TASKS_H

#include "core/integer.h"
#include "cpu/gemm_loops.h"

/* The operations on vectors that repay waking a thread. */
enum { THREAD_OPERATIONS = 1 << 15 };

int threads_for(double operations);
int64_t second_cache_bytes(void);

/* The size of the pieces when `total` is cut evenly into as few as possible of at most `limit`, in whole units. */
static inline int64_t even_piece(int64_t total, int64_t limit, int64_t unit) {
    return round_up(total <= limit ? total : ceil_div(total, ceil_div(total, limit)), unit);
}

/* One side of a result that is cut into blocks. Preparing one of a block's rows (or columns) costs as much as computing
 * `overhead` of its elements. */
typedef struct {
    int64_t total, limit, unit, overhead;
    int64_t size, count; /* of the blocks */
} block_side;

/* Fills in the blocks with which `threads` should finish `results` results soonest. */
void choose_blocks(block_side *rows, block_side *columns, int64_t results, int threads);

/* How many partial results a sum of `depth` terms is split into, which must not depend on the threads. Parts of at
 * least `shortest` terms turn too few `blocks` into the `wanted` tasks, and parts of at most `longest` stay accurate.
 */
int64_t choose_parts(int64_t depth, int64_t shortest, int64_t longest, int64_t blocks, int64_t wanted);

/* The cache lines under rows of elements of `bytes` bytes. */
area area_of(const void *data, int64_t rows, int64_t columns, int64_t stride, int64_t bytes);

/* Spreads the prefetching of two areas, which may be empty, over so many products of one shape. */
lookahead look_ahead(area first, area second, const gemm_loops *loops, const block_product *shape, int64_t products);

/* Adds up `count` dense arrays of `length` reals, which follow each other. `sum` may be the first of them. */
void sum_parts(const gemm_loops *loops, void *sum, void *parts, int64_t count, int64_t length);

/* Copies a dense array between a 16-bit dtype and float32, in either direction. */
void convert_array(void *to, tl_dtype to_dtype, const void *from, tl_dtype from_dtype, int64_t count);

#endif
