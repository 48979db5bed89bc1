/* Python's t[0, 1:, None, ...] as t.index({0, Slice(1), None, Ellipsis}). */
#ifndef TALLOW_LIBTORCH_INDEXING_HPP
#define TALLOW_LIBTORCH_INDEXING_HPP

#include "tallow/libtorch/ops.hpp"

namespace at::indexing {

constexpr nullopt_t None = nullopt;
constexpr struct EllipsisIndexType {
} Ellipsis;

struct Slice {
    Slice(optional<int64_t> from = None, optional<int64_t> to = None, optional<int64_t> by = None)
        : start(from), stop(to), step(by) {}
    optional<int64_t> start, stop, step;
};

class TensorIndex {
  public:
    TensorIndex(nullopt_t) : kind_(NEW_DIM) {}
    TensorIndex(EllipsisIndexType) : kind_(ELLIPSIS) {}
    template <size_t N> TensorIndex(const char (&text)[N]) : kind_(ELLIPSIS) {
        TORCH_CHECK_VALUE(string_view(text) == "...", "the only text that is an index is \"...\", not \"", text, "\"")
    }
    template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
    TensorIndex(T number) : kind_(std::is_same_v<T, bool> ? BOOLEAN : INTEGER), number_(static_cast<int64_t>(number)) {}
    TensorIndex(Slice slice) : kind_(SLICE), slice_(slice) {}
    TensorIndex(Tensor t) : kind_(TENSOR), tensor_(std::move(t)) {
        if (tensor_.dim() == 0 && isIntegralType(tensor_.scalar_type(), true))
            kind_ = is_mask() ? BOOLEAN : INTEGER, number_ = tensor_.item<int64_t>();
    }

    /* Gives the view that the plain indices pick, and leaves in `picks` a tensor or none for each dimension of it. */
    static Tensor narrow(Tensor t, ArrayRef<TensorIndex> indices, std::vector<Tensor> &picks) {
        int64_t spare = t.dim(), dim = 0;
        for (const TensorIndex &index : indices) spare -= index.dims_taken();
        TORCH_CHECK_INDEX(spare >= 0, "too many indices for tensor of dimension ", t.dim())
        for (const TensorIndex &index : indices) {
            const Slice &slice = index.slice_;
            if (index.kind_ == INTEGER) t = t.select(dim, index.number_);
            if (index.kind_ == SLICE) t = t.slice(dim, slice.start, slice.stop, slice.step.value_or(1));
            if (index.kind_ == NEW_DIM || index.kind_ == BOOLEAN) t = t.unsqueeze(dim);
            const int64_t kept = index.kind_ == ELLIPSIS ? std::exchange(spare, 0) : index.kind_ != INTEGER;
            picks.resize(picks.size() + static_cast<size_t>(kept));
            if (index.kind_ == BOOLEAN) picks.back() = zeros({index.number_ != 0}, t.options().dtype(kLong));
            if (index.kind_ == TENSOR) picks.back() = index.tensor_;
            dim += index.kind_ == TENSOR ? index.dims_taken() : kept;
        }
        while (!picks.empty() && !picks.back().defined()) picks.pop_back();
        return t;
    }

  private:
    enum Kind { NEW_DIM, ELLIPSIS, BOOLEAN, INTEGER, SLICE, TENSOR };

    bool is_mask() const { return tensor_.scalar_type() == kBool || tensor_.scalar_type() == kByte; }
    int64_t dims_taken() const { return kind_ == TENSOR && is_mask() ? tensor_.dim() : kind_ >= INTEGER; }

    Kind kind_;
    int64_t number_ = 0;
    Slice slice_;
    Tensor tensor_;
};

} // namespace at::indexing

namespace at {

inline Tensor Tensor::index(ArrayRef<indexing::TensorIndex> indices) const {
    std::vector<Tensor> picks;
    const Tensor part = indexing::TensorIndex::narrow(*this, indices, picks);
    if (picks.empty()) return is_same(part) ? view(sizes()) : part;
    tallow::aten::Op op("index");
    return op.give(tl_index(part.get(), tallow::aten::Handles(picks)));
}

inline Tensor &Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices, tallow::aten::Operand values,
                                  bool accumulate) const {
    std::vector<Tensor> picks;
    const Tensor part = indexing::TensorIndex::narrow(*this, indices, picks);
    tallow::aten::Op op("index_put_");
    tl_tensor *source = op.required(op(values));
    if (!picks.empty())
        return op.give_back(*this, tl_index_put_(part.get(), tallow::aten::Handles(picks), source, accumulate));
    while (tl_ndim(source) > part.dim() && tl_sizes(source).items[0] == 1) source = tl_select(source, 0, 0);
    return op.give_back(*this, (accumulate ? tl_add_ : tl_copy_)(part.get(), source));
}

inline Tensor Tensor::index(std::initializer_list<indexing::TensorIndex> indices) const {
    return index(ArrayRef<indexing::TensorIndex>(indices));
}
inline Tensor &Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices, tallow::aten::Operand values,
                                  bool accumulate) const {
    return index_put_(ArrayRef<indexing::TensorIndex>(indices), values, accumulate);
}
inline Tensor index(const Tensor &t, ArrayRef<indexing::TensorIndex> indices) { return t.index(indices); }
inline Tensor index_put(const Tensor &t, ArrayRef<indexing::TensorIndex> indices, const Tensor &values,
                        bool accumulate = false) {
    return t.clone().index_put_(indices, values, accumulate);
}

} // namespace at

#endif
