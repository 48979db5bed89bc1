/* Strided copies, which move bits and so need one loop for each width, and the arithmetic of their offsets. */
#include "cpu/map_loops.h"

#define REAL_BITS 32
#include "cpu/simd/vector.h"

typedef uint64_t words __attribute__((vector_size(sizeof(vector))));

/* The last vector of a row overlaps the one before it. */
ALWAYS_INLINE void fill_row(char *to, const char *from, int64_t count, int64_t bytes) {
    uint64_t word = 0;
    memcpy(&word, from, bytes);
    words pattern = word * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * bytes))) + (words){0};
    char *last = to + count * bytes - sizeof pattern;
    for (; to < last; to += sizeof pattern) memcpy(to, &pattern, sizeof pattern);
    memcpy(last, &pattern, sizeof pattern);
}

/* One part of complex numbers. The last one is taken alone, as nothing need lie behind it. */
static void take_alternate(real *to, const real *from, int64_t count) {
    for (int64_t next = 0; next < count - 1; next += LANES) {
        int64_t i = min64(next, count - 1 - LANES);
        store(to + i, even_lanes(load(from + 2 * i), load(from + 2 * i + LANES)));
    }
    memcpy(to + count - 1, from + 2 * (count - 1), sizeof(real));
}

ALWAYS_INLINE void copy_rows(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count,
                             int64_t bytes) {
    char *out = to->data;
    const char *in = from->data;
    int64_t out_row = to->row_stride * bytes, in_row = from->row_stride * bytes;
    int64_t out_step = to->stride * bytes, in_step = from->stride * bytes;
    if (out_step == bytes && in_step == 0 && count * bytes >= (int64_t)sizeof(words)) {
        for (int64_t r = 0; r < rows; r++) fill_row(out + r * out_row, in + r * in_row, count, bytes);
    } else if (out_step == bytes && in_step == bytes && count > 4) {
        for (int64_t r = 0; r < rows; r++) memcpy(out + r * out_row, in + r * in_row, count * bytes);
    } else if (bytes == 4 && out_step == bytes && in_step == 2 * bytes && count > LANES) {
        for (int64_t r = 0; r < rows; r++)
            take_alternate((real *)(out + r * out_row), (const real *)(in + r * in_row), count);
    } else if (out_step == bytes && in_step == -bytes && rows == 1) {
        for (int64_t i = 0; i < count; i++) memcpy(out + i * bytes, in - i * bytes, bytes);
    } else if (count < 8 && rows > count) {
        for (int64_t i = 0; i < count; i++, out += out_step, in += in_step)
            for (int64_t r = 0; r < rows; r++) memcpy(out + r * out_row, in + r * in_row, bytes);
    } else {
        for (int64_t r = 0; r < rows; r++, out += out_row, in += in_row)
            for (int64_t i = 0; i < count; i++) memcpy(out + i * out_step, in + i * in_step, bytes);
    }
}

static void copy_8(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    copy_rows(to, from, rows, count, 1);
}

static void copy_16(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    copy_rows(to, from, rows, count, 2);
}

static void copy_32(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    copy_rows(to, from, rows, count, 4);
}

static void copy_64(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    copy_rows(to, from, rows, count, 8);
}

/* The squares at the far edges overlap their neighbours. */
static void transpose_32(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    if (rows < LANES || count < LANES) {
        copy_32(to, from, rows, count);
        return;
    }
    int64_t out_row = to->row_stride, in_column = from->stride;
    for (int64_t r = 0; r < rows; r += LANES) {
        for (int64_t i = 0; i < count; i += LANES) {
            int64_t row = min64(r, rows - LANES), column = min64(i, count - LANES);
            const real *in = (const real *)from->data + column * in_column + row;
            real *out = (real *)to->data + row * out_row + column;
            vector square[LANES];
            UNROLLED for (int k = 0; k < LANES; k++) square[k] = load(in + k * in_column);
            transpose_square(square);
            UNROLLED for (int k = 0; k < LANES; k++) store(out + k * out_row, square[k]);
        }
    }
}

static void ramp(int64_t *to, int64_t first, int64_t stride, int64_t count) {
    for (int64_t i = 0; i < count; i++, first += stride) to[i] = first;
}

static bool all_within(const int64_t *indices, int64_t count, int64_t lowest, int64_t bound) {
    int64_t outside = 0;
    for (int64_t i = 0; i < count; i++) outside |= (indices[i] < lowest) | (indices[i] >= bound);
    return !outside;
}

static void add_indices(int64_t *restrict offsets, const int64_t *indices, int64_t count, int64_t bound,
                        int64_t stride) {
    for (int64_t i = 0; i < count; i++) offsets[i] += (indices[i] + (indices[i] < 0 ? bound : 0)) * stride;
}

const copy_loop_table ISA_NAME(copy_loops) = {
    .copy = {copy_8, copy_16, copy_32, copy_64},
    .transpose = {copy_8, copy_16, transpose_32, copy_64},
    .ramp = ramp,
    .all_within = all_within,
    .add_indices = add_indices,
};
