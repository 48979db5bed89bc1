/* What every kernel starts from: the dtypes, their conversions, and wide accesses to memory. NVRTC has no headers, and
 * is told that every function runs on the device. The host defines KERNEL, the entry's name, and INDEX_BITS. */
#pragma once

typedef signed char int8_t, int8;
typedef unsigned char uint8_t, uint8;
typedef short int16_t, int16;
typedef unsigned short uint16_t;
typedef int int32_t, int32;
typedef unsigned uint32_t;
typedef long long int64_t, int64;
typedef unsigned long long uint64_t;
typedef float float32;
typedef double float64;

struct boolean {
    uint8_t bits;
};

struct float16 {
    uint16_t bits;
};

struct bfloat16 {
    uint16_t bits;
};

/* Where a kernel only moves elements, the widest of them. */
typedef uint4 complex128;

/* With 32 bits, every count and offset is below 2^31. */
#if INDEX_BITS == 32
typedef uint32_t index_t;
typedef int32_t signed_index_t;
#else
typedef uint64_t index_t;
typedef int64_t signed_index_t;
#endif

#include "arguments.h"

#define ENTRY(threads) extern "C" __global__ void __launch_bounds__(threads) KERNEL
#define INLINE __forceinline__
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <bool FIRST, class A, class B> struct choice { typedef A type; };
template <class A, class B> struct choice<false, A, B> { typedef B type; };
template <bool FIRST, class A, class B> using either = typename choice<FIRST, A, B>::type;

template <int BYTES>
using unsigned_of = either<BYTES == 1, uint8_t, either<BYTES == 2, uint16_t, either<BYTES == 4, uint32_t, uint64_t>>>;

template <class To, class From> INLINE To reinterpret(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

/* An element as its math dtype. */
template <class T> INLINE int64_t widen(T x) { return x; }
INLINE int64_t widen(boolean x) { return x.bits != 0; }
INLINE float widen(float x) { return x; }
INLINE double widen(double x) { return x; }
INLINE float widen(bfloat16 x) { return __uint_as_float((uint32_t)x.bits << 16); }
INLINE float widen(float16 x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

template <class T> using math_of = decltype(widen(T()));

INLINE float16 round_to_float16(float x) {
    float16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
    return narrow;
}

INLINE bfloat16 round_to_bfloat16(float x) {
    bfloat16 narrow;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
#else
    uint32_t bits = __float_as_uint(x);
    narrow.bits = x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
    return narrow;
}

constexpr int64_t INT64_LOWEST = -0x7fffffffffffffff - 1;

/* Rounds or wraps as the host's scalar_cast does. */
template <class To, class From> INLINE To cast(From from) {
    typedef math_of<From> math;
    if constexpr (same<To, From>)
        return from;
    else if constexpr (same<To, boolean>)
        return {widen(from) != 0};
    else if constexpr (same<To, float16>)
        return round_to_float16((float)widen(from));
    else if constexpr (same<To, bfloat16>)
        return round_to_bfloat16((float)widen(from));
    else if constexpr (same<To, math_of<To>> && !same<To, int64_t> || same<math, int64_t>)
        return (To)widen(from);
    else
        return (To)(fabs(widen(from)) < (math)0x1p63 ? (int64_t)widen(from) : INT64_LOWEST);
}

/* The value of a math dtype that nothing exceeds, and the one that exceeds nothing. */
template <class M> INLINE M highest() {
    if constexpr (same<M, int64_t>)
        return ~INT64_LOWEST;
    else
        return __int_as_float(0x7f800000);
}

template <class M> INLINE M lowest() {
    if constexpr (same<M, int64_t>)
        return INT64_LOWEST;
    else
        return -highest<M>();
}

/* Whether a is strictly larger (or smaller) than b, where a NaN beats every number. */
template <bool LARGER, class M> INLINE bool beats(M a, M b) { return (LARGER ? a > b : a < b) || (a != a && b == b); }

template <class M> INLINE M normal_share(M x) { return fma(erf(x * (M)0.70710678118654752), (M)0.5, (M)0.5); }

/* From sm_90 on, the host starts a kernel early, which hides about a microsecond. So each calls this first. */
INLINE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" : : : "memory");
#endif
}

INLINE index_t thread_number() { return (index_t)blockIdx.x * THREADS + threadIdx.x; }

/* Divides n, and returns the remainder. */
INLINE index_t split_off(index_t &n, const divisor &by) {
    index_t whole = n;
    n = INDEX_BITS == 32 ? (__umulhi(whole, by.magic) + whole) >> by.shift : whole / by.value;
    return whole - n * (index_t)by.value;
}

/* Any value as 32-bit words, which is how threads pass it to each other. */
template <class T> struct words_of {
    static constexpr int COUNT = sizeof(T) / 4;
    uint32_t word[COUNT];
};

/* Applies a function of one word, such as a shuffle, to a whole value. */
template <class T, class Function> INLINE T each_word(T value, Function function) {
    auto words = reinterpret<words_of<T>>(value);
    UNROLLED for (int i = 0; i < words.COUNT; i++) words.word[i] = function(words.word[i]);
    return reinterpret<T>(words);
}

constexpr uint32_t WHOLE_WARP = 0xffffffff;

template <class T> INLINE T shuffle_xor(T value, int mask) {
    return each_word(value, [=](uint32_t word) { return __shfl_xor_sync(WHOLE_WARP, word, mask); });
}

/* Neighbouring elements that move in accesses of up to 16 bytes, and must be aligned for them. Narrow elements stay
 * packed in words, so that nothing waits for a load until a lane is used. */
template <class T, int LANES> struct alignas(sizeof(T) * LANES < 16 ? sizeof(T) * LANES : 16) pack {
    static constexpr int BYTES = sizeof(T) * LANES, WORD_BYTES = sizeof(T) == 8 ? 8 : BYTES < 4 ? BYTES : 4;
    static constexpr int PER_WORD = WORD_BYTES / sizeof(T), BITS = 8 * sizeof(T);
    typedef unsigned_of<sizeof(T)> element_bits;
    typedef unsigned_of<WORD_BYTES> word;
    word words[BYTES / WORD_BYTES];

    /* A pack of one lane stands for any number of equal ones. */
    INLINE T operator[](int lane) const {
        if (LANES == 1) lane = 0;
        return reinterpret<T>((element_bits)(words[lane / PER_WORD] >> lane % PER_WORD * BITS));
    }

    /* Lanes are set in rising order. */
    INLINE void set(int lane, T value) {
        word bits = (word)reinterpret<element_bits>(value) << lane % PER_WORD * BITS;
        words[lane / PER_WORD] = lane % PER_WORD == 0 ? bits : words[lane / PER_WORD] | bits;
    }

    /* From one lane to many equal ones, or back. */
    template <int OTHER> INLINE pack<T, OTHER> resized() const {
        if constexpr (OTHER == LANES) return *this;
        pack<T, OTHER> other;
        UNROLLED for (int lane = 0; lane < OTHER; lane++) other.set(lane, (*this)[0]);
        return other;
    }
};
