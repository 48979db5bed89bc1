/* TORCH_LIBRARY and its kin: ops that Python finds in torch.ops, and that C++ can call by name. */
#ifndef TALLOW_LIBTORCH_LIBRARY_HPP
#define TALLOW_LIBTORCH_LIBRARY_HPP

#include "tallow/libtorch/runtime.hpp"
#include "tallow/libtorch/value.hpp"

// clang-format off
#define TALLOW_DISPATCH_KEYS(X)                                                                             \
    X(CPU) X(CUDA) X(Meta) X(MPS) X(XPU) X(HIP) X(QuantizedCPU) X(SparseCPU) X(SparseCUDA) X(BackendSelect) \
    X(Autograd) X(AutogradCPU) X(AutogradCUDA) X(AutocastCPU) X(AutocastCUDA) X(CompositeImplicitAutograd)  \
    X(CompositeExplicitAutograd)
// clang-format on

namespace c10 {

#define TALLOW_ROW(name) name,
enum class DispatchKey {
    TALLOW_DISPATCH_KEYS(TALLOW_ROW) Autocast = AutocastCUDA,
    CatchAll = CompositeImplicitAutograd
};
#undef TALLOW_ROW

inline const char *toString(DispatchKey key) {
#define TALLOW_ROW(name) #name,
    constexpr const char *names[] = {TALLOW_DISPATCH_KEYS(TALLOW_ROW)};
#undef TALLOW_ROW
    return names[static_cast<int>(key)];
}

} // namespace c10

namespace tallow::aten {

TALLOW_LOCAL inline thread_local bool is_below_autograd = false;

template <class T> std::string spelled();

template <class... Items> std::string spelled_all(std::tuple<Items...> *, bool named) {
    std::string text;
    [[maybe_unused]] int count = 0;
    ((text += str(count ? ", " : "", spelled<std::decay_t<Items>>(), named ? str(" _", count) : ""), count++), ...);
    return "(" + text + ")";
}

/* A type as a schema has it. */
template <class T> std::string spelled() {
    if constexpr (std::is_void_v<T>)
        return "()";
    else if constexpr (std::is_arithmetic_v<T>)
        return std::is_same_v<T, bool> ? "bool" : std::is_integral_v<T> ? "int" : "float";
    else if constexpr (is_a<T, std::tuple>)
        return spelled_all(static_cast<T *>(nullptr), false);
    else if constexpr (is_optional<T>)
        return spelled<typename T::value_type>() + "?";
    else if constexpr (is_list<T>)
        return spelled<typename T::value_type>() + "[]";
    else if constexpr (is_text<T>)
        return "str";
    else
        return std::is_same_v<T, at::Tensor> ? "Tensor"
               : std::is_same_v<T, Scalar>   ? "Scalar"
               : std::is_same_v<T, Device>   ? "Device"
                                             : "ScalarType";
}

/* A C++ function as a kernel of the C API. */
template <class Function, class Signature = decltype(std::function(std::declval<Function>()))> struct Kernel;

template <class Function, class Result, class... Parameters>
struct Kernel<Function, std::function<Result(Parameters...)>> {
    using Given = std::conditional_t<std::is_same_v<std::decay_t<Result>, at::Tensor>, at::Tensor, IValue>;

    static std::string schema() {
        return spelled_all(static_cast<std::tuple<Parameters...> *>(nullptr), true) + " -> " +
               spelled<std::decay_t<Result>>();
    }

    static tl_status run(void *function, const tl_value *arguments, tl_receive_fn receive, void *receiver) {
        const Call call;
        return guarded([&] {
            TORCH_CHECK(arguments->count == sizeof...(Parameters), "the kernel takes ", sizeof...(Parameters),
                        " arguments, but got ", arguments->count)
            Given result =
                invoke(*static_cast<Function *>(function), arguments->items, std::index_sequence_for<Parameters...>());
            tl_value shown{TL_VALUE_TENSOR, 0, {}};
            if constexpr (std::is_same_v<Given, at::Tensor>)
                shown.tensor = result.handle();
            else
                shown = result.as_c();
            receive(receiver, &shown);
        });
    }

