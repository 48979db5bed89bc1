/* Dtypes, devices, options and numbers. */
#ifndef TALLOW_LIBTORCH_TYPES_HPP
#define TALLOW_LIBTORCH_TYPES_HPP

#include "tallow/libtorch/complex.hpp"
#include "tallow/libtorch/half.hpp"
#include "tallow/libtorch/lists.hpp"

/* X(name, PyTorch's number, Tallow's constant, element). The 8-bit floats are only bytes here. */
#define TALLOW_SCALAR_TYPES(X)                                 \
    X(Byte, 0, TL_UINT8, uint8_t)                              \
    X(Char, 1, TL_INT8, int8_t)                                \
    X(Short, 2, TL_INT16, int16_t)                             \
    X(Int, 3, TL_INT32, int32_t)                               \
    X(Long, 4, TL_INT64, int64_t)                              \
    X(Half, 5, TL_FLOAT16, c10::Half)                          \
    X(Float, 6, TL_FLOAT32, float)                             \
    X(Double, 7, TL_FLOAT64, double)                           \
    X(ComplexFloat, 9, TL_COMPLEX64, c10::complex<float>)      \
    X(ComplexDouble, 10, TL_COMPLEX128, c10::complex<double>)  \
    X(Bool, 11, TL_BOOL, bool)                                 \
    X(BFloat16, 15, TL_BFLOAT16, c10::BFloat16)                \
    X(Float8_e5m2, 23, TL_FLOAT8_E5M2, c10::Float8_e5m2)       \
    X(Float8_e4m3fn, 24, TL_FLOAT8_E4M3FN, c10::Float8_e4m3fn) \
    X(UInt16, 27, TL_UINT16, uint16_t)                         \
    X(UInt32, 28, TL_UINT32, uint32_t)                         \
    X(UInt64, 29, TL_UINT64, uint64_t)

namespace c10 {

struct Float8_e5m2 {
    uint8_t x;
};
struct Float8_e4m3fn {
    uint8_t x;
};

#define TALLOW_ROW(name, number, constant, element) name = number,
enum class ScalarType : int8_t { TALLOW_SCALAR_TYPES(TALLOW_ROW) Undefined = -1 };
#undef TALLOW_ROW
using Dtype = ScalarType;

template <class T> struct CppTypeToScalarType;
namespace impl {
template <ScalarType> struct ScalarTypeToCPPType;
template <ScalarType type> using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<type>::type;
} // namespace impl

#define TALLOW_ROW(name, number, constant, element)                                                   \
    constexpr ScalarType k##name = ScalarType::name;                                                  \
    template <> struct CppTypeToScalarType<element> : std::integral_constant<ScalarType, k##name> {}; \
    template <> struct impl::ScalarTypeToCPPType<k##name> { using type = element; };
TALLOW_SCALAR_TYPES(TALLOW_ROW)
#undef TALLOW_ROW

constexpr ScalarType kUInt8 = kByte, kInt8 = kChar, kInt16 = kShort, kInt32 = kInt, kInt64 = kLong;
constexpr ScalarType kU8 = kByte, kI8 = kChar, kI16 = kShort, kI32 = kInt, kI64 = kLong;
constexpr ScalarType kFloat16 = kHalf, kFloat32 = kFloat, kFloat64 = kDouble;
constexpr ScalarType kF16 = kHalf, kF32 = kFloat, kF64 = kDouble;

/* Those that Tallow lacks can be named, as code does to compare with them. */
enum class DeviceType : int8_t { CPU = 0, CUDA = 1, HIP = 6, XLA = 9, XPU = 12, MPS = 13, Meta = 14 };
constexpr DeviceType kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA, kMeta = DeviceType::Meta;
constexpr DeviceType kHIP = DeviceType::HIP, kXLA = DeviceType::XLA, kXPU = DeviceType::XPU, kMPS = DeviceType::MPS;
using DeviceIndex = int8_t;

enum class MemoryFormat : int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };
enum class Layout : int8_t { Strided, Sparse };
constexpr Layout kStrided = Layout::Strided, kSparse = Layout::Sparse;

} // namespace c10

