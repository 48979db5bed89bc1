/* The parts of libtorch that Tallow does not have. Each is a type that stops the compiler when it is first used. */
#ifndef TALLOW_LIBTORCH_LEFT_OUT_HPP
#define TALLOW_LIBTORCH_LEFT_OUT_HPP

#include "tallow/libtorch/library.hpp"

#define TALLOW_LEAVE_OUT(type, what, instead)                                                     \
    template <class... Anything> struct type {                                                    \
        static_assert(sizeof...(Anything) < 0, "Tallow does not have " what " in C++: " instead); \
    }

namespace tallow::aten {
TALLOW_LEAVE_OUT(NoLayers, "torch::nn", "call the ops, or keep the layers in Python or <tallow/nn.h>");
TALLOW_LEAVE_OUT(NoOptimizers, "torch::optim", "optimize in Python, or with <tallow/optim.h>");
TALLOW_LEAVE_OUT(NoLoaders, "torch::data", "load the data in Python");
TALLOW_LEAVE_OUT(NoScripts, "TorchScript (torch::jit::load and Module)", "run the model in Python");
TALLOW_LEAVE_OUT(NoArchives, "torch::save and torch::load", "use <tallow/safetensors.h>");
TALLOW_LEAVE_OUT(NoClasses, "TorchScript's custom classes", "bind the class with pybind11");
} // namespace tallow::aten

#undef TALLOW_LEAVE_OUT

namespace torch {

using nn = tallow::aten::NoLayers<>;
using optim = tallow::aten::NoOptimizers<>;
using data = tallow::aten::NoLoaders<>;
using CustomClassHolder = tallow::aten::NoClasses<>;
template <class... Arguments> void save(Arguments &&...) { tallow::aten::NoArchives<Arguments...>(); }
template <class... Arguments> void load(Arguments &&...) { tallow::aten::NoArchives<Arguments...>(); }

namespace jit {
using c10::IValue;
using c10::RegisterOperators;
using script = tallow::aten::NoScripts<>;
using Module = tallow::aten::NoScripts<>;
using CustomClassHolder = torch::CustomClassHolder;
template <class... Arguments> tallow::aten::NoScripts<Arguments...> load(Arguments &&...);
} // namespace jit

} // namespace torch

#endif
