/* Strided copies, which move bits and so need one loop for each width. */
#include "core/integer.h"
#include "cpu/map_loops.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__clang__)
#define SHUFFLE(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(type, a, b, ...) __builtin_shuffle(a, b, (type){__VA_ARGS__})
#endif

#if defined(ISA_AVX512)
enum { VECTOR_BYTES = 64 };
#elif defined(ISA_AVX2)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

typedef uint64_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t quad __attribute__((vector_size(16)));

/* The last vector of a row overlaps the one before it. */
ALWAYS_INLINE void fill_row(char *to, const char *from, int64_t count, int64_t bytes) {
    uint64_t word = 0;
    memcpy(&word, from, bytes);
    words pattern = word * (UINT64_MAX / (UINT64_MAX >> (64 - 8 * bytes))) + (words){0};
    char *last = to + count * bytes - sizeof pattern;
    for (; to < last; to += sizeof pattern) memcpy(to, &pattern, sizeof pattern);
    memcpy(last, &pattern, sizeof pattern);
}

ALWAYS_INLINE void copy_rows(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count,
                             int64_t bytes) {
    char *out = to->data;
    const char *in = from->data;
    int64_t out_row = to->row_stride * bytes, in_row = from->row_stride * bytes;
    int64_t out_step = to->stride * bytes, in_step = from->stride * bytes;
    if (out_step == bytes && in_step == 0 && count * bytes >= VECTOR_BYTES) {
        for (int64_t r = 0; r < rows; r++) fill_row(out + r * out_row, in + r * in_row, count, bytes);
    } else if (out_step == bytes && in_step == bytes && count > 4) {
        for (int64_t r = 0; r < rows; r++) memcpy(out + r * out_row, in + r * in_row, count * bytes);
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

ALWAYS_INLINE void transpose_4x4(uint32_t *to, int64_t to_stride, const uint32_t *from, int64_t from_stride) {
    quad rows[4];
    for (int i = 0; i < 4; i++) memcpy(&rows[i], from + i * from_stride, sizeof(quad));
    for (int pass = 0; pass < 2; pass++) {
        quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = SHUFFLE(quad, a, c, 0, 4, 1, 5);
        rows[1] = SHUFFLE(quad, a, c, 2, 6, 3, 7);
        rows[2] = SHUFFLE(quad, b, d, 0, 4, 1, 5);
        rows[3] = SHUFFLE(quad, b, d, 2, 6, 3, 7);
    }
    for (int i = 0; i < 4; i++) memcpy(to + i * to_stride, &rows[i], sizeof(quad));
}

/* The squares at the far edges overlap their neighbours. */
static void transpose_32(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count) {
    if (rows < 4 || count < 4) {
        copy_32(to, from, rows, count);
        return;
    }
    uint32_t *out = to->data;
    const uint32_t *in = from->data;
    int64_t out_row = to->row_stride, in_column = from->stride;
    for (int64_t r = 0; r < rows; r += 4) {
        for (int64_t i = 0; i < count; i += 4) {
            int64_t row = min64(r, rows - 4), column = min64(i, count - 4);
            transpose_4x4(out + row * out_row + column, out_row, in + column * in_column + row, in_column);
        }
    }
}

const copy_loop_table ISA_NAME(copy_loops) = {
    .copy = {copy_8, copy_16, copy_32, copy_64},
    .transpose = {copy_8, copy_16, transpose_32, copy_64},
};
