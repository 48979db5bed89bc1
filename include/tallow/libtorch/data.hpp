/* Tensors from the program's own numbers and memory. */
#ifndef TALLOW_LIBTORCH_DATA_HPP
#define TALLOW_LIBTORCH_DATA_HPP

#include "tallow/libtorch/ops.hpp"

namespace tallow::aten {

using Deleter = std::function<void(void *)>;

inline at::Tensor over_memory(void *data, IntArrayRef sizes, tl_ints strides, const Deleter &deleter,
                              const TensorOptions &options) {
    using Owner = std::pair<Deleter, void *>;
    const auto let_go = [](void *context) {
        const std::unique_ptr<Owner> owner(static_cast<Owner *>(context));
        if (owner->first) owner->first(owner->second);
    };
    Op op("from_blob");
    const tl_device where = to_c(options.device());
    const at::Tensor t = op.give(
        tl_from_memory(data, ints_of(sizes), strides, op(options.dtype()), where, let_go, new Owner(deleter, data)));
    return options.requires_grad() ? t.requires_grad_() : t;
}

/* A number, a list of numbers, or braces within braces. */
class Numbers {
  public:
    template <class T, IfNumber<T> = 0> Numbers(T number) : values_{Scalar(number)} {}
    template <class T>
    Numbers(const std::vector<T> &numbers)
        : sizes_{static_cast<int64_t>(numbers.size())}, values_(numbers.begin(), numbers.end()),
          type_(Scalar(T()).type()) {}
    template <class T> Numbers(ArrayRef<T> numbers) : Numbers(numbers.vec()) {}
    Numbers(std::initializer_list<Numbers> rows)
        : sizes_{static_cast<int64_t>(rows.size())}, type_(rows.size() ? kBool : kDouble) {
        for (const Numbers &row : rows) {
            TORCH_CHECK(row.sizes_ == rows.begin()->sizes_, "tensor: the rows differ in length")
            values_.insert(values_.end(), row.values_.begin(), row.values_.end());
            type_ = promoteTypes(type_, row.type_);
        }
        if (rows.size()) sizes_.insert(sizes_.end(), rows.begin()->sizes_.begin(), rows.begin()->sizes_.end());
    }
    Numbers() : Numbers(std::initializer_list<Numbers>{}) {}

    at::Tensor make(const TensorOptions &options) const {
        const ScalarType real = get_default_dtype_as_scalartype();
        const ScalarType usual = type_ == kDouble          ? real
                                 : type_ == kComplexDouble ? promoteTypes(real, kComplexFloat)
                                                           : type_;
        const at::Tensor exact = type_ == kDouble          ? as<double>()
                                 : type_ == kComplexDouble ? as<c10::complex<double>>()
                                                           : as<int64_t>();
        at::Tensor t = exact.to(options.device(), options.has_dtype() ? options.dtype() : usual);
        return (options.pinned_memory() ? t.pin_memory() : t).requires_grad_(options.requires_grad());
    }

  private:
    template <class T> at::Tensor as() const {
        std::vector<T> all(values_.size() + 1);
        for (size_t i = 0; i < values_.size(); i++) all[i] = values_[i].to<T>();
        Op op("tensor");
        return op.give(tl_from_data(all.data(), ints_of(sizes_), to_c(c10::dtype<T>().device(kCPU))));
    }

    std::vector<int64_t> sizes_;
    std::vector<Scalar> values_;
    ScalarType type_ = values_[0].type();
};

} // namespace tallow::aten

namespace at {

inline Tensor from_blob(void *data, IntArrayRef sizes, const TensorOptions &options = {}) {
    return tallow::aten::over_memory(data, sizes, {}, nullptr, options);
}
inline Tensor from_blob(void *data, IntArrayRef sizes, IntArrayRef strides, const TensorOptions &options = {}) {
    return tallow::aten::over_memory(data, sizes, tallow::aten::ints_of(strides), nullptr, options);
}
template <class Deleter, std::enable_if_t<std::is_invocable_v<Deleter, void *>, int> = 0>
Tensor from_blob(void *data, IntArrayRef sizes, Deleter deleter, const TensorOptions &options = {}) {
    return tallow::aten::over_memory(data, sizes, {}, deleter, options);
}
template <class Deleter, std::enable_if_t<std::is_invocable_v<Deleter, void *>, int> = 0>
Tensor from_blob(void *data, IntArrayRef sizes, IntArrayRef strides, Deleter deleter,
                 const TensorOptions &options = {}) {
    return tallow::aten::over_memory(data, sizes, tallow::aten::ints_of(strides), deleter, options);
}

/* at::tensor makes a vector of the numbers' own type, where torch::tensor chooses as Python does. */
template <class T> Tensor tensor(ArrayRef<T> numbers, const TensorOptions &options = {}) {
    return tallow::aten::Numbers(numbers).make(options.has_dtype() ? options : options.dtype<T>());
}
template <class T> Tensor tensor(const std::vector<T> &numbers, const TensorOptions &options = {}) {
    return tensor(ArrayRef<T>(numbers), options);
}
template <class T> Tensor tensor(std::initializer_list<T> numbers, const TensorOptions &options = {}) {
    return tensor(ArrayRef<T>(numbers), options);
}
template <class T, tallow::aten::IfNumber<T> = 0> Tensor tensor(T number, const TensorOptions &options = {}) {
    return tensor(ArrayRef<T>(number), options);
}

} // namespace at

namespace torch {
inline Tensor tensor(const tallow::aten::Numbers &numbers, const TensorOptions &options = {}) {
    return numbers.make(options);
}
} // namespace torch

#endif
