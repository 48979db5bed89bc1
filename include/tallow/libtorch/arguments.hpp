/* The types of the ops' parameters. Each takes what libtorch's overloads take, and lasts only for the call. */
#ifndef TALLOW_LIBTORCH_ARGUMENTS_HPP
#define TALLOW_LIBTORCH_ARGUMENTS_HPP

#include <memory>

#include "tallow/libtorch/types.hpp"

namespace at {

class Tensor;
using TensorList = ArrayRef<Tensor>;

class Generator {
  public:
    Generator() = default;
    /* The owner keeps the handle alive. */
    explicit Generator(std::shared_ptr<tl_generator> handle) : handle_(std::move(handle)) {}
    tl_generator *handle() const { return handle_.get(); }
    bool defined() const { return handle_ != nullptr; }
    void set_current_seed(uint64_t seed) { tallow::aten::check(tl_generator_seed(handle(), seed)); }
    uint64_t current_seed() const { return tl_generator_initial_seed(tallow::aten::need(handle())); }

  private:
    std::shared_ptr<tl_generator> handle_;
};

} // namespace at

namespace tallow::aten {

class Op;

struct MaybeTensor {
    MaybeTensor(nullopt_t = nullopt) {}
    MaybeTensor(const at::Tensor &t);
    template <class T, std::enable_if_t<std::is_same_v<T, at::Tensor>, int> = 0>
    MaybeTensor(const optional<T> &t) : handle(t ? t->handle() : TL_NONE) {}
    tl_tensor *handle = TL_NONE;
};

struct Number {
    Number(nullopt_t = nullopt) {}
    template <class T, IfNumber<T> = 0> Number(T given) : value(given) {}
    Number(const Scalar &given) : value(given) {}
    template <class T, std::enable_if_t<std::is_convertible_v<T, Scalar>, int> = 0>
    Number(const optional<T> &given) : value(given) {}
    optional<Scalar> value;
};

struct Operand {
    template <class T, std::enable_if_t<std::is_convertible_v<T, Number>, int> = 0>
    Operand(const T &given) : number(given) {}
    Operand(const at::Tensor &t) : tensor(t) {}
    template <class T, std::enable_if_t<std::is_same_v<T, at::Tensor>, int> = 0>
    Operand(const optional<T> &t) : tensor(t) {}
    Operand() = default;
    Number number;
    MaybeTensor tensor;
};

struct Real {
    Real() = default;
    template <class T, std::enable_if_t<std::is_convertible_v<T, Number>, int> = 0> Real(const T &given) {
        if (const Number number = given; number.value) value = number.value->toDouble();
    }
    double value = NAN;
};

struct Text {
    Text() = default;
    Text(nullopt_t) {}
    template <class T, std::enable_if_t<std::is_convertible_v<T, string_view>, int> = 0>
    Text(const T &given) : value(string_view(given)) {}
    template <class T, std::enable_if_t<std::is_convertible_v<T, string_view>, int> = 0>
    Text(const optional<T> &given) : value(given) {}
    optional<std::string> value;
};

} // namespace tallow::aten

#endif
