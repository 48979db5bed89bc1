/* The loops that a map is made of. Each runs over one tile, which lies in the first-level cache. */
#ifndef TALLOW_CPU_MAP_LOOPS_H
#define TALLOW_CPU_MAP_LOOPS_H

#include "core/program.h"
#include "cpu/isa.h"

/* A loop that is marked as safe to vectorise is as right if it is not. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Loops handle whole packs of elements, so they may read and write up to the end of the last one. */
enum { PACK = 16 };

/* Pack i begins at element i * step of `data`. The step is PACK, or 0 for a value that is the same throughout. */
typedef struct {
    void *data;
    int64_t step;
} tile_array;

/* `out` may be one of the arguments. Those that a function does not take are still valid arrays. */
typedef void (*tile_loop)(int64_t count, void *out, const tile_array *a, const tile_array *b, const tile_array *c);

/* Strides count elements. */
typedef struct {
    void *data;
    int64_t row_stride, stride;
} strided_rows;

/* Copies rows x count elements, and touches no others. */
typedef void (*copy_loop)(const strided_rows *to, const strided_rows *from, int64_t rows, int64_t count);

/* A function has one loop for each math dtype. A comparison gives 0 or 1 in that dtype. */
enum { LOOP_INT64, LOOP_FLOAT32, LOOP_FLOAT64, LOOP_TYPES };

static inline int loop_type(tl_dtype math) {
    return math == TL_INT64 ? LOOP_INT64 : LOOP_FLOAT32 + (math == TL_FLOAT64);
}

typedef struct {
    tile_loop functions[FN_COUNT][LOOP_TYPES];
    tile_loop casts[TL_FLOAT64 + 1][TL_FLOAT64 + 1]; /* from, to; some are missing */
    /* Turns whole packs of uniform numbers into normal ones, in place: lanes j and j + 8 are a pair. */
    void (*box_muller)(float *values, int64_t count, float mean, float deviation);
} map_loop_table;

typedef struct {
    copy_loop copy[4];      /* for elements of 1, 2, 4 and 8 bytes */
    copy_loop transpose[4]; /* likewise, where to->stride and from->row_stride are 1 */
    void (*ramp)(int64_t *to, int64_t first, int64_t stride, int64_t count);
    bool (*all_within)(const int64_t *indices, int64_t count, int64_t lowest, int64_t bound);
    /* Adds each index times `stride` to its offset. A negative index counts back from `bound`. */
    void (*add_indices)(int64_t *offsets, const int64_t *indices, int64_t count, int64_t bound, int64_t stride);
} copy_loop_table;

ISA_TABLE(map_loop_table, map_loops)
ISA_TABLE(copy_loop_table, copy_loops)

static inline copy_loop copy_loop_for(int64_t bytes) { return copy_loops()->copy[__builtin_ctzll((uint64_t)bytes)]; }

/* The dtype that a cast goes to first: its goal, if there is a loop for that. */
static inline tl_dtype next_cast(const map_loop_table *loops, tl_dtype from, tl_dtype to) {
    if (loops->casts[from][to]) return to;
    return from == math_dtype(from) ? math_dtype(to) : math_dtype(from);
}

/* Casts a dense array of any length. */
void cast_array(void *to, tl_dtype to_dtype, const void *from, tl_dtype from_dtype, int64_t count);

/* Asks for the cache line at an address that need not be valid. */
ALWAYS_INLINE void prefetch(const void *base, int64_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)base + (uintptr_t)bytes)); // NOLINT(performance-no-int-to-ptr)
    __asm__ volatile(""); /* or GCC drops a function that does nothing else */
}

/* Each function has its loop either in map_loops or here. These take one element at a time, and no more than `count`.
 */
extern const tile_loop scalar_loops[FN_COUNT][LOOP_TYPES];

/* Which functions gain from vectors. The others call the C library, and are compiled only once. */
#define HAS_VECTOR_INT64(fn)                                                     \
    (IS_COMPARISON(fn) || IS_CHOICE(fn) || ((fn) >= FN_add && (fn) <= FN_mul) || \
     ((fn) >= FN_bitwise_and && (fn) <= FN_right_shift))
#define HAS_VECTOR_FLOAT64(fn)                                                                 \
    (IS_COMPARISON(fn) || IS_CHOICE(fn) || ((fn) >= FN_neg && (fn) <= FN_signbit) ||           \
     ((fn) >= FN_sqrt && (fn) <= FN_exp) || (fn) == FN_expm1 || (fn) == FN_log ||              \
     ((fn) >= FN_log1p && (fn) <= FN_tanh) || (fn) == FN_erf || (fn) == FN_normal_share ||     \
     ((fn) >= FN_add && (fn) <= FN_trunc_divide) || (fn) == FN_atan2 || (fn) == FN_copysign || \
     (fn) == FN_where_positive || (fn) == FN_fma || (fn) == FN_lerp)
#define HAS_VECTOR_FLOAT32(fn)                  \
    ((fn) == FN_ndtri || (fn) == FN_scaled_i || \
     ((fn) < FN_bessel && (fn) != FN_copy && (fn) != FN_asinh && (fn) != FN_acosh && !IS_BITWISE(fn)))
#define IS_DIVISION(fn) ((fn) >= FN_trunc_divide && (fn) <= FN_remainder)
#define IS_BITWISE(fn) ((fn) == FN_bitwise_not || ((fn) >= FN_bitwise_and && (fn) <= FN_gcd))
#define IS_COMPARISON(fn) ((fn) == FN_eq || (fn) == FN_ne || (fn) == FN_lt || (fn) == FN_le)
#define IS_CHOICE(fn) ((fn) == FN_where || (fn) == FN_maximum || (fn) == FN_minimum)

#endif
