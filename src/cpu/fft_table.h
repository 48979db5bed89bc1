/* The constants of Fourier transforms, kept for the lengths that were used last. The CPU queue's lock guards them. */
#ifndef TALLOW_CPU_FFT_TABLE_H
#define TALLOW_CPU_FFT_TABLE_H

#include "cpu/fft_loops.h"

typedef enum {
    TABLE_ROOTS, /* the first four are as in fft_pass */
    TABLE_ORDER,
    TABLE_HALF_ROOTS,
    TABLE_TWIDDLES, /* between the columns and the rows of a line that is folded by fold_height */
    TABLE_CHIRP,    /* exp(-pi i k^2 / length) */
    TABLE_FILTER,   /* the chirp's conjugate, wrapped around chirp_length, over that length; see `is_new` */
} table_kind;

/* NULL on failure. A table lasts through the call that asks for it. *is_new tells the caller to transform a filter. */
void *fft_table(table_kind kind, int64_t length, tl_dtype dtype, bool *is_new);

/* Between calls: frees the tables that are over the budget, or all of them. */
void trim_fft_tables(bool all);

/* Whether the butterflies can take a length apart. */
bool is_smooth(int64_t length);

/* The divisor of a smooth length that makes it most nearly a square. */
int64_t fold_height(int64_t length);

/* A quick length in which a convolution of two such lines does not wrap around. */
int64_t chirp_length(int64_t length);

#endif
