/* The two floats of 16 bits, on the host and on a GPU. They compute in float. */
#ifndef TALLOW_LIBTORCH_HALF_HPP
#define TALLOW_LIBTORCH_HALF_HPP

#include <math.h>

#include <cmath>
#include <cstring>
#include <limits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "tallow/libtorch/errors.hpp"

namespace tallow::aten {

template <class To, class From> C10_HOST_DEVICE To same_bits(From from) {
    To to;
    memcpy(static_cast<void *>(&to), &from, sizeof to);
    return to;
}

/* Drops the lowest bits, and rounds to the nearest, or else to the even one. */
C10_HOST_DEVICE inline uint32_t shift_rounding(uint32_t bits, int count) {
    return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

struct Binary16 {
    static constexpr int fraction_bits = 10;
#ifdef __CUDACC__
    using Native = __half;
#endif

    C10_HOST_DEVICE static uint16_t narrow(float value) {
#ifdef __CUDA_ARCH__
        return __half_as_ushort(__float2half(value));
#else
        const uint32_t bits = same_bits<uint32_t>(value), size = bits & 0x7FFFFFFF, exponent = size >> 23;
        const uint32_t magnitude = size > 0x7F800000 ? 0x7E00
                                   : exponent > 142  ? 0x7C00
                                   : exponent > 112  ? shift_rounding(size - (112U << 23), 13)
                                   : exponent > 101  ? shift_rounding((size & 0x7FFFFF) | 0x800000, 126 - exponent)
                                                     : 0;
        return static_cast<uint16_t>((bits >> 16 & 0x8000) | magnitude);
#endif
    }

    C10_HOST_DEVICE static float widen(uint16_t bits) {
#ifdef __CUDA_ARCH__
        return __half2float(__ushort_as_half(bits));
#else
        const uint32_t size = bits & 0x7FFFU, bias = size >= 0x7C00 ? 224 : 112;
        const uint32_t magnitude =
            size < 0x400 ? same_bits<uint32_t>(static_cast<float>(size) * 0x1p-24F) : (size << 13) + (bias << 23);
        return same_bits<float>((bits & 0x8000U) << 16 | magnitude);
#endif
    }
};

struct Brain16 {
    static constexpr int fraction_bits = 7;
#ifdef __CUDACC__
    using Native = __nv_bfloat16;
#endif

    C10_HOST_DEVICE static uint16_t narrow(float value) {
        const auto bits = same_bits<uint32_t>(value);
        return static_cast<uint16_t>((bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC0 : shift_rounding(bits, 16));
    }
    C10_HOST_DEVICE static float widen(uint16_t bits) { return same_bits<float>(static_cast<uint32_t>(bits) << 16); }
};

} // namespace tallow::aten

namespace c10 {

template <class Format> struct alignas(2) ShortFloat {
    struct from_bits_t {};
    C10_HOST_DEVICE static constexpr from_bits_t from_bits() { return {}; }

    ShortFloat() = default;
    C10_HOST_DEVICE constexpr ShortFloat(uint16_t bits, from_bits_t) : x(bits) {}
    C10_HOST_DEVICE ShortFloat(float value) : x(Format::narrow(value)) {}
    C10_HOST_DEVICE operator float() const { return Format::widen(x); }
#ifdef __CUDACC__
    using Native = typename Format::Native;
    C10_HOST_DEVICE ShortFloat(const Native &value) : x(tallow::aten::same_bits<uint16_t>(value)) {}
    C10_HOST_DEVICE operator Native() const { return tallow::aten::same_bits<Native>(x); }
#endif

    uint16_t x;
};

using Half = ShortFloat<tallow::aten::Binary16>;
using BFloat16 = ShortFloat<tallow::aten::Brain16>;

/* What arithmetic with a plain number gives: an integer does not widen it. */
template <class Format, class T>
using MixedFloat =
    std::enable_if_t<std::is_arithmetic_v<T>, std::conditional_t<std::is_integral_v<T>, ShortFloat<Format>, T>>;

#define TALLOW_ARITHMETIC(op)                                                                              \
    template <class F> C10_HOST_DEVICE ShortFloat<F> operator op(ShortFloat<F> a, ShortFloat<F> b) {       \
        return static_cast<float>(a) op static_cast<float>(b);                                             \
    }                                                                                                      \
    template <class F, class T> C10_HOST_DEVICE MixedFloat<F, T> operator op(ShortFloat<F> a, T b) {       \
        return static_cast<float>(a) op static_cast<MixedFloat<F, T>>(b);                                  \
    }                                                                                                      \
    template <class F, class T> C10_HOST_DEVICE MixedFloat<F, T> operator op(T a, ShortFloat<F> b) {       \
        return static_cast<MixedFloat<F, T>>(a) op static_cast<float>(b);                                  \
    }                                                                                                      \
    template <class F>                                                                                     \
    C10_HOST_DEVICE ShortFloat<F> &operator op##=(ShortFloat<F> &a, std::common_type_t<ShortFloat<F>> b) { \
        return a = a op b;                                                                                 \
    }
TALLOW_ARITHMETIC(+)
TALLOW_ARITHMETIC(-)
TALLOW_ARITHMETIC(*)
TALLOW_ARITHMETIC(/)
#undef TALLOW_ARITHMETIC

/* Without these, a comparison could as well be that of CUDA's own types. */
#define TALLOW_COMPARISON(op)                                                               \
    template <class F> C10_HOST_DEVICE bool operator op(ShortFloat<F> a, ShortFloat<F> b) { \
        return static_cast<float>(a) op static_cast<float>(b);                              \
    }
TALLOW_COMPARISON(==)
TALLOW_COMPARISON(!=)
TALLOW_COMPARISON(<)
TALLOW_COMPARISON(<=)
TALLOW_COMPARISON(>)
TALLOW_COMPARISON(>=)
#undef TALLOW_COMPARISON

template <class F> C10_HOST_DEVICE ShortFloat<F> operator-(ShortFloat<F> a) { return -static_cast<float>(a); }
template <class F> std::ostream &operator<<(std::ostream &out, ShortFloat<F> a) { return out << static_cast<float>(a); }

} // namespace c10

#ifdef __CUDACC__
template <class Format> __device__ c10::ShortFloat<Format> __ldg(const c10::ShortFloat<Format> *address) {
    return {__ldg(&address->x), c10::ShortFloat<Format>::from_bits()};
}
#endif

template <class Format> class std::numeric_limits<c10::ShortFloat<Format>> : public std::numeric_limits<float> {
    using T = c10::ShortFloat<Format>;
    static constexpr int fraction = Format::fraction_bits, bias = (1 << (14 - fraction)) - 1;
    static constexpr int infinite = 0x7FFF >> fraction << fraction;
    static constexpr T of(int bits) { return T(static_cast<uint16_t>(bits), T::from_bits()); }

  public:
    static constexpr int digits = fraction + 1, digits10 = fraction * 3 / 10, max_digits10 = digits10 + 2;
    static constexpr int min_exponent = 2 - bias, max_exponent = bias + 1;
    static constexpr int min_exponent10 = (1 - bias) * 3 / 10, max_exponent10 = max_exponent * 3 / 10;
    static constexpr T min() { return of(1 << fraction); }
    static constexpr T max() { return of(infinite - 1); }
    static constexpr T lowest() { return of(0x8000 | (infinite - 1)); }
    static constexpr T epsilon() { return of((bias - fraction) << fraction); }
    static constexpr T round_error() { return of((bias - 1) << fraction); }
    static constexpr T infinity() { return of(infinite); }
    static constexpr T quiet_NaN() { return of(infinite | 1 << (fraction - 1)); }
    static constexpr T signaling_NaN() { return of(infinite | 1 << (fraction - 2)); }
    static constexpr T denorm_min() { return of(1); }
};

#endif
