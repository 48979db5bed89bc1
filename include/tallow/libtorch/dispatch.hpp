/* Choosing a kernel's C++ type by a dtype. dispatch_families.inc has AT_DISPATCH_FLOATING_TYPES and its kin. */
#ifndef TALLOW_LIBTORCH_DISPATCH_HPP
#define TALLOW_LIBTORCH_DISPATCH_HPP

#include "tallow/libtorch/dispatch_families.inc"
#include "tallow/libtorch/tensor.hpp"

namespace tallow::aten {

inline ScalarType dispatched(TypeMeta type) { return type.toScalarType(); }
inline ScalarType dispatched(const DeprecatedTypeProperties &type) { return type.scalarType(); }

template <class T, bool on_gpu> struct Sum {
    using Real = std::conditional_t<std::is_same_v<T, float> && !on_gpu, double,
                                    std::conditional_t<is_short_float<T>, float, T>>;
    using type = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t, Real>;
};
template <class T, bool on_gpu> struct Sum<c10::complex<T>, on_gpu> {
    using type = c10::complex<typename Sum<T, on_gpu>::type>;
};

} // namespace tallow::aten

namespace at {

template <class T, bool on_gpu> using acc_type = typename tallow::aten::Sum<T, on_gpu>::type;
template <class T> using opmath_type = std::conditional_t<tallow::aten::is_short_float<T>, float, T>;
inline ScalarType toOpMathType(ScalarType type) { return isReducedFloatingType(type) ? kFloat : type; }

} // namespace at

#define AT_DISPATCH_SWITCH(type, name, ...)                                                                  \
    [&] {                                                                                                    \
        const ::c10::ScalarType tallow_dispatched = ::tallow::aten::dispatched(type);                        \
        switch (tallow_dispatched) {                                                                         \
            __VA_ARGS__                                                                                      \
        default:                                                                                             \
            ::tallow::aten::fail(TL_ERR_UNSUPPORTED,                                                         \
                                 ::c10::str('"', name, "\" not implemented for '", tallow_dispatched, "'")); \
        }                                                                                                    \
    }()

#define AT_PRIVATE_CASE_TYPE_USING_HINT(type, alias, ...)                 \
    case type: {                                                          \
        using alias C10_UNUSED = ::c10::impl::ScalarTypeToCPPTypeT<type>; \
        return __VA_ARGS__();                                             \
    }
#define AT_DISPATCH_CASE(type, ...) AT_PRIVATE_CASE_TYPE_USING_HINT(type, scalar_t, __VA_ARGS__)

#define AT_DISPATCH_INDEX_TYPES(type, name, ...)                                          \
    AT_DISPATCH_SWITCH(type, name,                                                        \
                       AT_PRIVATE_CASE_TYPE_USING_HINT(::c10::kInt, index_t, __VA_ARGS__) \
                           AT_PRIVATE_CASE_TYPE_USING_HINT(::c10::kLong, index_t, __VA_ARGS__))

#endif