namespace tallow::aten {

constexpr tl_dtype to_c(ScalarType type) {
#define TALLOW_ROW(name, number, constant, element) type == k##name ? constant:
    return TALLOW_SCALAR_TYPES(TALLOW_ROW) TL_DTYPE_AUTO;
#undef TALLOW_ROW
}

constexpr ScalarType from_c(tl_dtype dtype) {
#define TALLOW_ROW(name, number, constant, element) dtype == constant ? k##name:
    return TALLOW_SCALAR_TYPES(TALLOW_ROW) ScalarType::Undefined;
#undef TALLOW_ROW
}

constexpr tl_memory_format to_c(MemoryFormat format) {
    constexpr tl_memory_format all[] = {TL_CONTIGUOUS_FORMAT, TL_PRESERVE_FORMAT, TL_CHANNELS_LAST,
                                        TL_CHANNELS_LAST_3D};
    return all[static_cast<int>(format)];
}

template <class T> constexpr bool is_short_float = std::is_same_v<T, Half> || std::is_same_v<T, BFloat16>;
template <class T>
constexpr bool is_real = std::is_arithmetic_v<T> || is_short_float<T> ||
                         (std::is_enum_v<T> && std::is_convertible_v<T, int64_t>);
template <class T> using IfNumber = std::enable_if_t<is_real<T> || c10::is_complex<T>::value, int>;

} // namespace tallow::aten

namespace c10 {

inline const char *toString(ScalarType type) {
#define TALLOW_ROW(name, number, constant, element) type == k##name ? #name:
    return TALLOW_SCALAR_TYPES(TALLOW_ROW) "Undefined";
#undef TALLOW_ROW
}
inline std::ostream &operator<<(std::ostream &out, ScalarType type) { return out << toString(type); }
inline size_t elementSize(ScalarType type) { return tl_dtype_size(tallow::aten::to_c(type)); }
inline bool isFloatingType(ScalarType type) { return tl_dtype_is_floating(tallow::aten::to_c(type)); }
inline bool isReducedFloatingType(ScalarType type) { return isFloatingType(type) && elementSize(type) < 4; }
inline bool isComplexType(ScalarType type) { return tl_dtype_is_complex(tallow::aten::to_c(type)); }
inline bool isIntegralType(ScalarType type, bool with_bool = false) {
    return type == kBool ? with_bool : !isFloatingType(type) && !isComplexType(type);
}
inline ScalarType promoteTypes(ScalarType a, ScalarType b) {
    return tallow::aten::from_c(tl_promote_types(tallow::aten::to_c(a), tallow::aten::to_c(b)));
}

/* What Tensor::dtype gives. */
class TypeMeta {
  public:
    TypeMeta(ScalarType type = ScalarType::Undefined) : type_(type) {}
    template <class T> static TypeMeta Make() { return CppTypeToScalarType<T>::value; }
    static TypeMeta fromScalarType(ScalarType type) { return type; }
    template <class T> bool Match() const { return *this == Make<T>(); }
    ScalarType toScalarType() const { return type_; }
    size_t itemsize() const { return elementSize(type_); }
    std::string_view name() const { return tl_dtype_name(tallow::aten::to_c(type_)); }

    friend bool operator==(TypeMeta a, TypeMeta b) { return a.type_ == b.type_; }
    friend bool operator!=(TypeMeta a, TypeMeta b) { return a.type_ != b.type_; }
    friend std::ostream &operator<<(std::ostream &out, TypeMeta type) { return out << type.name(); }

  private:
    ScalarType type_;
};
inline ScalarType typeMetaToScalarType(TypeMeta type) { return type.toScalarType(); }
inline TypeMeta scalarTypeToTypeMeta(ScalarType type) { return type; }
inline ScalarType get_default_dtype_as_scalartype() { return tallow::aten::from_c(tl_default_dtype()); }
inline TypeMeta get_default_dtype() { return get_default_dtype_as_scalartype(); }

inline std::string DeviceTypeName(DeviceType type, bool lower_case = false) {
    constexpr const char *names[][2] = {{"CPU", "cpu"}, {"CUDA", "cuda"}, {"META", "meta"}, {"UNKNOWN", "unknown"}};
    return names[type == kCPU ? 0 : type == kCUDA ? 1 : type == kMeta ? 2 : 3][lower_case];
}
inline std::ostream &operator<<(std::ostream &out, DeviceType type) { return out << DeviceTypeName(type, true); }

class Device {
  public:
    using Type = DeviceType;

    Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
    Device(const char *text) : Device(std::string(text)) {}
    Device(const std::string &text) : Device(kCPU) {
        for (DeviceType type : {kCPU, kCUDA, kMeta})
            for (int index = -1; index < 128; index++)
                if ((*this = Device(type, static_cast<DeviceIndex>(index))).str() == text) return;
        AT_ERROR("Invalid device string '", text, "': expected cpu, cuda or meta, with an optional :index");
    }

