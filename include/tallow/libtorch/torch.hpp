/* libtorch's C++ API as headers over the C API, but for what needs Python or CUDA: what <torch/all.h> gives.
 *
 * No C++ type crosses into the library, so any compiler, standard library and _GLIBCXX_USE_CXX11_ABI will do. The
 * build writes the .inc files, and the headers under libtorch's paths, with python/ext/libtorch/generate_headers.py. */
#ifndef TALLOW_LIBTORCH_TORCH_HPP
#define TALLOW_LIBTORCH_TORCH_HPP

#include <chrono>
#include <fstream>
#include <thread>

#include "tallow/libtorch/aten.hpp"
#include "tallow/libtorch/autograd.hpp"
#include "tallow/libtorch/left_out.hpp"

#endif
