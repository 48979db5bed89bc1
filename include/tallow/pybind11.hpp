/* Lets pybind11 pass a tallow::Tensor to and from Python, with its history, and raise a tallow::Error there. */
#ifndef TALLOW_PYBIND11_HPP
#define TALLOW_PYBIND11_HPP

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "tallow/python.h"
#include "tallow/tallow.hpp"

/* It registers no type, so extensions need not agree on pybind11's version or ABI to share tensors. For a tensor that
 * may be None, take a std::optional. */
template <> struct pybind11::detail::type_caster<tallow::Tensor> {
    PYBIND11_TYPE_CASTER(tallow::Tensor, const_name("tallow.Tensor"));

    bool load(handle source, bool /* convert */) {
        tl_tensor *t = api().unwrap(source.ptr());
        if (t) value = tallow::Tensor(t);
        return t != nullptr;
    }

    static handle cast(const tallow::Tensor &source, return_value_policy /* policy */, handle /* parent */) {
        return api().wrap(source.get());
    }

  private:
    static const tl_python_api &api() {
        static const tl_python_api *found = nullptr;
        if (found) return *found;
        if (!(found = tl_python_import())) throw error_already_set();
        register_local_exception_translator(translate);
        return *found;
    }

    static void translate(std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const tallow::Error &error) {
            tl_fail(error.status, "%s", error.what());
            api().wrap(nullptr);
        }
    }
};

#endif