    DeviceType type() const { return type_; }
    DeviceIndex index() const { return index_; }
    void set_index(DeviceIndex index) { index_ = index; }
    bool has_index() const { return index_ >= 0; }
    bool is_cpu() const { return type_ == kCPU; }
    bool is_cuda() const { return type_ == kCUDA; }
    bool is_meta() const { return type_ == kMeta; }
    std::string str() const { return DeviceTypeName(type_, true) + (has_index() ? ":" + std::to_string(index_) : ""); }

    friend bool operator==(Device a, Device b) { return a.type_ == b.type_ && a.index_ == b.index_; }
    friend bool operator!=(Device a, Device b) { return !(a == b); }
    friend std::ostream &operator<<(std::ostream &out, Device device) { return out << device.str(); }

  private:
    DeviceType type_;
    DeviceIndex index_;
};

/* Each setter gives a changed copy. What is not set is left to the op. */
class TensorOptions {
  public:
    TensorOptions() = default;
    TensorOptions(ScalarType type) : dtype_(type) {}
    TensorOptions(TypeMeta type) : dtype_(type) {}
    TensorOptions(Device where) : device_(where) {}
    TensorOptions(DeviceType type) : device_(type) {}
    explicit TensorOptions(DeviceType type, DeviceIndex index) : device_(Device(type, index)) {}
    template <size_t N> TensorOptions(const char (&where)[N]) : device_(where) {}
    TensorOptions(Layout how) { *this = layout(how); }
    TensorOptions(MemoryFormat format) : format_(format) {}

    TensorOptions dtype(optional<TypeMeta> type) const { return with(&TensorOptions::dtype_, type); }
    template <class T> TensorOptions dtype() const { return dtype(TypeMeta::Make<T>()); }
    TensorOptions device(optional<Device> where) const { return with(&TensorOptions::device_, where); }
    TensorOptions device(DeviceType type, DeviceIndex index) const { return device(Device(type, index)); }
    TensorOptions device_index(DeviceIndex index) const { return device(kCUDA, index); }
    TensorOptions requires_grad(optional<bool> on) const { return with(&TensorOptions::requires_grad_, on); }
    TensorOptions pinned_memory(optional<bool> on) const { return with(&TensorOptions::pinned_, on); }
    TensorOptions memory_format(optional<MemoryFormat> format) const { return with(&TensorOptions::format_, format); }
    TensorOptions layout(optional<Layout> how) const {
        TORCH_CHECK_NOT_IMPLEMENTED(how != kSparse, "Tallow's C++ headers make no sparse tensors")
        return *this;
    }

    bool has_dtype() const { return dtype_.has_value(); }
    bool has_device() const { return device_.has_value(); }
    TypeMeta dtype() const { return dtype_.value_or(get_default_dtype()); }
    Device device() const { return device_.value_or(kCPU); }
    DeviceIndex device_index() const { return device().index(); }
    bool requires_grad() const { return requires_grad_.value_or(false); }
    bool pinned_memory() const { return pinned_.value_or(false); }
    optional<MemoryFormat> memory_format_opt() const { return format_; }
    Layout layout() const { return kStrided; }

    friend std::ostream &operator<<(std::ostream &out, const TensorOptions &options) {
        return out << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device() << ")";
    }

  private:
    template <class T> TensorOptions with(T TensorOptions::*member, const T &value) const {
        TensorOptions changed = *this;
        changed.*member = value;
        return changed;
    }