    template <class T> static Owned<T> argument(const tl_value &value) {
        if constexpr (std::is_same_v<Owned<T>, at::Tensor>) {
            TORCH_CHECK(value.kind <= TL_VALUE_TENSOR, "expected a tensor, but got another kind of value")
            return at::Tensor::from_handle(value.kind == TL_VALUE_TENSOR ? value.tensor : TL_NONE);
        } else {
            return IValue::from_c(value).to<Owned<T>>();
        }
    }

    template <size_t... i>
    static Given invoke(Function &function, [[maybe_unused]] const tl_value *values, std::index_sequence<i...>) {
        [[maybe_unused]] std::tuple<Owned<Parameters>...> owned{argument<Parameters>(values[i])...};
        if constexpr (std::is_void_v<Result>)
            return function(std::get<i>(owned)...), IValue();
        else
            return function(std::get<i>(owned)...);
    }
};

struct Registration : tl_registration {
    std::string name_text, schema_text;
};

/* `text` is a name, which may have its namespace, and perhaps the rest of a schema. */
inline void add_op(const std::string &space, const std::string &text, DispatchKey key, tl_kernel_fn kernel,
                   void *function) {
    const size_t bracket = std::min(text.find('('), text.size());
    std::string name = text.substr(0, bracket);
    name.erase(std::remove_if(name.begin(), name.end(), [](char c) { return c <= ' '; }), name.end());
    auto *op =
        new Registration{{}, name.find("::") == std::string::npos ? space + "::" + name : name, text.substr(bracket)};
    op->name = op->name_text.c_str();
    op->schema = op->schema_text.empty() ? nullptr : op->schema_text.c_str();
    op->key = toString(key);
    op->kernel = kernel;
    op->context = function;
    tl_register(op);
}

inline const tl_registration *find_op(const std::string &name, const std::string &key) {
    const tl_registration *op = nullptr;
    while ((op = tl_next_registration(op)))
        if (op->name == name && (key.empty() ? op->schema != nullptr : op->kernel && op->key == key)) break;
    return op;
}

inline bool is_on_gpu(const tl_value &value) {
    if (value.kind == TL_VALUE_TENSOR) return value.tensor != TL_NONE && tl_device_of(value.tensor).type == TL_CUDA;
    return value.kind >= TL_VALUE_LIST && std::any_of(value.items, value.items + value.count, is_on_gpu);
}

/* It reaches the kernels that are written in C++. */
inline IValue call_op(const std::string &name, IValue arguments) {
    const tl_value given = arguments.as_c();
    const std::string device = is_on_gpu(given) ? "CUDA" : "CPU";
    const std::string keys[] = {"Autograd" + device, "Autograd", device, "CompositeExplicitAutograd",
                                "CompositeImplicitAutograd"};
    for (const std::string &key : ArrayRef<std::string>(keys).slice(is_below_autograd ? 2 : 0)) {
        const tl_registration *op = find_op(name, key);
        if (!op) continue;
        IValue result;
        const auto receive = [](void *to, const tl_value *value) {
            *static_cast<IValue *>(to) = IValue::from_c(*value);
        };
        check(op->kernel(op->context, &given, receive, &result));
        return result;
    }
    fail(TL_ERR_UNSUPPORTED, name + " has no kernel in C++ for " + device);
}

} // namespace tallow::aten

