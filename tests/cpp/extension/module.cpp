/* An extension in libtorch's style, for tests/python/test_extension.py. It builds against PyTorch too. */
#include <ATen/AccumulateType.h>
#include <ATen/Parallel.h>
#include <torch/extension.h>

using namespace torch::indexing;
using torch::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

namespace {

/* factor * x * x + 1 on any strides, with arithmetic in x's own type. */
Tensor parabola(const Tensor &x, double factor) {
    TORCH_CHECK(x.dim() == 2, "expected a matrix, got shape ", x.sizes());
    Tensor y = torch::empty(x.sizes(), x.options());
    AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "parabola", [&] {
        const auto in = x.accessor<scalar_t, 2>();
        auto out = y.accessor<scalar_t, 2>();
        at::parallel_for(0, x.size(0), 1, [&](int64_t first, int64_t last) {
            for (const auto i : c10::irange(first, last))
                for (const auto j : c10::irange(x.size(-1))) {
                    TORCH_CHECK_VALUE(in[i][j] == in[i][j], "row ", i, " has a NaN");
                    out[i][j] = static_cast<scalar_t>(factor) * in[i][j] * in[i][j] + 1;
                }
        });
    });
    return y;
}

/* The pointer outlives the tensor that it came from, and ops come between its uses. */
Tensor interleave(Tensor x) {
    float *values = x.view({-1}).data_ptr<float>();
    x.mul_(2);
    values[0] += 1;
    const Tensor before = x + 0;
    values[1] = -1;
    return before;
}

const float *kept = nullptr;

template <class T> Tensor through(const Tensor &x) {
    Tensor y = torch::empty_like(x, at::kFloat);
    for (const auto i : c10::irange(x.numel())) y.data_ptr<float>()[i] = T(x.data_ptr<float>()[i]);
    return y;
}

template <class T> std::vector<float> limits() {
    using Limits = std::numeric_limits<T>;
    return {Limits::max(), Limits::lowest(), Limits::epsilon(), Limits::min()};
}

/* scale * x * x and the sign of x, which has no gradient. */
struct Square : torch::autograd::Function<Square> {
    static variable_list forward(AutogradContext *ctx, const Tensor &x, double scale, std::optional<Tensor> bias) {
        ctx->save_for_backward({x});
        ctx->saved_data["scale"] = scale;
        ctx->saved_data["has_bias"] = bias.has_value();
        const Tensor sign = x.sign();
        ctx->mark_non_differentiable({sign});
        return {bias ? scale * x * x + *bias : scale * x * x, sign};
    }

    static variable_list backward(AutogradContext *ctx, variable_list grads) {
        const double scale = ctx->saved_data["scale"].toDouble();
        TORCH_CHECK_INDEX(scale >= 0, "no gradient for a negative scale");
        const bool for_bias = ctx->saved_data["has_bias"].toBool() && ctx->needs_input_grad(1);
        return {2 * scale * ctx->get_saved_variables()[0] * grads[0], Tensor(), for_bias ? grads[0] : Tensor()};
    }
};

Tensor triple(const Tensor &x) { return x * 3; }

Tensor call_triple(const Tensor &x) {
    static auto op = c10::Dispatcher::singleton()
                         .findSchemaOrThrow(C10_STRINGIZE(TORCH_EXTENSION_NAME) "::triple", "")
                         .typed<decltype(triple)>();
    return op.call(x);
}

/* Its gradient is 5, which shows that this kernel was the one for autograd. */
struct Triple : torch::autograd::Function<Triple> {
    static Tensor forward(AutogradContext *, const Tensor &x) {
        const at::AutoDispatchBelowADInplaceOrView below;
        return call_triple(x);
    }
    static variable_list backward(AutogradContext *, variable_list grads) { return {grads[0] * 5}; }
};

