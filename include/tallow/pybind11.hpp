/* Lets pybind11 pass a tallow::Tensor to and from Python, with its history, and raise a tallow::Error there. */
#ifndef TALLOW_PYBIND11_HPP
#define TALLOW_PYBIND11_HPP

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "tallow/python.h"
#include "tallow/tallow.hpp"

/* Each extension has its own. */
#pragma GCC visibility push(hidden)
namespace tallow::detail {

inline const tl_python_api &python();

inline void translate_errors() {
    static bool is_done = false;
    if (std::exchange(is_done, true)) return;
    pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const Error &error) {
            const tl_python_api &api = python();
            tl_fail(error.status, "%s", error.what());
            api.wrap(nullptr);
        }
    });
}

inline const tl_python_api &python() {
    static const tl_python_api *found = nullptr;
    if (found) return *found;
    if (!(found = tl_python_import())) throw pybind11::error_already_set();
    translate_errors();
    return *found;
}

} // namespace tallow::detail
#pragma GCC visibility pop

/* It registers no type, so extensions need not agree on pybind11's version or ABI to share tensors. For a tensor that
 * may be None, take a std::optional. */
template <> struct pybind11::detail::type_caster<tallow::Tensor> {
    PYBIND11_TYPE_CASTER(tallow::Tensor, const_name("tallow.Tensor"));

    bool load(handle source, bool /* convert */) {
        tl_tensor *t = tallow::detail::python().unwrap(source.ptr());
        if (t) value = tallow::Tensor(t);
        return t != nullptr;
    }

    static handle cast(const tallow::Tensor &source, return_value_policy /* policy */, handle /* parent */) {
        return tallow::detail::python().wrap(source.get());
    }
};

#endif
