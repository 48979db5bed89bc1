/* An op with a gradient of its own. `pip install --no-build-isolation .` builds it, and so does cpp_extension.load. */
#include <tallow/pybind11.hpp>

#include <cmath>

using tallow::Tensor, tallow::Tensors;

/* x sigmoid(beta x). The forward half is a plain loop on the host; the gradient is a formula in ops. */
Tensor swish(const Tensor &x, double beta) {
    auto forward = [&](Tensors &saved) {
        saved.push_back(x);
        std::vector<double> values = x.values<double>();
        for (double &value : values) value /= 1 + std::exp(-beta * value);
        return tallow::tensor(values).reshape(x.sizes()).to(x.device(), x.dtype());
    };
    auto backward = [beta](const Tensor &grad, const Tensors &saved) {
        Tensor scaled = beta * saved[0], gate = sigmoid(scaled);
        return Tensors{grad * gate * (1 + scaled * (1 - gate))};
    };
    return tallow::custom("SwishBackward", {x}, forward, backward);
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.def("swish", &swish, pybind11::arg("x"), pybind11::arg("beta") = 1.0);
    m.def("row", [](const Tensor &x, int64_t index) { return x[index]; });
    m.attr("cxx11_abi") = _GLIBCXX_USE_CXX11_ABI;
}
