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

/* Short rows that lie close together, such as a point's coordinates or a broadcast along them, are read several to a
 * vector. Gives how many it has copied. */
static int64_t gather_short_rows(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    bool is_close = from->stride >= 0 && from->stride < LANES && from->row_stride >= 0 && from->row_stride < LANES;
    if (LANES < 8 || count < 1 || 2 * count > LANES || rows < 2 * LANES || !is_close || to->stride != 1 ||
        to->row_stride != count)
        return 0;
    int32_t length = (int32_t)count, stride = (int32_t)from->stride, row_stride = (int32_t)from->row_stride;
    int32_t together = LANES / length, reach = (length - 1) * stride + 1;
    while (together > 1 && reach + (together - 1) * row_stride > LANES) together--;
    if (together < 2) return 0;
    integers row = lane_numbers() * (255 / length + 1) >> 8;
    integers places = (row * row_stride + (lane_numbers() - row * length) * stride) & (LANES - 1);
    const real *in = from->data;
    real *out = to->data;
    int64_t done = 0;
    for (; (done + together) * count + LANES <= rows * count; done += together)
        store(out + done * count,
              permuted(load_part(in + done * row_stride, reach + (together - 1) * row_stride), places));
    return done;
}

static void copy_32(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    if (count >= 2 * LANES && to->stride == 1 && from->stride > 2 && from->stride < LANES / 2) {
        for (int64_t r = 0; r < rows; r++) /* each element is a short row */
            copy_32(&(strided_rows){(real *)to->data + r * to->row_stride, 1, 1},
                    &(strided_rows){(real *)from->data + r * from->row_stride, from->stride, 1}, count, 1);
        return;
    }
    int64_t done = gather_short_rows(to, from, rows, count);
    strided_rows rest = {(real *)to->data + done * count, to->row_stride, to->stride};
    strided_rows unread = {(real *)from->data + done * from->row_stride, from->row_stride, from->stride};
    copy_rows(&rest, &unread, rows - done, count, 4);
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
