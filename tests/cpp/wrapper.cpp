/* The C++ wrapper. tests/python/test_cpp.py builds and runs this. */
#include <cstdio>
#include <cstring>

#include "tallow/tallow.hpp"

using namespace tallow;
using Floats = std::vector<float>;

static int failures;
#define CHECK(...) (void)((__VA_ARGS__) || (std::fprintf(stderr, "line %d failed\n", __LINE__), failures++))

template <class Body> static bool throws(tl_status status, const char *words, Body body) {
    try {
        body();
    } catch (const Error &error) {
        return error.status == status && std::strstr(error.what(), words);
    }
    return false;
}

static void values_and_operators(tl_device device) {
    Tensor x = tensor(Floats{1, 2, 3, 4}, device), alias = x, copy = x.clone();
    x *= 2;
    CHECK(alias.values<float>() == Floats{2, 4, 6, 8});
    CHECK((1 - copy / 2 + (copy > 2.5)).values<float>() == Floats{0.5, 0, 0.5, 0});
    Tensor square = copy.reshape({2, 2});
    CHECK(matmul(square, square.t())[1].values<int>() == std::vector<int>{11, 25});
    CHECK(square.sum({1}, true).sizes() == Ints{2, 1} && square.mean().item() == 2.5);
    CHECK(call(tl_cat, Tensors{x, copy}, 0).numel() == 8 && call(tl_unbind, square, 0).size() == 2);
    CHECK(call(tl_max_along, copy, 0, false).second.item() == 3);
    Tensor moved = std::move(copy);
    CHECK(moved.defined() && !Tensor().defined() && zeros({}).dim() == 0);
}

static void gradients(tl_device device) {
    Tensor x = tensor(Floats{1, 2}, device, true);
    CHECK(!x.grad().defined());
    auto forward = [&](Tensors &saved) { return saved = {x}, x * x; };
    auto tripled = [](const Tensor &grad, const Tensors &saved) { return Tensors{3 * grad * saved[0], Tensor()}; };
    custom("Odd", {x, Tensor()}, forward, tripled).sum().backward();
    CHECK(x.grad().values<float>() == Floats{3, 6});
    CHECK(throws(TL_ERR_AUTOGRAD, "2 gradients for 1", [&] { custom("Odd", {x}, forward, tripled).sum().backward(); }));
    auto failing = [](const Tensor &, const Tensors &) -> Tensors { throw std::logic_error("no rule"); };
    CHECK(throws(TL_ERR_AUTOGRAD, "no rule", [&] { custom("Bad", {x}, forward, failing).sum().backward(); }));
    CHECK(tl_grad_enabled());
}

static void errors_and_memory() {
    CHECK(throws(TL_ERR_SHAPE, "matmul", [] { matmul(ones({2, 3}), ones({2, 3})); }));
    CHECK(throws(TL_ERR_DTYPE, "float64", [] { ones({2}).data<double>(); }));
    CHECK(throws(TL_ERR_ARGUMENT, "contiguous", [] { ones({2, 3}).t().data<float>(); }));
    tl_scope scope = tl_scope_begin(nullptr);
    Tensor kept = zeros({2});
    tl_scope_end(scope);
    kept.data<float>()[1] = 7;
    CHECK(kept.sum().item() == 7);
}

int main() try {
    errors_and_memory();
    for (tl_device_type type : {TL_CPU, TL_CUDA}) {
        if (tl_device_count(type) == 0) continue;
        values_and_operators({type, 0});
        gradients({type, 0});
    }
    tl_memory_stats stats;
    call(tl_get_memory_stats, tl_device{TL_CPU, 0}, &stats);
    CHECK(stats.allocated == 0);
    return failures != 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