std::tuple<Tensor, int64_t> pool(at::TensorList parts, at::IntArrayRef dims, c10::string_view how,
                                 std::optional<at::ScalarType> dtype, const at::Scalar &shift) {
    TORCH_CHECK_VALUE(how == "sum" || how == "mean", "cannot pool by ", how);
    const Tensor all = torch::stack(parts);
    return {(how == "sum" ? all.sum(dims, false, dtype) : all.mean(dims, false, dtype)) + shift, parts.size()};
}

/* Each is Python that gives the same, over the same x of shape (3, 4). */
std::map<std::string, Tensor> spellings(const Tensor &x) {
    std::map<std::string, Tensor> all;
    static const double memory[] = {1, 2, 3, 4, 5, 6};
    const Tensor rows = torch::tensor({2, 0}, x.device());
    all["1 - x.pow(2) / 3 + 2 ** -x"] = 1 - x.pow(2) / 3 + torch::pow(2, -x);
    all["(x > 0) & ~(1 < x)"] = (x > 0) & ~(1 < x);
    all["x.sum(1, True) + x.mean() + x.var(0) + x.std(False)"] = x.sum(1, true) + x.mean() + x.var(0) + x.std(false);
    all["x.sum(dtype=torch.float64)"] = x.sum(at::kDouble);
    all["x.max(1).indices"] = std::get<1>(x.max(1));
    all["x.sort(stable=True, dim=0, descending=True).values"] = std::get<0>(x.sort(true, 0, true));
    all["x.argsort(0, True)"] = x.argsort(0, true);
    all["torch.cat([x, x.exp()], 1).chunk(4, 1)[2]"] = torch::cat({x, x.exp()}, 1).chunk(4, 1)[2];
    all["x[:, 1:3].t().reshape(-1)"] = x.slice(1, 1, 3).t().reshape({-1});
    all["x[1:, None, ::2][..., -1]"] = x.index({Slice(1), None, Slice(None, None, 2)}).index({"...", -1});
    all["x[[2, 0], 1:]"] = x.index({rows, Slice(1, None)});
    all["x[x > 0]"] = x.index({x > 0});
    all["x.masked_fill(x < 0, 7)"] = x.clone().index_put_({x < 0}, 7);
    all["x.clamp(None, 0.5) * 2 + x"] = x.clone().clamp_(c10::nullopt, 0.5).mul_(2).add_(x);
    all["torch.addmm(x, x, x.t() @ x, beta=2, alpha=3)"] = torch::addmm(x, x, x.t().mm(x), 2, 3);
    all["F.elu(x, 0.5) + F.softmax(x, -1) + F.gelu(x)"] = torch::elu(x, 0.5) + x.softmax(-1) + torch::gelu(x);
    all["F.embedding(torch.tensor([2, 0], device=x.device), x)"] = torch::embedding(x, rows);
    all["F.max_pool2d(x[None], 2)"] = torch::max_pool2d(x.unsqueeze(0), 2);
    all["F.conv2d(x[None, None], x[None, None], None, 1, 1)"] =
        torch::conv2d(x.view({1, 1, 3, 4}), x.view({1, 1, 3, 4}), {}, 1, 1);
    all["F.mse_loss(x, x * 2, reduction='sum')"] = torch::mse_loss(x, x * 2, at::Reduction::Sum);
    all["x.to('cpu', torch.half)"] = x.to(torch::kCPU, torch::kHalf);
    all["torch.full_like(x, 2, dtype=torch.int32)"] = torch::full_like(x, 2, torch::kInt32);
    all["torch.arange(2, 5, dtype=torch.float64)"] = torch::arange(2, 5, torch::dtype<double>());
    all["torch.tensor([[1.5, 2], [3, 4]])"] = torch::tensor({{1.5, 2.0}, {3.0, 4.0}});
    all["torch.tensor([1, 2])"] = torch::tensor(std::vector<int>{1, 2});
    all["torch.tensor([1, 2]).int()"] = at::tensor(at::ArrayRef<int>({1, 2}));
    all["torch.tensor([[1, 3, 5], [2, 4, 6]]).double()"] =
        torch::from_blob(const_cast<double *>(memory), {2, 3}, {1, 2}, torch::kDouble);
    all["x[2, 3].cpu().double()"] = torch::tensor(x[2][3].item<double>(), torch::kF64);

    Tensor written = torch::zeros_like(x), sums = torch::empty({0}, x.options());
    written[0] = x[2];
    written[1][2] = 5;
    written.select(0, 2) += x[0];
    all["torch.stack([x[2], x.new_tensor([0, 0, 5, 0]), x[0]])"] = written;
    all["x.cumsum(1)"] = torch::cumsum_out(sums, x, 1);
    const Tensor leaf = x.detach().requires_grad_();
    all["3 * x * x"] = torch::autograd::grad({leaf.pow(3).sum()}, {leaf})[0];
    (leaf * 4).sum().backward();
    all["torch.full_like(x, 4)"] = leaf.grad();
    return all;
}

} // namespace

