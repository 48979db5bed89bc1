"""The back ends' own softmax and attention, at sizes that reach them, against float64 formulas."""

import pytest
import torch
import torch.nn.functional as F


def relative_error(got, expected):
    return ((got.double().cpu() - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-6), (torch.bfloat16, 5e-3)])
@pytest.mark.parametrize("shape", [(5, 3), (70, 64), (3, 333), (40, 1024), (2, 20_001)])
def test_softmax_of_rows(device, dtype, tolerance, shape):
    torch.manual_seed(0)
    x = (torch.randn(shape) * 4).to(dtype)
    x[0, :-1] = -torch.inf
    exponentials = x.double().exp()
    expected = exponentials / exponentials.sum(1, keepdim=True)
    assert relative_error(x.to(device).softmax(1), expected) < tolerance
    assert relative_error(x.to(device).log_softmax(1)[1:], expected.log()[1:]) < tolerance
    target = torch.full(shape[:1], shape[1] - 1, device=device)
    assert relative_error(F.cross_entropy(x.to(device), target), -expected[:, -1].log().mean()) < tolerance
    x[1, 1] = torch.nan
    assert x.to(device).softmax(1).isnan().sum(1).tolist() == [0, shape[1]] + [0] * (shape[0] - 2)


def formula(query, key, value, seen):
    weights = (query @ key.mT / query.shape[-1] ** 0.5).exp() * seen
    return weights / weights.sum(-1, keepdim=True).clamp(min=1e-300) @ value


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.bfloat16, 1e-2)])
@pytest.mark.parametrize("masking", ["none", "causal", "padding", "keys"])
def test_attention_and_its_gradients(device, dtype, tolerance, masking):
    torch.manual_seed(0)
    queries, keys, width = (101, 75, 24) if device == "cpu" else (520, 520 if masking == "causal" else 600, 64)
    if device != "cpu" and masking == "keys":
        queries = keys = 512
    drawn = [torch.randn(2, length, 4, width).to(dtype).transpose(1, 2) for length in (queries, keys, keys, queries)]
    seen, mask = torch.ones(queries, keys), None
    if masking == "causal":
        seen = seen.tril()
    if masking == "padding":
        seen = torch.rand(2, 1, queries, keys) < 0.7
        seen[0, 0, 3] = False
        mask = seen.to(device)
    if masking == "keys":  # a padded batch: one row of mask for all queries
        seen = torch.arange(keys) < torch.tensor([keys, keys * 2 // 5]).view(2, 1, 1, 1)
        mask = seen.to(device)
    exact, ours = (
        [t.to(*place).requires_grad_() for t in drawn[:3]] for place in [(torch.float64,), (device, dtype, False, True)]
    )
    expected, got = formula(*exact, seen), F.scaled_dot_product_attention(*ours, mask, is_causal=masking == "causal")
    assert relative_error(got, expected) < tolerance
    slopes = torch.autograd.grad(expected, exact, drawn[3].double(), create_graph=True)
    for mine, theirs in zip(torch.autograd.grad(got, ours, drawn[3].to(device), retain_graph=True), slopes):
        assert relative_error(mine, theirs) < tolerance
    if torch.__version__.endswith("tallow") and mask is None:  # PyTorch's fused kernels stop at one derivative
        (slope,) = torch.autograd.grad(got, ours[0], drawn[3].to(device), create_graph=True)
        curvatures = [
            torch.autograd.grad(s.square().sum(), leaves[1])[0] for s, leaves in ((slope, ours), (slopes[0], exact))
        ]
        assert relative_error(*curvatures) < 2 * tolerance
