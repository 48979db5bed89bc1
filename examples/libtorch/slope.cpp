/* A program that is written for libtorch. */
#include <torch/torch.h>

int main() {
    const torch::Tensor x = torch::tensor({{1.0, 2.0}, {3.0, 4.0}}, torch::requires_grad());
    x.pow(2).sum().backward();
    std::cout << x.grad() << '\n';
}
