/* Moving rectangles into and out of the buffers that the micro-kernels work on. */
#ifndef TALLOW_CPU_SIMD_GEMM_PACK_H
#define TALLOW_CPU_SIMD_GEMM_PACK_H

#include "cpu/gemm_loops.h"
#include "cpu/simd/vector.h"

static void widen_row(real *to, const uint16_t *from, int64_t count, tl_dtype dtype) {
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES)
        store(to + j, dtype == TL_FLOAT16 ? load_halves(from + j, TL_FLOAT16) : load_halves(from + j, TL_BFLOAT16));
    for (; j < count; j++) to[j] = dtype == TL_FLOAT16 ? float16_to_float(from[j]) : bfloat16_to_float(from[j]);
}

/* A ragged row ends with a vector that overlaps the one before it. */
static void copy(const rectangle *r, tl_dtype dtype) {
    const int64_t rows = r->rows, columns = r->columns, to_row = r->to_row, from_row = r->from_row;
    const real *from = r->from;
    real *to = r->to;
    if (!from) {
        for (int64_t i = 0; i < rows; i++, to += to_row)
            for (int64_t j = 0; j < columns; j += LANES) store_part(to + j, splat(0), min64(LANES, columns - j));
    } else if (REAL_BITS == 32 && is_half(dtype)) {
        for (int64_t i = 0; i < rows; i++)
            widen_row(to + i * to_row, (const uint16_t *)r->from + i * from_row, columns, dtype);
    } else if (columns < LANES) {
        for (int64_t i = 0; i < rows; i++)
            store_part(to + i * to_row, load_part(from + i * from_row, columns), columns);
    } else {
        for (int64_t i = 0, last = columns - LANES; i < rows; i++) {
            for (int64_t j = 0; j < last; j += LANES) store(to + i * to_row + j, load(from + i * from_row + j));
            store(to + i * to_row + last, load(from + i * from_row + last));
        }
    }
}

static void transpose_whole(real *to, int64_t to_row, const real *from, int64_t from_row) {
    vector square[LANES];
#if defined(ISA_AVX2) && REAL_BITS == 32
    /* Shuffles across the halves of a vector are slow, so the loads do that part. */
    UNROLLED for (int j = 0; j < LANES; j += 4) {
        vector rows[4];
        UNROLLED for (int i = 0; i < 4; i++) rows[i] =
            _mm256_insertf128_ps(_mm256_castps128_ps256(_mm_loadu_ps(from + i * from_row + j)),
                                 _mm_loadu_ps(from + (i + 4) * from_row + j), 1);
        vector low[2] = {_mm256_unpacklo_ps(rows[0], rows[1]), _mm256_unpacklo_ps(rows[2], rows[3])};
        vector high[2] = {_mm256_unpackhi_ps(rows[0], rows[1]), _mm256_unpackhi_ps(rows[2], rows[3])};
        square[j] = _mm256_shuffle_ps(low[0], low[1], 0x44);
        square[j + 1] = _mm256_shuffle_ps(low[0], low[1], 0xee);
        square[j + 2] = _mm256_shuffle_ps(high[0], high[1], 0x44);
        square[j + 3] = _mm256_shuffle_ps(high[0], high[1], 0xee);
    }
#else
    UNROLLED for (int i = 0; i < LANES; i++) square[i] = load(from + i * from_row);
    transpose_square(square);
#endif
    UNROLLED for (int j = 0; j < LANES; j++) store(to + j * to_row, square[j]);
}

static void transpose_part(real *to, int64_t to_row, const real *from, int64_t from_row, int64_t rows,
                           int64_t columns) {
    real square[LANES * LANES];
    for (int i = 0; i < LANES; i++) store(square + i * LANES, load_part(from + min64(i, rows - 1) * from_row, columns));
    transpose_whole(square, LANES, square, LANES);
    for (int64_t j = 0; j < columns; j++) store_part(to + j * to_row, load(square + j * LANES), rows);
}

static void transpose(const rectangle *r) {
    for (int64_t i = 0; i < r->rows; i += LANES) {
        for (int64_t j = 0; j < r->columns; j += LANES) {
            int64_t rows = min64(LANES, r->rows - i), columns = min64(LANES, r->columns - j);
            const real *from = (const real *)r->from + i * r->from_row + j;
            real *to = (real *)r->to + j * r->to_row + i;
            if (rows == LANES && columns == LANES)
                transpose_whole(to, r->to_row, from, r->from_row);
            else
                transpose_part(to, r->to_row, from, r->from_row, rows, columns);
        }
    }
}

static void narrow_row(uint16_t *restrict to, const real *restrict from, int64_t count, tl_dtype dtype) {
    if (dtype == TL_BFLOAT16)
        for (int64_t j = 0; j < count; j++) to[j] = float_to_bfloat16((float)from[j]);
    else
        for (int64_t j = 0; j < count; j++) to[j] = float_to_float16((float)from[j]);
}

static void narrow(const rectangle *r, tl_dtype dtype) {
    if (REAL_BITS == 64 || !is_half(dtype)) {
        copy(r, dtype);
        return;
    }
    for (int64_t i = 0; i < r->rows; i++)
        narrow_row((uint16_t *)r->to + i * r->to_row, (const real *)r->from + i * r->from_row, r->columns, dtype);
}

static void add(const rectangle *r) {
    const int64_t columns = r->columns, to_row = r->to_row, from_row = r->from_row;
    const real *from = r->from;
    real *to = r->to;
    for (int64_t left = r->rows; left > 0; left--, to += to_row, from += from_row) {
        for (int64_t j = 0; j < columns; j += LANES) {
            int64_t lanes = min64(LANES, columns - j);
            store_part(to + j, load_part(to + j, lanes) + load_part(from + j, lanes), lanes);
        }
    }
}

#endif
