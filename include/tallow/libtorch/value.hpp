/* c10::IValue, which holds any argument or result of an op, and its conversions to and from C++ types. */
#ifndef TALLOW_LIBTORCH_VALUE_HPP
#define TALLOW_LIBTORCH_VALUE_HPP

#include "tallow/libtorch/ops.hpp"

namespace tallow::aten {

template <class T, template <class...> class Kind> constexpr bool is_a = false;
template <template <class...> class Kind, class... Items> constexpr bool is_a<Kind<Items...>, Kind> = true;
template <class T> constexpr bool is_list = is_a<T, std::vector> || is_a<T, List> || is_a<T, ArrayRef>;
template <class T> constexpr bool is_optional = is_a<T, std::optional> || is_a<T, OptionalArrayRef>;
template <class T> constexpr bool is_text = std::is_convertible_v<T, string_view>;

/* A type that owns what a T only borrows. */
template <class T> struct Owner { using type = T; };
template <class T> using Owned = typename Owner<std::decay_t<T>>::type;
template <class T> struct Owner<ArrayRef<T>> : Owner<std::vector<T>> {};
template <class T> struct Owner<optional<T>> { using type = optional<Owned<T>>; };
template <class T> struct Owner<OptionalArrayRef<T>> {
    struct type : optional<std::vector<T>> {
        operator OptionalArrayRef<T>() const { return *this ? OptionalArrayRef<T>(**this) : nullopt; }
    };
};
template <> struct Owner<string_view> : Owner<std::string> {};

} // namespace tallow::aten

namespace c10 {

class IValue {
  public:
    IValue() = default;
    IValue(const IValue &) = default;
    IValue(IValue &&) = default;
    IValue &operator=(const IValue &) = default;
    IValue &operator=(IValue &&) = default;
    C10_NOINLINE ~IValue() {}

    template <class T, std::enable_if_t<!std::is_same_v<T, IValue>, int> = 0> IValue(const T &given) {
        using namespace tallow::aten;
        if constexpr (std::is_same_v<T, at::Tensor>) {
            kind_ = TL_VALUE_TENSOR, tensor_ = given;
        } else if constexpr (std::is_convertible_v<T, Scalar>) {
            number_ = given;
            kind_ = number_.isBoolean() ? TL_VALUE_BOOL : number_.isIntegral() ? TL_VALUE_INTEGER : TL_VALUE_REAL;
        } else if constexpr (std::is_convertible_v<T, TypeMeta>) {
            kind_ = TL_VALUE_DTYPE, number_ = to_c(TypeMeta(given).toScalarType());
        } else if constexpr (is_text<T>) {
            kind_ = TL_VALUE_TEXT, text_ = given;
        } else if constexpr (std::is_same_v<T, Device>) {
            kind_ = TL_VALUE_DEVICE, device_ = given;
        } else if constexpr (is_optional<T>) {
            if (given) *this = IValue(*given);
        } else if constexpr (is_list<T>) {
            kind_ = TL_VALUE_LIST;
            for (const typename T::value_type &item : given) items_.emplace_back(item);
        } else if constexpr (is_a<T, std::tuple>) {
            kind_ = TL_VALUE_TUPLE;
            std::apply([&](const auto &...items) { (items_.emplace_back(items), ...); }, given);
        } else {
            static_assert(std::is_same_v<T, nullopt_t>, "Tallow's IValue cannot hold this type");
        }
    }

    template <class T> T to() const {
        using namespace tallow::aten;
        if constexpr (std::is_same_v<T, IValue>) {
            return *this;
        } else if constexpr (std::is_same_v<T, at::Tensor>) {
            return toTensor();
        } else if constexpr (std::is_same_v<T, Scalar>) {
            return toScalar();
        } else if constexpr (std::is_arithmetic_v<T>) {
            expect(!std::is_integral_v<T> || !isDouble(), "an integer");
            return toScalar().to<T>();
        } else if constexpr (std::is_same_v<T, ScalarType>) {
            return toScalarType();
        } else if constexpr (is_text<T>) {
            return toStringRef();
        } else if constexpr (std::is_same_v<T, Device>) {
            return toDevice();
        } else if constexpr (is_list<T>) {
            expect(isList() || isTuple(), "a list");
            T all;
            for (const IValue &item : items_) all.push_back(item.to<typename T::value_type>());
            return all;
        } else if constexpr (is_a<T, std::tuple>) {
            return to_tuple<T>(std::make_index_sequence<std::tuple_size_v<T>>());
        } else {
            T maybe;
            if (!isNone()) maybe.emplace(to<typename T::value_type>());
            return maybe;
        }
    }

