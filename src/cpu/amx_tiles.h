/* Intel's matrix unit has eight tiles of 16 rows by 64 bytes. Four hold a square of 32 x 32 sums, and the others a step
 * of 32 along k of each factor, in bfloat16. A row of a left tile runs along k. A row of a right tile has one pair of
 * k's for each of 16 lines. */
#ifndef TALLOW_CPU_AMX_TILES_H
#define TALLOW_CPU_AMX_TILES_H

#include <stdint.h>

enum { HALF = 16, SIDE = 32, ROW_BYTES = 64, TILE_BYTES = HALF * ROW_BYTES, STEP_BYTES = 2 * TILE_BYTES };

/* The instructions are assembly, as some compilers' intrinsics do not say that they touch memory. */
#define TILE_ASM(text, ...) __asm__ volatile(text : : __VA_ARGS__ : "memory")
#define TILE_CONFIGURE(shapes) TILE_ASM("ldtilecfg (%0)", "r"(shapes))
#define TILE_RELEASE() __asm__ volatile("tilerelease")
#define TILE_ZERO(t) __asm__ volatile("tilezero %tmm" #t)
#define TILE_LOAD(t, from, stride) TILE_ASM("tileloadd (%0,%1,1), %%tmm" #t, "r"(from), "r"((int64_t)(stride)))
#define TILE_STREAM(t, from) TILE_ASM("tileloaddt1 (%0,%1,1), %%tmm" #t, "r"(from), "r"((int64_t)ROW_BYTES))
#define TILE_STORE(t, to, stride) TILE_ASM("tilestored %%tmm" #t ", (%0,%1,1)", "r"(to), "r"((int64_t)(stride)))
#define TILE_MULTIPLY(sum, left, right) __asm__ volatile("tdpbf16ps %tmm" #right ", %tmm" #left ", %tmm" #sum)

static const struct {
    _Alignas(64) uint8_t palette[16];
    uint16_t bytes[16];
    uint8_t rows[16];
} tile_shapes = {{1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};

/* In memory, a square of sums is dense. */
enum { SUMS_STRIDE = SIDE * sizeof(float), LOWER_SUMS = HALF * SIDE };

static inline __attribute__((always_inline)) void clear_square(void) {
    TILE_ZERO(0);
    TILE_ZERO(1);
    TILE_ZERO(2);
    TILE_ZERO(3);
}

static inline __attribute__((always_inline)) void store_square(float *sums) {
    TILE_STORE(0, sums, SUMS_STRIDE);
    TILE_STORE(1, sums + HALF, SUMS_STRIDE);
    TILE_STORE(2, sums + LOWER_SUMS, SUMS_STRIDE);
    TILE_STORE(3, sums + LOWER_SUMS + HALF, SUMS_STRIDE);
}

#endif