#ifdef WITH_CUDA
Tensor slow(const Tensor &x, bool on_current_stream);
Tensor column_sums(const Tensor &x);
int processors();
#endif

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
    m.attr("cxx11_abi") = _GLIBCXX_USE_CXX11_ABI;
    m.def("refuse", [] { TORCH_CHECK_NOT_IMPLEMENTED(false, "not today"); });
    m.def("warn", torch::wrap_pybind_function([] { TORCH_WARN("only ", 3, " left"); }));
    m.def("parabola", parabola);
    m.def("interleave", interleave);
    m.def("spellings", spellings, py::call_guard<py::gil_scoped_release>());
    m.def("element", [](const std::vector<Tensor> &all, int64_t i) { return all.back().const_data_ptr<float>()[i]; });
    m.def("keep", [](const Tensor &x) { kept = x.data_ptr<float>(); });
    m.def("kept", [](const Tensor &) { return *kept; });
    m.def("rounded", [](const Tensor &x) { return std::make_tuple(through<at::Half>(x), through<at::BFloat16>(x)); });
    m.def("limits", [] { return std::make_tuple(limits<at::Half>(), limits<at::BFloat16>()); });
    m.def("square",
          [](const Tensor &x, double scale, std::optional<Tensor> bias) { return Square::apply(x, scale, bias); });
    m.def("filled", [](at::IntArrayRef size, int64_t value, at::ScalarType dtype, at::Device device) {
        return torch::full(size, value, torch::dtype(dtype).device(device));
    });
    m.def("draw", [](at::Generator generator) { return at::rand({3}, generator); });
    m.def("same", [](Tensor x) { return x; });
    m.def("nothing", [] { return Tensor(); });
    m.def("size", [](const Tensor &x, int64_t dim) { return x.size(dim); });
    m.def("call_triple", call_triple);
#ifdef WITH_CUDA
    m.def("slow", slow);
    m.def("column_sums", column_sums);
    m.def("processors", processors);
#endif
}

#define LIBRARY(name, m) TORCH_LIBRARY(name, m)
#define KERNELS(name, key, m) TORCH_LIBRARY_IMPL(name, key, m)

KERNELS(TORCH_EXTENSION_NAME, CPU, m) {
    m.impl("triple", TORCH_FN(triple));
    m.impl("parabola", &parabola);
    m.impl("fill", [](Tensor &x, double value) { x.data_ptr<float>()[0] = static_cast<float>(value); });
}

KERNELS(TORCH_EXTENSION_NAME, Autograd, m) {
    m.impl("triple", [](const Tensor &x) { return Triple::apply(x); });
}

LIBRARY(TORCH_EXTENSION_NAME, m) {
    m.def("triple(Tensor x) -> Tensor");
    m.def("parabola(Tensor x, float factor=2) -> Tensor");
    m.def("fill(Tensor! x, float value) -> ()");
    m.def("pool(Tensor[] parts, int[] dims, *, str how='sum', ScalarType? dtype=None, Scalar shift=0) -> (Tensor, int)",
          pool);
    m.def("longer", [](std::string text, std::vector<int64_t> more) { return text + std::to_string(more.size()); });
}
