/* The operands of a matrix product: plain matrices, and images seen as matrices of patches. */
#ifndef TALLOW_CPU_GEMM_MATRIX_H
#define TALLOW_CPU_GEMM_MATRIX_H

#include "cpu/gemm_loops.h"

/* Along one axis of an image, tap t of window i lies at origin + i step + t spacing. */
typedef struct {
    int64_t extent, stride; /* of the image */
    int64_t count, origin, step;
    int64_t taps, spacing;
} patch_axis;

/* A matrix that is never stored. Its rows are the windows of four axes, and its columns the taps of the last three
 * and then the channels, which are adjacent in memory. What lies outside the image is 0. */
typedef struct {
    patch_axis axis[4];
    int64_t channels;
} patches;

/* Consecutive rows along the last axis, whose windows all have the same taps inside the image. */
typedef struct {
    int64_t rows;
    int64_t first[3], taps[3]; /* those taps; all counts are 0 if there are none */
    int64_t offset;            /* of the first of them in the first row */
} strip;

/* The longest strip that starts at `row` and has at most `limit` rows. */
void find_strip(const patches *p, int64_t row, int64_t limit, strip *found);

/* The stored rows are `stride` apart, or else are `patches`. If `transposed`, they are the matrix's columns. */
typedef struct {
    void *data;
    int64_t batch_stride, stride;
    const patches *patches;
    bool transposed;
} gemm_matrix;

/* Makes a plain matrix instead where the patches are no more than that. */
gemm_matrix matrix_of_patches(void *data, int64_t batch_stride, const patches *p);

typedef struct {
    int64_t batch, row, rows, column, columns;
} region;

/* One product of a band of a and a sheet of b. */
typedef struct {
    region a, b;
} stage;

/* Reals in rows that are `stride` apart. */
typedef struct {
    void *data;
    int64_t stride;
} buffer;

/* The first element of a region of a matrix that is not made of patches. */
void *matrix_corner(const gemm_matrix *m, tl_dtype dtype, region r);

/* Gives the region where it is stored, if it is there as rows of reals. Otherwise `data` is NULL. */
buffer matrix_in_place(const gemm_matrix *m, tl_dtype dtype, region r);

/* The memory that reading the region will touch, roughly. It may be empty where that is too scattered to say. */
area matrix_area(const gemm_matrix *m, tl_dtype dtype, region r);

void matrix_read(const gemm_matrix *m, tl_dtype dtype, region r, buffer to);
void matrix_write(const gemm_matrix *m, tl_dtype dtype, region r, buffer from);

/* Adds whole rows of patches into their image of reals. */
void patches_add(const patches *p, void *image, const gemm_loops *loops, int64_t row, int64_t rows, buffer from);

#endif
