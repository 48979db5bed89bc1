/* Loops over one row, for each math dtype. Scalars are given by address. */
#ifndef TALLOW_CPU_ROW_LOOPS_H
#define TALLOW_CPU_ROW_LOOPS_H

#include "cpu/map_loops.h"

enum { ROWS_AT_ONCE = 4 };

typedef struct {
    const void *values, *weight; /* a NULL weight is 1 */
} weighted_row;

/* Adds up to ROWS_AT_ONCE rows to `sum`, in their order. */
typedef void row_adder(void *sum, const weighted_row *rows, int row_count, int64_t count);

typedef struct {
    row_adder *add[LOOP_TYPES];
    void (*dot[LOOP_TYPES])(void *result, const void *a, const void *b, int64_t count);
    /* Puts a row's floats in `best`, and its number in `winners`, where they beat those or there is no winner yet. */
    void (*compete[LOOP_TYPES])(void *best, int64_t *winners, const void *row, int64_t number, int64_t count);
} row_loop_table;

ISA_TABLE(row_loop_table, row_loops)

#endif