namespace c10 {

template <class Signature> struct TypedOperatorHandle;
template <class Result, class... Parameters> struct TypedOperatorHandle<Result(Parameters...)> {
    std::decay_t<Result> call(Parameters... arguments) const {
        [[maybe_unused]] const IValue result = tallow::aten::call_op(name, std::forward_as_tuple(arguments...));
        if constexpr (!std::is_void_v<Result>) return result.to<std::decay_t<Result>>();
    }
    std::string name;
};

struct OperatorHandle {
    template <class Signature> TypedOperatorHandle<Signature> typed() const { return {name}; }
    std::string name;
};

struct Dispatcher {
    static Dispatcher singleton() { return {}; }
    OperatorHandle findSchemaOrThrow(const char *name, const char *overload) const {
        const std::string whole = *overload ? str(name, ".", overload) : name;
        TORCH_CHECK(tallow::aten::find_op(whole, ""), "Could not find schema for ", whole,
                    " among the ops that C++ has defined")
        return {whole};
    }
};

} // namespace c10

namespace at {

/* While one lives, an op that is called by name skips its kernel for autograd. */
struct AutoDispatchBelowAutograd : tallow::aten::Setting<bool> {
    explicit AutoDispatchBelowAutograd(bool on = true) : Setting(tallow::aten::is_below_autograd, on) {}
};
using AutoDispatchBelowADInplaceOrView = AutoDispatchBelowAutograd;
using AutoNonVariableTypeMode = AutoDispatchBelowAutograd;

} // namespace at

namespace torch {

class Library {
  public:
    Library(const char *space, DispatchKey key, void (*fill)(Library &)) : space_(space), key_(key) { fill(*this); }
    explicit Library() = default;

    Library &def(const std::string &schema) {
        return tallow::aten::add_op(space_, schema, key_, nullptr, nullptr), *this;
    }

    /* With only a name, the schema is that of the function. */
    template <class Function> Library &def(const std::string &schema, Function function) {
        const bool is_whole = schema.find('(') != std::string::npos;
        return impl(is_whole ? schema : schema + tallow::aten::Kernel<Function>::schema(), std::move(function));
    }

    template <class Function> Library &impl(const std::string &name, Function function) {
        return impl(name, key_, std::move(function));
    }
    template <class Function> Library &impl(const std::string &name, DeviceType type, Function function) {
        const DispatchKey key = type == kCPU    ? DispatchKey::CPU
                                : type == kCUDA ? DispatchKey::CUDA
                                : type == kMeta ? DispatchKey::Meta
                                                : DispatchKey::XPU;
        return impl(name, key, std::move(function));
    }
    template <class Function> Library &impl(const std::string &name, DispatchKey key, Function function) {
        tallow::aten::add_op(space_, name, key, tallow::aten::Kernel<Function>::run, new Function(std::move(function)));
        return *this;
    }

    /* It only tells a compiler where to look. */
    Library &set_python_module(const char *, const char * = "") { return *this; }

  private:
    std::string space_;
    DispatchKey key_ = DispatchKey::CatchAll;
};

} // namespace torch

namespace c10 {

/* The older way: RegisterOperators("space::name", &function).op("space::other", &other). */
struct RegisterOperators {
    RegisterOperators() = default;
    template <class Function> RegisterOperators(const std::string &name, Function function) {
        op(name, std::move(function));
    }
    template <class Function> RegisterOperators op(const std::string &name, Function function) {
        torch::Library().def(name, std::move(function));
        return {};
    }
    ~RegisterOperators() {} /* so that a variable which only registers is not called unused */
};

} // namespace c10

#define TALLOW_LIBRARY_NAMED(space, key, library, fill)                                               \
    static void fill(::torch::Library &);                                                             \
    static const ::torch::Library C10_CONCATENATE(fill, _done)(space, ::c10::DispatchKey::key, fill); \
    void fill(::torch::Library &library)
#define TORCH_LIBRARY_IMPL(space, key, library) \
    TALLOW_LIBRARY_NAMED(C10_STRINGIZE(space), key, library, C10_CONCATENATE(tallow_library_, __COUNTER__))
#define TORCH_LIBRARY(space, library) TORCH_LIBRARY_IMPL(space, CatchAll, library)
#define TORCH_LIBRARY_FRAGMENT(space, library) TORCH_LIBRARY(space, library)
#define TORCH_FN(...) (__VA_ARGS__)
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(schema) schema

#endif
