/* A header-only C++17 wrapper of the C API, in Tallow's own words. libtorch/torch.hpp has libtorch's.
 *
 * No C++ type crosses into the library, so any compiler, standard library and _GLIBCXX_USE_CXX11_ABI will do. */
#ifndef TALLOW_TALLOW_HPP
#define TALLOW_TALLOW_HPP

#include <functional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "tallow/tallow.h"

namespace tallow {

class Tensor;
using Tensors = std::vector<Tensor>;
using Ints = std::vector<int64_t>;

/* What every failure throws. */
struct Error : std::runtime_error {
    explicit Error(tl_status why = tl_last_status()) : std::runtime_error(tl_last_error()), status(why) {}
    Error(tl_status why, const std::string &message) : std::runtime_error(message), status(why) {}
    tl_status status;
};

/* Calls any function of the C API. It takes Tensor, Tensors and Ints for their C types, and gives a Tensor, Tensors or
 * pair of tensors in return, or nothing for a status: call(tl_softmax, x, -1, TL_DTYPE_AUTO). */
template <class Function, class... Arguments> auto call(Function function, const Arguments &...arguments);

/* The dtype of a C++ type. */
template <class T> constexpr tl_dtype dtype_of() {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "no dtype has this type");
    constexpr tl_dtype with_sign[] = {TL_INT8, TL_INT16, TL_INT32, TL_INT64};
    constexpr tl_dtype without[] = {TL_UINT8, TL_UINT16, TL_UINT32, TL_UINT64};
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? TL_FLOAT32 : TL_FLOAT64;
    return std::is_same_v<T, bool> ? TL_BOOL : (std::is_signed_v<T> ? with_sign : without)[__builtin_ctz(sizeof(T))];
}

/* Is copied, assigned and destroyed like any value. As in Python, copies share their elements; clone() parts them. */
class Tensor {
  public:
    /* No tensor: TL_NONE in C, and None in Python. */
    Tensor() = default;

    /* Takes a reference of its own. */
    explicit Tensor(tl_tensor *borrowed) : handle_(tl_retain(borrowed)) {
        if (!handle_) throw Error();
    }

    /* A number can stand wherever an operand can. */
    template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0> Tensor(T number);

    Tensor(const Tensor &other) : handle_(tl_retain(other.handle_)) {}
    Tensor(Tensor &&other) noexcept : handle_(std::exchange(other.handle_, TL_NONE)) {}
    Tensor &operator=(Tensor other) noexcept { return std::swap(handle_, other.handle_), *this; }
    ~Tensor() { tl_release(handle_); }

    tl_tensor *get() const { return handle_; }
    bool defined() const { return handle_ != TL_NONE; }
    int dim() const { return tl_ndim(handle_); }
    int64_t numel() const { return tl_numel(handle_); }
    Ints sizes() const { return Ints(tl_sizes(handle_).items, tl_sizes(handle_).items + dim()); }
    tl_dtype dtype() const { return tl_dtype_of(handle_); }
    tl_device device() const { return tl_device_of(handle_); }
    bool requires_grad() const { return defined() && tl_requires_grad(handle_); }

    double item() const;
    /* A copy of the elements in row-major order, from any device, converted to T. */
    template <class T> std::vector<T> values() const;
    /* The elements where they lie, on the tensor's device. It must be contiguous, and T must be its dtype. */
    template <class T> T *data() const;

    Tensor to(tl_device device, tl_dtype dtype = TL_DTYPE_AUTO) const;
    Tensor to(tl_dtype dtype) const { return to(device(), dtype); }
    Tensor clone() const;
    Tensor contiguous() const;
    Tensor detach() const;
    Tensor reshape(const Ints &size) const;
    Tensor t() const;
    Tensor operator[](int64_t index) const;
    Tensor sum(const Ints &dims = {}, bool keepdim = false) const;
    Tensor mean(const Ints &dims = {}, bool keepdim = false) const;
    Tensor grad() const;
    void backward() const;

  private:
    tl_tensor *handle_ = TL_NONE;
};

