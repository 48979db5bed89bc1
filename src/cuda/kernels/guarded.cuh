/* Accesses of 2, 4 or 8 bytes at start + index * pitch, if bit `index` of a mask is set. The compiler would give each a
 * branch, and work out its address there in half a dozen instructions. */
#pragma once
#include "prelude.cuh"

#define GUARDED(access)                                                                             \
    "{ .reg .pred p; .reg .b32 t; .reg .u64 a; and.b32 t, %1, %2; setp.ne.u32 p, t, 0; mad.wide.s32 a, %4, %5, %3; " \
    "@p " access "; }"
#define GUARDS "r"(mask), "r"(1u << index % 32), "l"(start), "r"(index), "r"(pitch)

template <int BYTES> using register_of = either<BYTES == 8, uint64_t, uint32_t>;

/* Gives zeros where it does not load. */
template <int BYTES> INLINE register_of<BYTES> load_if(uint32_t mask, const void *start, int index, int pitch) {
    register_of<BYTES> bits = 0;
    if constexpr (BYTES == 2) asm volatile(GUARDED("ld.global.u16 %0, [a]") : "+r"(bits) : GUARDS);
    if constexpr (BYTES == 4) asm volatile(GUARDED("ld.global.u32 %0, [a]") : "+r"(bits) : GUARDS);
    if constexpr (BYTES == 8) asm volatile(GUARDED("ld.global.u64 %0, [a]") : "+l"(bits) : GUARDS);
    return bits;
}

template <class V> INLINE void store_if(uint32_t mask, void *start, int index, int pitch, V value) {
    auto bits = reinterpret<unsigned_of<sizeof(V)>>(value);
    if constexpr (sizeof(V) == 2) asm volatile(GUARDED("st.global.u16 [a], %0") : : "h"(bits), GUARDS);
    if constexpr (sizeof(V) == 4) asm volatile(GUARDED("st.global.u32 [a], %0") : : "r"(bits), GUARDS);
    if constexpr (sizeof(V) == 8) asm volatile(GUARDED("st.global.u64 [a], %0") : : "l"(bits), GUARDS);
}
