/* Lets pybind11 pass libtorch's types, and raise its exceptions: with torch.hpp, what <torch/extension.h> gives. */
#ifndef TALLOW_LIBTORCH_PYTHON_HPP
#define TALLOW_LIBTORCH_PYTHON_HPP

#include "tallow/pybind11.hpp"

#include <pybind11/complex.h>
#include <pybind11/functional.h>

#include "tallow/libtorch/torch.hpp"

namespace py = pybind11;

namespace tallow::aten {

inline py::object from_package(const char *name) { return py::module_::import("tallow").attr(name); }

/* A function that takes no tensor may still throw. A library that ctypes loads has no such functions, and no GIL. */
TALLOW_LOCAL inline const bool translates_errors =
    Py_IsInitialized() && PyGILState_Check() && (detail::translate_errors(), true);

} // namespace tallow::aten

namespace torch {

/* Exceptions are translated for every function. */
template <class Function> Function wrap_pybind_function(Function function) { return function; }
template <class Function> auto wrap_pybind_function_no_gil(Function function) {
    return py::cpp_function(function, py::call_guard<py::gil_scoped_release>());
}

} // namespace torch

namespace pybind11::detail {

/* An argument's caster lives for the whole call, so it marks that. */
template <> struct type_caster<at::Tensor> : tallow::aten::Call {
    PYBIND11_TYPE_CASTER(at::Tensor, const_name("torch.Tensor"));

    bool load(handle source, bool /* convert */) {
        tl_tensor *t = tallow::detail::python().unwrap(source.ptr());
        if (t) value = at::Tensor::from_handle(t);
        return t != nullptr;
    }

    static handle cast(const at::Tensor &source, return_value_policy, handle) {
        return tallow::detail::python().wrap(source.handle());
    }
};

template <class Allocator>
struct type_caster<std::vector<at::Tensor, Allocator>> : tallow::aten::Call,
                                                         list_caster<std::vector<at::Tensor, Allocator>, at::Tensor> {};
template <class Allocator>
struct type_caster<std::vector<std::vector<at::Tensor>, Allocator>>
    : tallow::aten::Call, list_caster<std::vector<std::vector<at::Tensor>, Allocator>, std::vector<at::Tensor>> {};
template <>
struct type_caster<std::optional<at::Tensor>> : tallow::aten::Call, optional_caster<std::optional<at::Tensor>> {};

template <class T> struct type_caster<c10::ArrayRef<T>> {
    make_caster<std::vector<T>> items;
    PYBIND11_TYPE_CASTER(c10::ArrayRef<T>, make_caster<std::vector<T>>::name);

    bool load(handle source, bool convert) {
        return items.load(source, convert) && (value = static_cast<std::vector<T> &>(items), true);
    }

    static handle cast(c10::ArrayRef<T> source, return_value_policy policy, handle parent) {
        return make_caster<std::vector<T>>::cast(source.vec(), policy, parent);
    }
};

template <> struct type_caster<c10::Scalar> {
    PYBIND11_TYPE_CASTER(c10::Scalar, const_name("Number"));

    template <class T> bool load_as(handle source, bool convert) {
        make_caster<T> number;
        return number.load(source, convert) && (value = cast_op<T>(number), true);
    }

    bool load(handle source, bool convert) {
        return load_as<bool>(source, false) || load_as<int64_t>(source, false) || load_as<double>(source, convert) ||
               load_as<std::complex<double>>(source, false);
    }

    static handle cast(const c10::Scalar &source, return_value_policy, handle) {
        if (source.isComplex())
            return PyComplex_FromDoubles(source.toComplexDouble().real(), source.toComplexDouble().imag());
        if (source.isFloatingPoint()) return PyFloat_FromDouble(source.toDouble());
        return source.isBoolean() ? PyBool_FromLong(source.toBool()) : PyLong_FromLongLong(source.toLong());
    }
};

template <> struct type_caster<c10::ScalarType> {
    PYBIND11_TYPE_CASTER(c10::ScalarType, const_name("torch.dtype"));

    bool load(handle source, bool /* convert */) {
        const object all = tallow::aten::from_package("_types").attr("DTYPES");
        for (int i = TL_DTYPE_AUTO + 1; i < TL_DTYPE_COUNT; i++)
            if (source.is(all[tl_dtype_name(static_cast<tl_dtype>(i))]))
                return value = tallow::aten::from_c(static_cast<tl_dtype>(i)), true;
        return false;
    }

    static handle cast(c10::ScalarType source, return_value_policy, handle) {
        return tallow::aten::from_package(tl_dtype_name(tallow::aten::to_c(source))).release();
    }
};

template <> struct type_caster<c10::Device> {
    PYBIND11_TYPE_CASTER(c10::Device, const_name("torch.device"));
    type_caster() : value(c10::kCPU) {}

    bool load(handle source, bool /* convert */) {
        return isinstance(source, tallow::aten::from_package("device")) && (value = std::string(str(source)), true);
    }

    static handle cast(c10::Device source, return_value_policy, handle) {
        return tallow::aten::from_package("device")(source.str()).release();
    }
};

template <> struct type_caster<at::Generator> {
    PYBIND11_TYPE_CASTER(at::Generator, const_name("torch.Generator"));

    bool load(handle source, bool /* convert */) {
        if (!isinstance(source, tallow::aten::from_package("Generator"))) return false;
        capsule owner = source.attr("_handle");
        const auto let_go = [kept = owner.inc_ref()](tl_generator *) {
            if (Py_IsInitialized()) gil_scoped_acquire(), kept.dec_ref();
        };
        value = at::Generator({owner.get_pointer<tl_generator>(), let_go});
        return true;
    }
};

} // namespace pybind11::detail

#endif