namespace detail {

struct Scope {
    tl_scope scope = tl_scope_begin(nullptr);
    ~Scope() { tl_scope_end(scope); }
};

struct Handles : std::vector<tl_tensor *> {
    explicit Handles(const Tensors &tensors) {
        for (const Tensor &t : tensors) push_back(t.get());
    }
    operator tl_tensors() const & { return {static_cast<int64_t>(size()), data()}; }
};

template <class T> const T &to_c(const T &value) { return value; }
inline tl_tensor *to_c(const Tensor &t) { return t.get(); }
inline Handles to_c(const Tensors &tensors) { return Handles(tensors); }
inline tl_ints to_c(const Ints &list) {
    static const int64_t nothing = 0; /* an empty list is not an absent one */
    return {static_cast<int>(list.size()), list.empty() ? &nothing : list.data()};
}

template <class T> T from_c(T value) {
    if constexpr (std::is_pointer_v<T>)
        if (!value) throw Error();
    return value;
}
inline void from_c(tl_status status) {
    if (status != TL_OK) throw Error(status);
}
inline Tensor from_c(tl_tensor *t) { return Tensor(t); }
inline std::pair<Tensor, Tensor> from_c(tl_pair pair) { return {Tensor(pair.first), Tensor(pair.second)}; }
inline Tensors from_c(tl_tensors list) {
    if (!list.items) throw Error();
    return Tensors(list.items, list.items + list.count);
}

} // namespace detail

template <class Function, class... Arguments> auto call(Function function, const Arguments &...arguments) {
    detail::Scope scope; /* owns what C returns, whether or not the caller has a scope open */
    return detail::from_c(function(detail::to_c(arguments)...));
}

template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int>> Tensor::Tensor(T number) {
    if constexpr (std::is_same_v<T, bool>)
        *this = call(tl_boolean, number);
    else if constexpr (std::is_integral_v<T>)
        *this = call(tl_integer, static_cast<int64_t>(number));
    else
        *this = call(tl_real, static_cast<double>(number));
}

inline double Tensor::item() const {
    double value = 0;
    call(tl_item, *this, &value);
    return value;
}

template <class T> std::vector<T> Tensor::values() const {
    std::vector<T> copy(static_cast<size_t>(numel()));
    call(tl_read, to(dtype_of<T>()), copy.data(), copy.size() * sizeof(T));
    return copy;
}

template <class T> T *Tensor::data() const {
    const tl_dtype wanted = dtype_of<std::remove_const_t<T>>();
    if (dtype() != wanted)
        throw Error(tl_fail(TL_ERR_DTYPE, "data: expected %s, got %s", tl_dtype_name(wanted), tl_dtype_name(dtype())));
    if (!tl_is_contiguous(handle_, TL_CONTIGUOUS_FORMAT))
        throw Error(tl_fail(TL_ERR_ARGUMENT, "data: the tensor is not contiguous; call contiguous() first"));
    void *first = nullptr;
    call(tl_data, *this, &first);
    return static_cast<T *>(first);
}

inline Tensor Tensor::to(tl_device device, tl_dtype dtype) const {
    return call(tl_to, *this, device, dtype, false, TL_PRESERVE_FORMAT);
}
inline Tensor Tensor::clone() const { return call(tl_clone, *this, TL_PRESERVE_FORMAT); }
inline Tensor Tensor::contiguous() const { return call(tl_contiguous, *this, TL_CONTIGUOUS_FORMAT); }
inline Tensor Tensor::detach() const { return call(tl_detach, *this); }
inline Tensor Tensor::reshape(const Ints &size) const { return call(tl_reshape, *this, size); }
inline Tensor Tensor::t() const { return call(tl_t, *this); }
inline Tensor Tensor::operator[](int64_t index) const { return call(tl_select, *this, 0, index); }
inline Tensor Tensor::sum(const Ints &dims, bool keepdim) const {
    return call(tl_sum, *this, dims, keepdim, TL_DTYPE_AUTO);
}
inline Tensor Tensor::mean(const Ints &dims, bool keepdim) const {
    return call(tl_mean, *this, dims, keepdim, TL_DTYPE_AUTO);
}
inline Tensor Tensor::grad() const { return call(tl_grad, *this); }
inline void Tensor::backward() const { call(tl_backward, *this); }

