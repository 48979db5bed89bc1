/* The loops that a reduce is made of. A block of values is reduced in its math dtype, then folded into wider totals. */
#ifndef TALLOW_CPU_REDUCE_LOOPS_H
#define TALLOW_CPU_REDUCE_LOOPS_H

#include "core/backend.h"
#include "cpu/map_loops.h"

/* The next `length` values of each of `runs` runs, of which `before` have been seen. Loops may read a pack too far. */
typedef struct {
    const void *values;
    int64_t pitch; /* of a row, in elements */
    int64_t runs, length, before;
    int64_t ahead; /* the distance in bytes to values that are worth asking memory for */
} reduce_block;

/* What a block gives for each run. The arrays have the math dtype, and room for whole packs. Moments are a value near
 * the mean, the sum of the distances from it, and the sum of their squares. */
typedef struct {
    void *value, *distances, *squares;
    int64_t *position;
} reduce_summary;

/* Results 0 and 1 of each run, as doubles or int64s, with room for whole packs. */
typedef struct {
    scalar *first, *second;
} reduce_totals;

typedef struct {
    void (*along)(reduce_op op, const reduce_block *rows, const reduce_summary *out);   /* each row is a run */
    void (*down)(reduce_op op, const reduce_block *columns, const reduce_summary *out); /* each column is */
    /* Takes only the counts from the block. If it is the first, the totals need hold nothing yet. */
    void (*fold)(reduce_op op, const reduce_block *of, const reduce_summary *in, const reduce_totals *totals);
} reduce_type_loops;

typedef struct {
    reduce_type_loops of[LOOP_TYPES];
} reduce_loop_table;

ISA_TABLE(reduce_loop_table, reduce_loops)

#endif