    bool isNone() const { return kind_ == TL_VALUE_NONE; }
    bool isTensor() const { return kind_ == TL_VALUE_TENSOR; }
    bool isBool() const { return kind_ == TL_VALUE_BOOL; }
    bool isInt() const { return kind_ == TL_VALUE_INTEGER; }
    bool isDouble() const { return kind_ == TL_VALUE_REAL; }
    bool isScalar() const { return isBool() || isInt() || isDouble(); }
    bool isString() const { return kind_ == TL_VALUE_TEXT; }
    bool isList() const { return kind_ == TL_VALUE_LIST; }
    bool isTuple() const { return kind_ == TL_VALUE_TUPLE; }

    const at::Tensor &toTensor() const { return expect(isTensor() || isNone(), "a tensor"), tensor_; }
    Scalar toScalar() const {
        if (isTensor() && tensor_.numel() == 1) return tensor_.item();
        return expect(isScalar(), "a number"), number_;
    }
    bool toBool() const { return to<bool>(); }
    int64_t toInt() const { return to<int64_t>(); }
    double toDouble() const { return to<double>(); }
    const std::string &toStringRef() const { return expect(isString(), "a string"), text_; }
    string_view toStringView() const { return toStringRef(); }
    ScalarType toScalarType() const {
        return expect(kind_ == TL_VALUE_DTYPE, "a dtype"), tallow::aten::from_c(static_cast<tl_dtype>(number_.toInt()));
    }
    Device toDevice() const {
        return isString() ? Device(text_) : (expect(kind_ == TL_VALUE_DEVICE, "a device"), device_);
    }
    template <class T> optional<T> toOptional() const { return to<optional<T>>(); }

    /* These are templates only so that a file which calls none does not compile them. */
    template <class T = int64_t> List<T> toIntList() const { return to<List<T>>(); }
    template <class T = double> List<T> toDoubleList() const { return to<List<T>>(); }
    template <class T = bool> List<T> toBoolList() const { return to<List<T>>(); }
    template <class T = at::Tensor> List<T> toTensorList() const { return to<List<T>>(); }
    template <class T = int64_t> std::vector<T> toIntVector() const { return to<std::vector<T>>(); }
    template <class T = double> std::vector<T> toDoubleVector() const { return to<std::vector<T>>(); }
    template <class T = at::Tensor> std::vector<T> toTensorVector() const { return to<std::vector<T>>(); }

    /* To and from the C API. What as_c gives borrows from this value. */
    static IValue from_c(const tl_value &value) {
        IValue made;
        switch (made.kind_ = value.kind) {
        case TL_VALUE_NONE: break;
        case TL_VALUE_TENSOR: made.tensor_ = at::Tensor::from_handle(value.tensor); break;
        case TL_VALUE_BOOL: made.number_ = value.integer != 0; break;
        case TL_VALUE_INTEGER:
        case TL_VALUE_DTYPE: made.number_ = value.integer; break;
        case TL_VALUE_REAL: made.number_ = value.real; break;
        case TL_VALUE_TEXT: made.text_.assign(value.text, static_cast<size_t>(value.count)); break;
        case TL_VALUE_DEVICE: made.device_ = tallow::aten::from_c(value.device); break;
        default:
            for (int64_t i = 0; i < value.count; i++) made.items_.push_back(from_c(value.items[i]));
        }
        return made;
    }

    tl_value as_c() {
        tl_value value{kind_, static_cast<int64_t>(isString() ? text_.size() : items_.size()), {}};
        switch (kind_) {
        case TL_VALUE_TENSOR: value.tensor = tensor_.handle(); break;
        case TL_VALUE_REAL: value.real = number_.toDouble(); break;
        case TL_VALUE_TEXT: value.text = text_.data(); break;
        case TL_VALUE_DEVICE: value.device = tallow::aten::to_c(device_); break;
        case TL_VALUE_LIST:
        case TL_VALUE_TUPLE:
            shown_.clear();
            for (IValue &item : items_) shown_.push_back(item.as_c());
            value.items = shown_.data();
            break;
        default: value.integer = number_.toLong();
        }
        return value;
    }

  private:
    void expect(bool is_so, const char *wanted) const {
        constexpr const char *names[] = {"None",     "a tensor", "a bool",   "an integer", "a float",
                                         "a string", "a dtype",  "a device", "a list",     "a tuple"};
        TORCH_CHECK(is_so, "expected ", wanted, ", but got ", names[kind_])
    }

    template <class Tuple, size_t... i> Tuple to_tuple(std::index_sequence<i...>) const {
        expect(items_.size() == sizeof...(i), "a tuple of another length");
        return Tuple(items_[i].template to<std::tuple_element_t<i, Tuple>>()...);
    }

    tl_value_kind kind_ = TL_VALUE_NONE;
    at::Tensor tensor_;
    Scalar number_;
    Device device_ = kCPU;
    std::string text_;
    std::vector<IValue> items_;
    std::vector<tl_value> shown_;
};

} // namespace c10

#endif
