/* at::Tensor. Most of its methods are generated from the table of ops, and ops.hpp has the bodies. */
#ifndef TALLOW_LIBTORCH_TENSOR_HPP
#define TALLOW_LIBTORCH_TENSOR_HPP

#include "tallow/libtorch/accessors.hpp"
#include "tallow/libtorch/arguments.hpp"
#include "tallow/libtorch/lease.hpp"

namespace torch::autograd {

/* What grad_fn points to. */
class Node {
  public:
    explicit Node(tl_node *borrowed) : node_(tl_node_retain(borrowed), tl_node_release) {}
    std::string name() const { return tl_node_name(node_.get()); }

  private:
    std::shared_ptr<tl_node> node_;
};

} // namespace torch::autograd

namespace at {

namespace indexing {
class TensorIndex;
}

/* What the older Tensor::type gives. */
struct DeprecatedTypeProperties {
    ScalarType scalarType() const { return given.dtype().toScalarType(); }
    DeviceType device_type() const { return given.device().type(); }
    bool is_cuda() const { return given.device().is_cuda(); }
    TensorOptions options() const { return given; }
    operator TensorOptions() const { return given; }
    std::string toString() const { return str(DeviceTypeName(device_type()), scalarType(), "Type"); }
    bool operator==(const DeprecatedTypeProperties &other) const { return toString() == other.toString(); }
    bool operator!=(const DeprecatedTypeProperties &other) const { return !(*this == other); }
    friend std::ostream &operator<<(std::ostream &out, const DeprecatedTypeProperties &type) {
        return out << type.toString();
    }

    TensorOptions given;
};

class Tensor {
  public:
    Tensor() : held_(nullptr) {}
    /* To and from the C API. from_handle takes a reference of its own. */
    C10_NOINLINE static Tensor from_handle(tl_tensor *borrowed) {
        Tensor t;
        if (tallow::aten::need(borrowed) != TL_NONE) t.held_ = new tallow::aten::Held(borrowed);
        return t;
    }
    tl_tensor *handle() const { return held_ ? held_->handle : TL_NONE; }

    Tensor(const Tensor &other) : held_(other.held_) {
        if (held_) held_->copies++;
    }
    Tensor(Tensor &&other) noexcept : held_(std::exchange(other.held_, nullptr)) {}
    ~Tensor() {
        if (held_) held_->let_go();
    }

    /* A variable comes to name the other tensor, but a temporary, such as t[0], is written. */
    Tensor &operator=(Tensor other) &noexcept { return std::swap(held_, other.held_), *this; }
    Tensor &operator=(const Tensor &other) && { return copy_(other); }
    Tensor &operator=(const Scalar &value) && { return fill_(value); }

    bool defined() const { return held_ != nullptr; }
    void reset() { *this = Tensor(); }
    bool is_same(const Tensor &other) const { return handle() == other.handle(); }
    bool is_alias_of(const Tensor &other) const { return tl_storage_id(get()) == tl_storage_id(other.get()); }

    int64_t dim() const { return static_cast<int64_t>(sizes().size()); }
    int64_t ndimension() const { return dim(); }
    int64_t numel() const { return held_ ? tl_numel(held_->handle) : 0; }
    IntArrayRef sizes() const { return held_ ? list(tl_sizes(held_->handle)) : list({1, &NO_ELEMENTS}); }
    IntArrayRef strides() const { return list(tl_strides(get())); }
    int64_t size(int64_t dim) const { return entry(sizes(), dim); }
    int64_t stride(int64_t dim) const { return entry(strides(), dim); }
    int64_t storage_offset() const { return tl_storage_offset(get()); }
    int64_t element_size() const { return static_cast<int64_t>(itemsize()); }
    size_t itemsize() const { return elementSize(scalar_type()); }
    size_t nbytes() const { return static_cast<size_t>(numel()) * itemsize(); }
    bool is_contiguous(MemoryFormat format = MemoryFormat::Contiguous) const {
        return !held_ || tl_is_contiguous(held_->handle, tallow::aten::to_c(format));
    }
    bool is_non_overlapping_and_dense() const;
    MemoryFormat suggest_memory_format() const;

    ScalarType scalar_type() const { return tallow::aten::from_c(held_ ? tl_dtype_of(held_->handle) : TL_DTYPE_AUTO); }
    TypeMeta dtype() const { return scalar_type(); }
    Device device() const { return tallow::aten::from_c(tl_device_of(get())); }
    int64_t get_device() const { return device().index(); }
    bool is_cpu() const { return held_ && device().is_cpu(); }
    bool is_cuda() const { return held_ && device().is_cuda(); }
    bool is_meta() const { return held_ && device().is_meta(); }
    bool is_sparse() const { return held_ && tl_layout_of(held_->handle) != TL_STRIDED; }
    Layout layout() const { return is_sparse() ? kSparse : kStrided; }
    TensorOptions options() const { return TensorOptions(device()).dtype(dtype()); }
    DeprecatedTypeProperties type() const { return {options()}; }
    std::string toString() const { return held_ ? type().toString() : "UndefinedType"; }

