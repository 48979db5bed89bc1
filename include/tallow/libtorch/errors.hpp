/* libtorch's namespaces, its small macros, and its checks and exceptions. */
#ifndef TALLOW_LIBTORCH_ERRORS_HPP
#define TALLOW_LIBTORCH_ERRORS_HPP

#include <cassert>
#include <sstream>
#include <string>

#include "tallow/tallow.hpp"

#define TORCH_VERSION_MAJOR 2
#define TORCH_VERSION_MINOR 13
#define TORCH_VERSION_PATCH 0
#define TORCH_VERSION "2.13.0"

#ifdef __CUDACC__
#define C10_HOST __host__
#define C10_DEVICE __device__
#else
#define C10_HOST
#define C10_DEVICE
#endif
#define C10_HOST_DEVICE C10_HOST C10_DEVICE
#define C10_ALWAYS_INLINE inline __attribute__((always_inline))
#define C10_NOINLINE __attribute__((noinline))
#define C10_UNUSED __attribute__((unused))
#define C10_RESTRICT __restrict__
#define C10_LIKELY(condition) __builtin_expect(static_cast<bool>(condition), 1)
#define C10_UNLIKELY(condition) __builtin_expect(static_cast<bool>(condition), 0)
#define C10_EXPORT __attribute__((visibility("default")))
#define C10_IMPORT C10_EXPORT
#define C10_API C10_EXPORT
#define TORCH_API C10_EXPORT
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define C10_CONCATENATE_IMPL(a, b) a##b
#define C10_CONCATENATE(a, b) C10_CONCATENATE_IMPL(a, b)
#define C10_STRINGIZE_IMPL(text) #text
#define C10_STRINGIZE(text) C10_STRINGIZE_IMPL(text)
#define CUDA_KERNEL_ASSERT(condition) ((condition) ? void() : __trap())

/* Each binary has its own, as another may come from other headers. */
#define TALLOW_LOCAL __attribute__((visibility("hidden")))

/* Each of the three has the names of the one before. tallow::aten has the workings. */
namespace c10 {}
namespace at {
using namespace c10;
}
namespace torch {
using namespace at;
}
namespace tallow::aten {
using namespace at;

/* Messages are many and rarely made, so all share one loop, which is quick to compile. */
struct Printable {
    const void *value;
    void (*print)(std::ostream &out, const void *value);
};

template <class T> Printable printable(const T &part) {
    return {&part, [](std::ostream &out, const void *value) { out << *static_cast<const T *>(value); }};
}
inline Printable printable(const char *text) {
    return {text, [](std::ostream &out, const void *value) { out << static_cast<const char *>(value); }};
}

template <class T> Printable printable(const std::vector<T> &list) {
    return {&list, [](std::ostream &out, const void *value) {
                const char *gap = "";
                for (const T &item : *static_cast<const std::vector<T> *>(value))
                    out << std::exchange(gap, " ") << item;
            }};
}

C10_NOINLINE inline std::string joined(std::initializer_list<Printable> parts) {
    std::ostringstream text;
    for (const Printable &part : parts) part.print(text, part.value);
    return text.str();
}

} // namespace tallow::aten

namespace c10 {

struct Error : tallow::Error {
    explicit Error(const std::string &message, tl_status why = TL_ERR_ARGUMENT) : tallow::Error(why, message) {}
    std::string msg() const { return what(); }
    const char *what_without_backtrace() const { return what(); }
};

template <tl_status why> struct ErrorOf : Error {
    explicit ErrorOf(const std::string &message) : Error(message, why) {}
};
using IndexError = ErrorOf<TL_ERR_INDEX>;
using ValueError = ErrorOf<TL_ERR_VALUE>;
using TypeError = ErrorOf<TL_ERR_TYPE>;
using NotImplementedError = ErrorOf<TL_ERR_UNSUPPORTED>;
using OutOfMemoryError = ErrorOf<TL_ERR_DEVICE_MEMORY>;
using LinAlgError = ErrorOf<TL_ERR_LINALG>;

template <class... Parts> std::string str(const Parts &...parts) {
    return tallow::aten::joined({tallow::aten::printable(parts)...});
}

} // namespace c10

