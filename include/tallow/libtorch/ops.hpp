/* The ops: those of the table, the operators, and the few that C++ spells in a way of its own. */
#ifndef TALLOW_LIBTORCH_OPS_HPP
#define TALLOW_LIBTORCH_OPS_HPP

#include "tallow/libtorch/op.hpp"
#include "tallow/libtorch/table_ops.inc"

namespace at {

namespace Reduction {
enum Reduction { None = TL_REDUCTION_NONE, Mean = TL_REDUCTION_MEAN, Sum = TL_REDUCTION_SUM };
}

inline Scalar Tensor::item() const {
    if (is_complex()) return c10::complex<double>(real(*this).item<double>(), imag(*this).item<double>());
    double number = 0;
    int64_t integer = 0;
    tallow::aten::Op op("item");
    op.give(isFloatingType(scalar_type()) ? tl_item(get(), &number) : tl_item_integer(get(), &integer));
    return isFloatingType(scalar_type()) ? Scalar(number)
           : scalar_type() == kBool      ? Scalar(integer != 0)
                                         : Scalar(integer);
}

inline Tensor Tensor::to(TensorOptions options, bool /* non_blocking: a hint */, bool copy,
                         optional<MemoryFormat> format) const {
    const tl_options wanted = tallow::aten::to_c(options);
    TORCH_CHECK(!wanted.requires_grad && !wanted.pin_memory, "to() cannot set requires_grad or pin memory")
    tallow::aten::Op op("to");
    Tensor result =
        op.give(tl_to(get(), wanted.device, wanted.dtype, copy, op(format ? format : options.memory_format_opt())));
    return is_same(result) ? *this : result;
}

inline Tensor Tensor::contiguous(MemoryFormat format) const {
    if (is_contiguous(format)) return *this;
    tallow::aten::Op op("contiguous");
    return op.give(tl_contiguous(get(), tallow::aten::to_c(format)));
}

inline bool Tensor::is_non_overlapping_and_dense() const {
    std::vector<std::pair<int64_t, int64_t>> dims;
    for (int64_t i = 0; i < dim(); i++)
        if (size(i) > 1) dims.emplace_back(stride(i), size(i));
    std::sort(dims.begin(), dims.end());
    int64_t expected = 1;
    for (const auto &one : dims)
        if (one.first != std::exchange(expected, expected * one.second)) return numel() == 0;
    return true;
}

inline MemoryFormat Tensor::suggest_memory_format() const {
    const MemoryFormat last = dim() == 5 ? MemoryFormat::ChannelsLast3d : MemoryFormat::ChannelsLast;
    return !is_contiguous() && is_contiguous(last) ? last : MemoryFormat::Contiguous;
}

inline void Tensor::backward(const Tensor &gradient, optional<bool> retain_graph, bool create_graph) const {
    tl_tensor *output = get(), *seed = gradient.handle();
    tallow::aten::check(
        tl_backward_from({1, &output}, {1, &seed}, {}, {retain_graph.value_or(create_graph), create_graph}));
}

#define TALLOW_OPERATOR(op, name)                                                      \
    inline Tensor operator op(const Tensor &a, const Tensor &b) { return name(a, b); } \
    inline Tensor operator op(const Tensor &a, const Scalar &b) { return name(a, b); }
#define TALLOW_ARITHMETIC(op, name)                                                          \
    TALLOW_OPERATOR(op, name)                                                                \
    inline Tensor operator op(const Scalar &a, const Tensor &b) { return name(a, b); }       \
    inline Tensor &operator op##=(const Tensor &a, const Tensor &b) { return a.name##_(b); } \
    inline Tensor &operator op##=(const Tensor &a, const Scalar &b) { return a.name##_(b); }
#define TALLOW_COMPARISON(op, name, mirrored) \
    TALLOW_OPERATOR(op, name)                 \
    inline Tensor operator op(const Scalar &a, const Tensor &b) { return mirrored(b, a); }
TALLOW_ARITHMETIC(+, add)
TALLOW_ARITHMETIC(-, sub)
TALLOW_ARITHMETIC(*, mul)
TALLOW_ARITHMETIC(/, div)
TALLOW_ARITHMETIC(%, remainder)
TALLOW_ARITHMETIC(&, bitwise_and)
TALLOW_ARITHMETIC(|, bitwise_or)
TALLOW_ARITHMETIC(^, bitwise_xor)
TALLOW_COMPARISON(==, eq, eq)
TALLOW_COMPARISON(!=, ne, ne)
TALLOW_COMPARISON(<, lt, gt)
TALLOW_COMPARISON(<=, le, ge)
TALLOW_COMPARISON(>, gt, lt)
TALLOW_COMPARISON(>=, ge, le)
#undef TALLOW_OPERATOR
#undef TALLOW_ARITHMETIC
#undef TALLOW_COMPARISON
inline Tensor operator-(const Tensor &a) { return neg(a); }
inline Tensor operator~(const Tensor &a) { return bitwise_not(a); }

inline int64_t numel(const Tensor &t) { return t.numel(); }
inline int64_t size(const Tensor &t, int64_t dim) { return t.size(dim); }
inline int64_t stride(const Tensor &t, int64_t dim) { return t.stride(dim); }
inline optional<Device> device_of(const Tensor &t) { return t.defined() ? make_optional(t.device()) : nullopt; }
inline optional<Device> device_of(const optional<Tensor> &t) { return t ? device_of(*t) : nullopt; }

inline std::vector<Tensor> meshgrid(TensorList axes, string_view indexing = "ij") {
    TORCH_CHECK(indexing == "ij" || indexing == "xy", "meshgrid: indexing must be ij or xy, not ", indexing)
    const auto place = [&](size_t i) { return indexing == "xy" && axes.size() > 1 && i < 2 ? 1 - i : i; };
    std::vector<int64_t> whole(axes.size());
    for (size_t i = 0; i < axes.size(); i++) whole[place(i)] = axes[i].numel();
    std::vector<Tensor> grids;
    for (size_t i = 0; i < axes.size(); i++) {
        std::vector<int64_t> one(axes.size(), 1);
        one[place(i)] = -1;
        grids.push_back(axes[i].reshape(one).expand(whole));
    }
    return grids;
}

/* The rows of each matrix, and then the type and the shape. */
inline std::ostream &operator<<(std::ostream &out, const Tensor &t) {
    if (!t.defined()) return out << "[ Tensor (undefined) ]";
    const Tensor values = t.is_meta() ? empty({0}, kDouble) : t.detach().to(kCPU, kDouble).reshape({-1}).contiguous();
    const int64_t columns = t.dim() < 2 ? 1 : t.size(-1), matrix = t.dim() < 3 ? 0 : t.size(-2) * columns;
    std::vector<std::string> texts;
    size_t width = 0;
    for (int64_t i = 0; i < values.numel(); i++) {
        texts.push_back(str(values.data_ptr<double>()[i]));
        width = std::max(width, texts.back().size());
    }
    for (int64_t done = 1; done <= values.numel(); done++) {
        const std::string &text = texts[static_cast<size_t>(done - 1)];
        out << std::string(width + 1 - text.size(), ' ') << text << (done % columns ? "" : "\n");
        out << (matrix && done % matrix == 0 && done < values.numel() ? "\n" : "");
    }
    out << "[ " << t.toString() << "{";
    for (int64_t i = 0; i < t.dim(); i++) out << (i ? "," : "") << t.size(i);
    return out << "} ]";
}

} // namespace at

#endif
