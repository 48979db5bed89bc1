/* A complex number that, unlike the standard library's, also works on a GPU. */
#ifndef TALLOW_LIBTORCH_COMPLEX_HPP
#define TALLOW_LIBTORCH_COMPLEX_HPP

#include <complex>

#include "tallow/libtorch/errors.hpp"

namespace c10 {

template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;

    constexpr complex() = default;
    C10_HOST_DEVICE constexpr complex(T real, T imag = 0) : real_(real), imag_(imag) {}
    template <class U> C10_HOST_DEVICE constexpr complex(const complex<U> &z) : complex(T(z.real()), T(z.imag())) {}
    template <class U> explicit complex(const std::complex<U> &z) : complex(T(z.real()), T(z.imag())) {}
    template <class U> explicit operator std::complex<U>() const { return {U(real_), U(imag_)}; }

    C10_HOST_DEVICE constexpr T real() const { return real_; }
    C10_HOST_DEVICE constexpr T imag() const { return imag_; }
    C10_HOST_DEVICE void real(T value) { real_ = value; }
    C10_HOST_DEVICE void imag(T value) { imag_ = value; }

    C10_HOST_DEVICE friend complex operator-(complex a) { return {-a.real_, -a.imag_}; }
    C10_HOST_DEVICE friend complex operator+(complex a, complex b) { return {a.real_ + b.real_, a.imag_ + b.imag_}; }
    C10_HOST_DEVICE friend complex operator-(complex a, complex b) { return a + -b; }
    C10_HOST_DEVICE friend complex operator*(complex a, complex b) {
        return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
    }
    C10_HOST_DEVICE friend complex operator/(complex a, complex b) {
        const T size = std::hypot(b.real_, b.imag_);
        const complex turned = a * complex(b.real_ / size, -b.imag_ / size);
        return {turned.real_ / size, turned.imag_ / size};
    }
    C10_HOST_DEVICE friend bool operator==(complex a, complex b) { return a.real_ == b.real_ && a.imag_ == b.imag_; }
    C10_HOST_DEVICE friend bool operator!=(complex a, complex b) { return !(a == b); }
    C10_HOST_DEVICE complex &operator+=(complex other) { return *this = *this + other; }
    C10_HOST_DEVICE complex &operator-=(complex other) { return *this = *this - other; }
    C10_HOST_DEVICE complex &operator*=(complex other) { return *this = *this * other; }
    C10_HOST_DEVICE complex &operator/=(complex other) { return *this = *this / other; }
    friend std::ostream &operator<<(std::ostream &out, complex z) { return out << std::complex<T>(z.real_, z.imag_); }

    T real_ = 0, imag_ = 0;
};

template <class T> struct is_complex : std::false_type {};
template <class T> struct is_complex<complex<T>> : std::true_type {};
template <class T> struct is_complex<std::complex<T>> : std::true_type {};

} // namespace c10

/* Code that is written for libtorch looks for these here. */
namespace std {
template <class T> C10_HOST_DEVICE T real(c10::complex<T> z) { return z.real(); }
template <class T> C10_HOST_DEVICE T imag(c10::complex<T> z) { return z.imag(); }
template <class T> C10_HOST_DEVICE T abs(c10::complex<T> z) { return hypot(z.real(), z.imag()); }
template <class T> C10_HOST_DEVICE T arg(c10::complex<T> z) { return atan2(z.imag(), z.real()); }
template <class T> C10_HOST_DEVICE T norm(c10::complex<T> z) { return z.real() * z.real() + z.imag() * z.imag(); }
template <class T> C10_HOST_DEVICE c10::complex<T> conj(c10::complex<T> z) { return {z.real(), -z.imag()}; }
template <class T> C10_HOST_DEVICE c10::complex<T> exp(c10::complex<T> z) {
    return {exp(z.real()) * cos(z.imag()), exp(z.real()) * sin(z.imag())};
}
} // namespace std

#endif