    /* lease.hpp says for how long an address shows finished values. */
    void *data_ptr() const { return get(), held_->address(); }
    void *mutable_data_ptr() const { return data_ptr(); }
    const void *const_data_ptr() const { return data_ptr(); }
    template <class T> T *data_ptr() const {
        return static_cast<T *>(address_as(CppTypeToScalarType<std::remove_const_t<T>>::value));
    }
    template <class T> T *mutable_data_ptr() const { return data_ptr<T>(); }
    template <class T> const T *const_data_ptr() const { return data_ptr<T>(); }
    template <class T> T *data() const { return data_ptr<T>(); }

    /* An accessor borrows the sizes and strides, so it cannot be had of a temporary. */
    template <class T, size_t N> TensorAccessor<T, N> accessor() const & {
        check_accessor(N, INT64_MAX);
        return {data_ptr<T>(), sizes().data(), strides().data()};
    }
    template <class T, size_t N> TensorAccessor<T, N> accessor() && = delete;
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
    GenericPackedTensorAccessor<T, N, Traits, Index> generic_packed_accessor() const {
        check_accessor(N, std::numeric_limits<Index>::max());
        return {data_ptr<T>(), sizes().data(), strides().data()};
    }
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
    GenericPackedTensorAccessor<T, N, Traits, Index> packed_accessor() const {
        return generic_packed_accessor<T, N, Traits, Index>();
    }
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
    PackedTensorAccessor32<T, N, Traits> packed_accessor32() const {
        return generic_packed_accessor<T, N, Traits, int32_t>();
    }
    template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
    PackedTensorAccessor64<T, N, Traits> packed_accessor64() const {
        return generic_packed_accessor<T, N, Traits, int64_t>();
    }

    Scalar item() const;
    template <class T> T item() const { return item().to<T>(); }

    Tensor to(TensorOptions options = {}, bool non_blocking = false, bool copy = false,
              optional<MemoryFormat> format = nullopt) const;
    Tensor to(Device where, TypeMeta type, bool non_blocking = false, bool copy = false,
              optional<MemoryFormat> format = nullopt) const {
        return to(TensorOptions(where).dtype(type), non_blocking, copy, format);
    }
    Tensor to(const Tensor &other, bool non_blocking = false, bool copy = false,
              optional<MemoryFormat> format = nullopt) const {
        return to(other.options(), non_blocking, copy, format);
    }
    Tensor toType(TensorOptions type) const { return to(type); }
    Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;

    Tensor operator[](int64_t index) const { return select(0, index); }
    Tensor operator[](const Tensor &index) const {
        TORCH_CHECK_INDEX(index.dim() == 0, "only a tensor with no dimensions can stand in []; use index()")
        return select(0, index.item().toLong());
    }
    Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
    Tensor index(std::initializer_list<indexing::TensorIndex> indices) const;
    Tensor &index_put_(ArrayRef<indexing::TensorIndex> indices, tallow::aten::Operand values,
                       bool accumulate = false) const;
    Tensor &index_put_(std::initializer_list<indexing::TensorIndex> indices, tallow::aten::Operand values,
                       bool accumulate = false) const;

    bool requires_grad() const { return held_ && tl_requires_grad(held_->handle); }
    const Tensor &set_requires_grad(bool on) const { return requires_grad_(on); }
    bool is_leaf() const { return tl_is_leaf(get()); }
    int64_t _version() const { return tl_write_count(get()); }
    std::shared_ptr<torch::autograd::Node> grad_fn() const {
        tl_node *node = tl_grad_fn(get());
        return node ? std::make_shared<torch::autograd::Node>(node) : nullptr;
    }
    void backward(const Tensor &gradient = {}, optional<bool> retain_graph = nullopt, bool create_graph = false) const;

#include "tallow/libtorch/table_methods.inc"

    /* The handle of a tensor that must be defined. */
    tl_tensor *get() const {
        TORCH_CHECK(held_, "this tensor is undefined")
        return held_->handle;
    }

  private:
    static constexpr int64_t NO_ELEMENTS = 0;
    static IntArrayRef list(tl_ints values) { return IntArrayRef(values.items, static_cast<size_t>(values.count)); }

    static int64_t entry(IntArrayRef values, int64_t dim) {
        if (static_cast<size_t>(dim) < values.size()) return values[static_cast<size_t>(dim)];
        TORCH_CHECK_INDEX(!values.empty(), "Dimension specified as ", dim, " but tensor has no dimensions")
        return values[static_cast<size_t>(maybe_wrap_dim(dim, static_cast<int64_t>(values.size())))];
    }

    void *address_as(ScalarType wanted) const {
        TORCH_CHECK(scalar_type() == wanted, "expected scalar type ", wanted, " but found ", scalar_type())
        return data_ptr();
    }

    void check_accessor(size_t dims, uint64_t limit) const {
        TORCH_CHECK(sizes().size() == dims, "TensorAccessor expected ", dims, " dims but tensor has ", dim())
        int64_t last = 0;
        for (size_t i = 0; i < dims; i++) last += (sizes()[i] - 1) * strides()[i];
        TORCH_CHECK(static_cast<uint64_t>(std::max(last, numel())) <= limit, "a tensor of shape ", sizes(),
                    " is too large for this accessor's index; use packed_accessor64")
    }

    tallow::aten::Held *held_;
};

using TensorBase = Tensor;

} // namespace at

namespace tallow::aten {
inline MaybeTensor::MaybeTensor(const at::Tensor &t) : handle(t.handle()) {}
} // namespace tallow::aten

#endif
