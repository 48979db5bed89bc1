#error "Tallow does not have libtorch's C++ API. Include <tallow/pybind11.hpp>, and use tallow::Tensor for torch::Tensor."