namespace tallow::aten {

[[noreturn, gnu::cold]] C10_NOINLINE inline void fail(tl_status status, const std::string &message) {
    switch (status) {
    case TL_ERR_INDEX: throw IndexError(message);
    case TL_ERR_VALUE: throw ValueError(message);
    case TL_ERR_TYPE: throw TypeError(message);
    case TL_ERR_UNSUPPORTED: throw NotImplementedError(message);
    case TL_ERR_DEVICE_MEMORY: throw OutOfMemoryError(message);
    case TL_ERR_LINALG: throw LinAlgError(message);
    default: throw c10::Error(message, status);
    }
}

[[noreturn, gnu::cold]] C10_NOINLINE inline void fail_with(tl_status status, std::initializer_list<Printable> parts) {
    fail(status, joined(parts));
}

/* These throw the library's latest failure, for a status or a NULL. */
inline void check(tl_status status) {
    if (status != TL_OK) fail_with(status, {printable(tl_last_error())});
}
template <class T> T *need(T *result) {
    if (!result) fail_with(tl_last_status(), {printable(tl_last_error())});
    return result;
}

template <class... Parts> [[noreturn]] void fail_check(tl_status status, const char *usual, const Parts &...parts) {
    if constexpr (sizeof...(parts) > 0) fail_with(status, {printable(parts)...});
    fail_with(status, {printable(usual)});
}

/* Runs C++ for the library, which wants a status. */
template <class Body> tl_status guarded(const Body &body) try {
    body();
    return TL_OK;
} catch (const tallow::Error &error) {
    return tl_fail(error.status, "%s", error.what());
} catch (const std::exception &error) {
    return tl_fail(TL_ERR_ARGUMENT, "%s", error.what());
} catch (...) {
    return tl_fail(TL_ERR_ARGUMENT, "an extension threw something that is not a std::exception");
}

inline void warn(const std::string &message) {
    const tl_scope scope = tl_scope_begin("warn");
    tl_warn("%s", message.c_str());
    check(tl_scope_end(scope));
}

} // namespace tallow::aten

#define TALLOW_CHECK(status, condition, ...)                                                                     \
    if (C10_UNLIKELY(!(condition))) {                                                                            \
        ::tallow::aten::fail_check(status, "Expected " #condition " to be true, but got false.", ##__VA_ARGS__); \
    }
#define TORCH_CHECK(...) TALLOW_CHECK(TL_ERR_ARGUMENT, __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) TALLOW_CHECK(TL_ERR_INDEX, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) TALLOW_CHECK(TL_ERR_VALUE, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) TALLOW_CHECK(TL_ERR_TYPE, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) TALLOW_CHECK(TL_ERR_UNSUPPORTED, __VA_ARGS__)
#define TALLOW_COMPARE(a, op, b) TORCH_CHECK((a)op(b), "Check failed: " #a " " #op " " #b " (", a, " vs. ", b, ")")
#define TORCH_CHECK_EQ(a, b) TALLOW_COMPARE(a, ==, b)
#define TORCH_CHECK_NE(a, b) TALLOW_COMPARE(a, !=, b)
#define TORCH_CHECK_LT(a, b) TALLOW_COMPARE(a, <, b)
#define TORCH_CHECK_LE(a, b) TALLOW_COMPARE(a, <=, b)
#define TORCH_CHECK_GT(a, b) TALLOW_COMPARE(a, >, b)
#define TORCH_CHECK_GE(a, b) TALLOW_COMPARE(a, >=, b)
#define TORCH_INTERNAL_ASSERT(...) TORCH_CHECK(__VA_ARGS__)
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_CHECK(__VA_ARGS__)
#define AT_CHECK(...) TORCH_CHECK(__VA_ARGS__)
#define AT_ASSERT(...)           \
    do {                         \
        TORCH_CHECK(__VA_ARGS__) \
    } while (false)
#define AT_ASSERTM(...) AT_ASSERT(__VA_ARGS__)
#define AT_ERROR(...) ::tallow::aten::fail(TL_ERR_ARGUMENT, ::c10::str(__VA_ARGS__))
#define C10_THROW_ERROR(type, message) throw ::c10::type(message)
#define TORCH_WARN(...) ::tallow::aten::warn(::c10::str(__VA_ARGS__))
#define TORCH_WARN_ONCE(...) \
    [[maybe_unused]] static const bool C10_CONCATENATE(warned_, __LINE__) = (TORCH_WARN(__VA_ARGS__), true)

#endif
