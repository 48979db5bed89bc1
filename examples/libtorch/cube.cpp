/* An extension that is written for libtorch. */
#include <torch/extension.h>

torch::Tensor cube(const torch::Tensor &input) {
    TORCH_CHECK(input.is_cpu(), "cube runs on the CPU, but got a tensor on ", input.device());
    const torch::Tensor x = input.contiguous(), y = torch::empty_like(x);
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "cube", [&] {
        const scalar_t *in = x.data_ptr<scalar_t>();
        scalar_t *out = y.data_ptr<scalar_t>();
        for (const auto i : c10::irange(x.numel())) out[i] = in[i] * in[i] * in[i];
    });
    return y;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("cube", &cube); }