    optional<TypeMeta> dtype_;
    optional<Device> device_;
    optional<bool> requires_grad_, pinned_;
    optional<MemoryFormat> format_;
};

inline TensorOptions dtype(TypeMeta type) { return type; }
template <class T> TensorOptions dtype() { return TypeMeta::Make<T>(); }
inline TensorOptions device(Device where) { return where; }
inline TensorOptions layout(Layout how) { return how; }
inline TensorOptions memory_format(MemoryFormat format) { return format; }
inline TensorOptions requires_grad(bool on = true) { return TensorOptions().requires_grad(on); }

/* A number of any kind. */
class Scalar {
  public:
    Scalar() = default;
    template <class T, tallow::aten::IfNumber<T> = 0> Scalar(T value) {
        if constexpr (is_complex<T>::value) {
            type_ = kComplexDouble, real_ = value.real(), imag_ = value.imag();
        } else if constexpr (std::is_floating_point_v<T> || tallow::aten::is_short_float<T>) {
            type_ = kDouble, real_ = static_cast<double>(value);
        } else {
            type_ = std::is_same_v<T, bool> ? kBool : kLong;
            integer_ = static_cast<int64_t>(value), real_ = static_cast<double>(value);
        }
    }

    ScalarType type() const { return type_; }
    bool isBoolean() const { return type_ == kBool; }
    bool isIntegral(bool with_bool = false) const { return isIntegralType(type_, with_bool); }
    bool isFloatingPoint() const { return type_ == kDouble; }
    bool isComplex() const { return type_ == kComplexDouble; }

    template <class T> T to() const {
        if constexpr (is_complex<T>::value) {
            return T(static_cast<typename T::value_type>(real_), static_cast<typename T::value_type>(imag_));
        } else {
            TORCH_CHECK(fits<T>(), "the value ", real_, " cannot be converted to that type without overflow")
            return isIntegral(true) ? static_cast<T>(integer_) : static_cast<T>(real_);
        }
    }
    bool toBool() const { return to<bool>(); }
    int toInt() const { return to<int>(); }
    int64_t toLong() const { return to<int64_t>(); }
    Half toHalf() const { return to<Half>(); }
    float toFloat() const { return to<float>(); }
    double toDouble() const { return to<double>(); }
    complex<double> toComplexDouble() const { return to<complex<double>>(); }

    Scalar operator-() const {
        return isComplex() ? Scalar(-toComplexDouble()) : isFloatingPoint() ? Scalar(-real_) : Scalar(-integer_);
    }
    friend std::ostream &operator<<(std::ostream &out, const Scalar &number) {
        if (number.isComplex()) return out << number.toComplexDouble();
        return number.isFloatingPoint() ? out << number.real_ : out << number.integer_;
    }

  private:
    template <class T> bool fits() const {
        if (imag_ != 0) return false;
        if constexpr (!std::is_integral_v<T> || std::is_same_v<T, bool>)
            return true;
        else if (isIntegral(true))
            return static_cast<int64_t>(static_cast<T>(integer_)) == integer_;
        else
            return std::trunc(real_) >= static_cast<double>(std::numeric_limits<T>::min()) &&
                   real_ < std::ldexp(1.0, std::numeric_limits<T>::digits);
    }

    ScalarType type_ = kLong;
    int64_t integer_ = 0;
    double real_ = 0, imag_ = 0;
};

} // namespace c10

namespace caffe2 {
using c10::TypeMeta;
}

namespace tallow::aten {

inline tl_device to_c(Device where) {
    TORCH_CHECK_NOT_IMPLEMENTED(where.is_cpu() || where.is_cuda() || where.is_meta(), "Tallow has no such device")
    return where.is_cuda() ? tl_device{TL_CUDA, where.index()} : tl_device{where.is_cpu() ? TL_CPU : TL_META, 0};
}

inline Device from_c(tl_device where) {
    return where.type == TL_CUDA   ? Device(kCUDA, static_cast<DeviceIndex>(where.index))
           : where.type == TL_META ? kMeta
                                   : kCPU;
}

inline tl_options to_c(const TensorOptions &options) {
    return {options.has_dtype() ? to_c(options.dtype().toScalarType()) : TL_DTYPE_AUTO,
            options.has_device() ? to_c(options.device()) : tl_device{}, options.requires_grad(),
            options.pinned_memory()};
}

} // namespace tallow::aten

#endif
