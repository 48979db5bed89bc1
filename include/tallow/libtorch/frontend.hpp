/* <torch/torch.h>, from which older extensions get pybind11 too. cpp_extension says when that is wanted. */
#if defined(TORCH_API_INCLUDE_EXTENSION_H) && !defined(Py_LIMITED_API)
#include "tallow/libtorch/python.hpp"
#else
#include "tallow/libtorch/torch.hpp"
#endif
