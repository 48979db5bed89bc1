/* The instructions that feed and drive the tensor cores, from sm_80 on, for elements of type T.
 *
 * A warp holds a matrix in squares of 8 rows by 16 bytes, of which lane i has word i % 4 of row i / 4. Sums are
 * float32, in pieces of 16 by 8: a lane has two neighbours in row i / 4, and then the two that lie 8 rows below.
 * Places in shared memory are counted in bytes from its start. */
#pragma once
#include "prelude.cuh"

extern __shared__ __align__(1024) char shared[];

INLINE uint32_t shared_address(uint32_t place) { return (uint32_t)__cvta_generic_to_shared(shared) + place; }

/* Starts to copy 16 bytes, or if they are not present to write zeros. */
INLINE void copy_soon(uint32_t place, const void *from, bool present) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(place)), "l"(from), "r"(present ? 16 : 0)
                 : "memory");
}

/* A barrier for the block, after which all its copies have arrived. */
INLINE void wait_for_copies() {
    asm volatile("cp.async.wait_all;" : : : "memory");
    if constexpr (WARPGROUPS) asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
    __syncthreads();
}

/* Four squares. As the left side of a product they are its top left, bottom left, top right and bottom right. */
struct fragment {
    uint32_t word[4];
};

/* Lanes 8i to 8i + 7 give the places of the rows of square i. Only squares of 16-bit elements can be turned. */
template <bool TURNED> INLINE fragment load_squares(uint32_t place) {
    fragment f;
#define LOAD(form)                                                                          \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(f.word[0]), "=r"(f.word[1]), "=r"(f.word[2]), "=r"(f.word[3])       \
                 : "r"(shared_address(place))                                               \
                 : "memory")
    if constexpr (TURNED)
        LOAD(".trans");
    else
        LOAD("");
#undef LOAD
    return f;
}

INLINE uint32_t turn_square(uint32_t word) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
    return word;
}

/* Two neighbours of a 16-bit T. */
INLINE uint32_t round_pair(float first, float second) {
    uint32_t word;
    if constexpr (same<T, float16>)
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    else
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    return word;
}

INLINE uint32_t round_to_tf32(uint32_t word) {
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
    return word;
}

INLINE float quick_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/* c += a b^T, where a has 16 rows of 32 bytes, and b has 8, in two squares. Float32 counts as TF32. */
INLINE void warp_multiply(float (&c)[4], const fragment &a, uint32_t left, uint32_t right) {
#define MULTIPLY(shape, type)                                             \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 "   \
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                  \
        : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), "r"(a.word[3]), "r"(left), "r"(right))
    if constexpr (same<T, float16>)
        MULTIPLY("m16n8k16", "f16");
    else if constexpr (same<T, bfloat16>)
        MULTIPLY("m16n8k16", "bf16");
    else
        MULTIPLY("m16n8k8", "tf32");
#undef MULTIPLY
}

/* On sm_90 alone, a group of four warps can multiply 16-bit matrices straight from shared memory, while it does other
 * work. There a matrix has rows of 128 bytes, shuffled as in tiles.cuh. This describes one to the hardware. */
INLINE uint64_t matrix_at(uint32_t place) {
    constexpr uint64_t EIGHT_ROWS = 1024 / 16, SHUFFLED = 1;
    return SHUFFLED << 62 | EIGHT_ROWS << 32 | (uint32_t)(shared_address(place) / 16 + (EIGHT_ROWS << 16));
}

#define PIECE(i) "+f"(c[i][0]), "+f"(c[i][1]), "+f"(c[i][2]), "+f"(c[i][3])
#define GROUP_MULTIPLY(type, operands, ...)                                                                      \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %32, 0; wgmma.mma_async.sync.aligned.m64n64k16.f32." type \
                 "." type " "                                                                                    \
                 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, "   \
                 "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, " operands "; }"                  \
                 : PIECE(0), PIECE(1), PIECE(2), PIECE(3), PIECE(4), PIECE(5), PIECE(6), PIECE(7)                \
                 : __VA_ARGS__)
#define FOR_EITHER_TYPE(...)                \
    if constexpr (same<T, float16>)         \
        GROUP_MULTIPLY("f16", __VA_ARGS__); \
    else                                    \
        GROUP_MULTIPLY("bf16", __VA_ARGS__)

/* Starts c = a b^T, or c += a b^T, for eight pieces of c. Both a and b are 64 by 16. */
INLINE void group_compare(float (*c)[4], uint64_t a, uint64_t b, bool adds) {
    FOR_EITHER_TYPE("%33, %34, adds, 1, 1, 0, 0", "r"((int)adds), "l"(a), "l"(b));
}

/* Starts c += a b, where each warp has 16 rows of a, and b is 16 by 64. */
INLINE void group_mix(float (*c)[4], const fragment &a, uint64_t b) {
    FOR_EITHER_TYPE("{%33, %34, %35, %36}, %37, adds, 1, 1, 1", "r"(1), "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]),
                    "r"(a.word[3]), "l"(b));
}

/* A group's products stand between these two. */
INLINE void open_group_products() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
INLINE void close_group_products() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

/* Waits for all but the latest few runs of products. */
template <int LATEST> INLINE void wait_for_group_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(LATEST) : "memory");
}

/* Keeps the compiler from moving work on a register past this point, in either direction. */
INLINE void pin(float &x) { asm volatile("" : "+f"(x) : : "memory"); }
INLINE void pin(uint32_t &x) { asm volatile("" : "+r"(x) : : "memory"); }
INLINE void pin(const char *&x) { asm volatile("" : "+l"(x)); }
