/* One call of an op. It is a scope of the C API, and turns arguments into C's types and results into libtorch's. */
#ifndef TALLOW_LIBTORCH_OP_HPP
#define TALLOW_LIBTORCH_OP_HPP

#include "tallow/libtorch/tensor.hpp"

namespace tallow::aten {

struct Handles : std::vector<tl_tensor *> {
    Handles() = default;
    explicit Handles(TensorList tensors) {
        for (const at::Tensor &t : tensors) push_back(t.handle());
    }
    operator tl_tensors() const & { return {static_cast<int64_t>(size()), empty() ? &nothing : data()}; }

    tl_tensor *nothing = nullptr; /* an empty list is not an absent one */
};

inline std::vector<at::Tensor> from_c(tl_tensors list) {
    std::vector<at::Tensor> tensors;
    for (tl_tensor *const *t = need(list.items); t < list.items + list.count; t++)
        tensors.push_back(at::Tensor::from_handle(*t));
    return tensors;
}

inline tl_ints ints_of(IntArrayRef list) {
    static const int64_t nothing = 0;
    return {static_cast<int>(list.size()), list.empty() ? &nothing : list.data()};
}

class Op {
  public:
    explicit Op(const char *name) : scope_((Call::join_streams(), tl_scope_begin(name))) {}
    Op(const Op &) = delete;
    Op &operator=(const Op &) = delete;
    ~Op() {
        if (is_open_) tl_scope_end(scope_);
    }

    /* For an op that is done in place: its formula reads what the tensor held before. */
    void will_write(const at::Tensor &t) { written_ = t.get(), before_ = tl_before_update(written_); }

    tl_tensor *operator()(const at::Tensor &t) { return read(t.get()); }
    tl_tensor *operator()(MaybeTensor t) { return read(t.handle); }
    tl_tensor *operator()(const Operand &x) { return x.number.value ? (*this)(x.number) : (*this)(x.tensor); }
    C10_NOINLINE tl_tensor *operator()(const Number &x) {
        if (!x.value) return TL_NONE;
        if (x.value->isComplex())
            return tl_complex_number(x.value->toComplexDouble().real(), x.value->toComplexDouble().imag());
        if (x.value->isFloatingPoint()) return tl_real(x.value->toDouble());
        return x.value->isBoolean() ? tl_boolean(x.value->toBool()) : tl_integer(x.value->toLong());
    }
    tl_tensor *operator()(const Scalar &x) { return (*this)(Number(x)); }
    Handles operator()(TensorList tensors) {
        for (const at::Tensor &t : tensors) t.get();
        return Handles(tensors);
    }
    int64_t operator()(optional<int64_t> number) { return number.value_or(TL_ABSENT); }
    tl_ints operator()(IntArrayRef list) { return ints_of(list); }
    tl_ints operator()(OptionalIntArrayRef list) { return list ? ints_of(*list) : tl_ints{}; }
    const char *operator()(const Text &text) { return text.value ? text.value->c_str() : nullptr; }
    tl_dtype operator()(optional<TypeMeta> type) { return type ? to_c(type->toScalarType()) : TL_DTYPE_AUTO; }
    tl_device operator()(optional<Device> where) { return where ? to_c(*where) : tl_device{}; }
    tl_memory_format operator()(optional<MemoryFormat> format) { return to_c(format.value_or(MemoryFormat::Preserve)); }
    tl_generator *operator()(const optional<Generator> &generator) { return generator ? generator->handle() : nullptr; }

    static tl_tensor *required(tl_tensor *t) {
        TORCH_CHECK(t != TL_NONE, "an op was given an undefined tensor, or no number, where it needs one")
        return t;
    }

    /* The options of an op that has no memory format. */
    static tl_options plain(const TensorOptions &options) {
        TORCH_CHECK_NOT_IMPLEMENTED(options.memory_format_opt().value_or(MemoryFormat::Contiguous) ==
                                        MemoryFormat::Contiguous,
                                    "this op takes no memory format")
        return to_c(options);
    }

    /* A result for out=, where it must have that dtype already. */
    static tl_tensor *like(const at::Tensor &out, tl_tensor *result) {
        TORCH_CHECK(tl_dtype_of(need(result)) == tl_dtype_of(out.get()), "out has dtype ", out.dtype(),
                    ", but must have the result's")
        return result;
    }

    /* Each of these ends the call. */
    C10_NOINLINE at::Tensor give(tl_tensor *result) { return finish(at::Tensor::from_handle(result)); }
    std::vector<at::Tensor> give(tl_tensors results) { return finish(from_c(results)); }
    std::tuple<at::Tensor, at::Tensor> give(tl_pair pair) {
        return finish(std::make_tuple(at::Tensor::from_handle(pair.first), at::Tensor::from_handle(pair.second)));
    }
    void give(tl_status status) { check(status), finish(0); }
    bool give(bool answer) { return finish(answer); }
    int64_t give(int64_t number) { return finish(number); }
    at::Tensor &give_back(const at::Tensor &written, tl_tensor *result) {
        finish(need(result));
        return const_cast<at::Tensor &>(written);
    }

  private:
    C10_NOINLINE tl_tensor *read(tl_tensor *t) {
        if (t == written_) return before_;
        if (written_ && t != TL_NONE) check(tl_check_overlap(written_, t));
        return t;
    }

    template <class T> T finish(T result) {
        is_open_ = false;
        check(tl_scope_end(scope_));
        Call::join_streams();
        return result;
    }

    tl_scope scope_;
    bool is_open_ = true;
    tl_tensor *written_ = nullptr, *before_ = nullptr;
};

} // namespace tallow::aten

#endif
