"""Initialisers, and the tools of nn.utils."""

import copy
import math

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune


def array(tensor):
    return tensor.detach().cpu().numpy()


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize(
    ("fill", "std"),
    [
        (nn.init.xavier_uniform_, math.sqrt(2 / 600)),
        (nn.init.xavier_normal_, math.sqrt(2 / 600)),
        (nn.init.kaiming_uniform_, math.sqrt(2 / 200)),
        (lambda tensor: nn.init.kaiming_normal_(tensor, mode="fan_out", nonlinearity="tanh"), 5 / 3 / 20),
    ],
)
def test_initialisers_have_their_spread(fill, std, device):
    assert array(fill(nn.Parameter(torch.empty(100, 50, 4, device=device)))).std() == pytest.approx(std, rel=0.03)


@pytest.mark.parametrize(
    ("a", "b", "recorded"),
    [
        (-2, 2, [1.5410, -0.2934, -0.7193, 0.5684, -1.0845, -1.3986]),
        (1, 3, [1.0447, 1.3377, 1.177, 1.2641, 1.6148, 1.7468]),
    ],
)
def test_trunc_normal_follows_the_seeded_stream(a, b, recorded):
    assert nn.init.trunc_normal_(torch.empty(6), a=a, b=b).tolist() == pytest.approx(recorded, abs=1e-4)


@pytest.mark.parametrize(("a", "b"), [(-2, 2), (1, 3), (-100, 100)])
def test_trunc_normal_has_its_distribution(a, b, device):
    drawn = np.sort(array(nn.init.trunc_normal_(torch.empty(10_000, device=device), a=a, b=b)))
    low, high, *below = (math.erf(x / math.sqrt(2)) for x in (a, b, *drawn))
    assert a <= drawn[0] and drawn[-1] <= b
    np.testing.assert_allclose((np.array(below) - low) / (high - low), np.linspace(0, 1, 10_000), atol=0.02)


def test_orthogonal_gives_orthogonal_rows(device):
    rows = array(nn.init.orthogonal_(torch.empty(3, 2, 4, device=device), gain=2)).reshape(3, 8)
    np.testing.assert_allclose(rows @ rows.T, 4 * np.eye(3), atol=1e-5)


def test_dirac_makes_a_convolution_the_identity():
    conv, x = nn.Conv2d(4, 4, 3, padding=1, groups=2, bias=False), torch.randn(1, 4, 3, 3)
    nn.init.dirac_(conv.weight, groups=2)
    np.testing.assert_allclose(array(conv(x)), array(x), atol=1e-6)


@pytest.mark.parametrize(("order", "norm"), [(2, 13), (1, 19), ("inf", 12)])
def test_clipping_scales_all_gradients_together(order, norm, device):
    first, second, unused = (nn.Parameter(torch.zeros(size, device=device)) for size in (2, 1, 1))
    first.grad, second.grad = torch.tensor([3.0, -4.0], device=device), torch.tensor([12.0], device=device)
    assert nn.utils.clip_grad_norm_([first, second, unused], 100, order).item() == pytest.approx(norm)
    assert second.grad.item() == 12
    nn.utils.clip_grad_norm_([first, second], 1, order)
    assert first.grad.tolist() == pytest.approx([3 / norm, -4 / norm])
    nn.utils.clip_grad_value_(first, 0.125)
    assert first.grad.tolist() == [0.125, -0.125]


def test_parameters_go_to_a_vector_and_back():
    layer = nn.Linear(2, 2)
    nn.utils.vector_to_parameters(torch.arange(6.0), layer.parameters())
    assert layer.bias.tolist() == [4, 5]
    assert nn.utils.parameters_to_vector(layer.parameters()).tolist() == list(range(6))


@pytest.mark.filterwarnings("ignore")
def test_weight_norm_trains_lengths_in_both_forms():
    layer = nn.utils.weight_norm(nn.Linear(3, 2))
    nn.init.constant_(layer.weight_g, 5)
    layer(torch.ones(3)).sum().backward()
    np.testing.assert_allclose((array(layer.weight_v.grad) * array(layer.weight_v)).sum(1), 0, atol=1e-5)
    newer = parametrizations.weight_norm(nn.Linear(3, 2))
    newer.load_state_dict(layer.state_dict())
    for weight in (newer.weight, nn.utils.remove_weight_norm(layer).weight):
        np.testing.assert_allclose(np.linalg.norm(array(weight), axis=1), 5, rtol=1e-5)
    assert list(layer.state_dict()) == ["bias", "weight"]


@pytest.mark.parametrize("normalise", [nn.utils.spectral_norm, parametrizations.spectral_norm])
def test_spectral_norm_converges_and_allows_two_forwards(normalise, device):
    layer, x = normalise(nn.Linear(4, 3).to(device), n_power_iterations=30), torch.ones(4, device=device)
    (layer(x) + layer(x)).sum().backward()
    assert np.linalg.norm(array(layer.weight), 2) == pytest.approx(1, abs=1e-4)


def test_a_parametrization_can_be_assigned_copied_and_removed():
    class Exp(nn.Module):
        def forward(self, x):
            return x.exp()

        def right_inverse(self, y):
            return y.log()

    layer = nn.Linear(1, 1)
    bias = layer.bias
    parametrize.register_parametrization(layer, "bias", Exp())
    layer.bias = torch.ones(1)
    assert (bias.item(), copy.deepcopy(layer).bias.item()) == (0, 1)
    with parametrize.cached():
        assert layer.bias is layer.bias
    parametrize.remove_parametrizations(layer, "bias")
    assert type(layer) is nn.Linear and layer.bias is bias and bias.item() == 1


def test_pruning_twice_chooses_among_what_is_left():
    layer = nn.Linear(2, 3)
    layer.weight.data = torch.tensor([[1.0, -6.0], [2.0, 3.0], [-4.0, 5.0]])
    prune.ln_structured(layer, "weight", 1, n=2, dim=0)
    prune.l1_unstructured(layer, "weight", 0.5)
    layer(torch.ones(2)).sum().backward()
    assert layer.weight_orig.grad.tolist() == [[0, 1], [0, 0], [0, 1]]
    assert prune.remove(layer, "weight").weight.tolist() == [[0, -6], [0, 0], [0, 5]] and not prune.is_pruned(layer)


def test_global_pruning_compares_across_layers():
    small, large = nn.Linear(2, 1), nn.Linear(2, 1)
    small.weight.data, large.weight.data = torch.tensor([[1.0, 2.0]]), torch.tensor([[4.0, 3.0]])
    prune.global_unstructured([(small, "weight"), (large, "weight")], prune.L1Unstructured, amount=3)
    assert (small.weight.tolist(), large.weight.tolist()) == ([[0, 0]], [[4, 0]])


def test_a_batch_norm_folds_into_its_convolution():
    model, x = nn.Sequential(nn.Conv2d(2, 3, 1, bias=False), nn.BatchNorm2d(3, momentum=1)), torch.randn(2, 2, 2, 2)
    model(x)
    np.testing.assert_allclose(array(nn.utils.fuse_conv_bn_eval(*model.eval())(x)), array(model(x)), atol=1e-5)