// clang-format off
#define TALLOW_NEW(name) \
    inline Tensor name(const Ints &size, tl_options options = {}) { return call(tl_##name, size, options); } \
    inline Tensor name##_like(const Tensor &x) { return call(tl_##name##_like, x, tl_options{}, TL_PRESERVE_FORMAT); }
#define TALLOW_UNARY(name, op) inline Tensor name(const Tensor &x) { return call(op, x); }
#define TALLOW_BINARY(name, op) inline Tensor name(const Tensor &a, const Tensor &b) { return call(op, a, b); }
#define TALLOW_UPDATE(name, op) inline Tensor &name(Tensor &a, const Tensor &b) { return call(op, a, b), a; }
TALLOW_NEW(empty)                  TALLOW_NEW(zeros)                  TALLOW_NEW(ones)
TALLOW_UNARY(operator-, tl_neg)    TALLOW_UNARY(abs, tl_abs)          TALLOW_UNARY(sqrt, tl_sqrt)
TALLOW_UNARY(exp, tl_exp)          TALLOW_UNARY(log, tl_log)          TALLOW_UNARY(tanh, tl_tanh)
TALLOW_UNARY(sigmoid, tl_sigmoid)  TALLOW_UNARY(relu, tl_relu)
TALLOW_BINARY(operator+, tl_add)   TALLOW_BINARY(operator-, tl_sub)   TALLOW_BINARY(operator*, tl_mul)
TALLOW_BINARY(operator/, tl_div)   TALLOW_BINARY(pow, tl_pow)         TALLOW_BINARY(matmul, tl_matmul)
TALLOW_BINARY(operator==, tl_eq)   TALLOW_BINARY(operator<, tl_lt)    TALLOW_BINARY(operator<=, tl_le)
TALLOW_BINARY(operator!=, tl_ne)   TALLOW_BINARY(operator>, tl_gt)    TALLOW_BINARY(operator>=, tl_ge)
TALLOW_UPDATE(operator+=, tl_add_) TALLOW_UPDATE(operator-=, tl_sub_)
TALLOW_UPDATE(operator*=, tl_mul_) TALLOW_UPDATE(operator/=, tl_div_)
#undef TALLOW_NEW
#undef TALLOW_UNARY
#undef TALLOW_BINARY
#undef TALLOW_UPDATE
    // clang-format on

    inline Tensor rand(const Ints &size, tl_options options = {}) {
    return call(tl_rand, size, nullptr, options);
}
inline Tensor randn(const Ints &size, tl_options options = {}) { return call(tl_randn, size, nullptr, options); }

/* A vector with a copy of the values. */
template <class T> Tensor tensor(const std::vector<T> &values, tl_device device = {}, bool requires_grad = false) {
    const Ints size{static_cast<int64_t>(values.size())};
    return call(tl_from_data, values.data(), size, tl_options{dtype_of<T>(), device, requires_grad, false});
}

/* While one lives, this thread records nothing. */
class NoGrad {
  public:
    NoGrad() = default;
    NoGrad(const NoGrad &) = delete;
    NoGrad &operator=(const NoGrad &) = delete;
    ~NoGrad() { tl_set_grad_enabled(was_on_); }

  private:
    bool was_on_ = tl_set_grad_enabled(false);
};

/* Gives a gradient for each input, or Tensor() for none. It should capture no tensor, but find them in `saved`. */
using Backward = std::function<Tensors(const Tensor &grad, const Tensors &saved)>;

namespace detail {

struct Rule {
    Backward backward;
    size_t inputs, saved;
};

inline tl_status run_rule(void *context, tl_node *node, tl_tensors grads, const bool *needs, tl_tensor **results) try {
    const Rule &rule = *static_cast<Rule *>(context);
    Tensors saved, made(rule.inputs);
    for (size_t i = 0; i < rule.saved; i++) saved.push_back(call(tl_saved, node, static_cast<int>(i)));
    if (grads.items[0] != TL_NONE) made = rule.backward(Tensor(grads.items[0]), saved);
    if (made.size() != rule.inputs)
        return tl_fail(TL_ERR_AUTOGRAD, "%s gave %zu gradients for %zu inputs", tl_node_name(node), made.size(),
                       rule.inputs);
    for (size_t i = 0; i < rule.inputs; i++) results[i] = needs[i] ? tl_retain(made[i].get()) : TL_NONE;
    return TL_OK;
} catch (const Error &error) {
    return tl_fail(error.status, "%s", error.what());
} catch (const std::exception &error) {
    return tl_fail(TL_ERR_AUTOGRAD, "%s: %s", tl_node_name(node), error.what());
} catch (...) {
    return tl_fail(TL_ERR_AUTOGRAD, "%s threw an exception", tl_node_name(node));
}

} // namespace detail

/* An op with a gradient of its own. `forward(saved)` runs unrecorded, adds to `saved` what `backward` will need, and
 * returns the result. It must not write its inputs. */
template <class Forward> Tensor custom(const char *name, const Tensors &inputs, Forward forward, Backward backward) {
    Tensors saved;
    const Tensor result = (NoGrad(), forward(saved));
    const detail::Handles in(inputs), out({result}), kept(saved);
    auto *rule = new detail::Rule{std::move(backward), inputs.size(), saved.size()};
    auto free_rule = [](void *context) { delete static_cast<detail::Rule *>(context); };
    const tl_function function{name, detail::run_rule, rule, free_rule, in, out, {}, kept};
    return call(tl_record_function, &function)[0];
}

} // namespace tallow

#endif
