"""How tensors print, against text recorded from PyTorch."""

import pytest
import torch

RECORDED = [
    (lambda: torch.tensor(1.5), "tensor(1.5000)"),
    (lambda: torch.tensor([1, -20, 300]), "tensor([  1, -20, 300])"),
    (lambda: torch.tensor([True, False]), "tensor([ True, False])"),
    (
        lambda: torch.tensor([[1.0, 2.0], [3.0, -4.0]], requires_grad=True),
        "tensor([[ 1.,  2.],\n        [ 3., -4.]], requires_grad=True)",
    ),
    (lambda: torch.tensor([1e-5, 1.0], dtype=torch.float64), "tensor([1.0000e-05, 1.0000e+00], dtype=torch.float64)"),
    (lambda: torch.tensor([1e9, 2e9]), "tensor([1.0000e+09, 2.0000e+09])"),
    (
        lambda: torch.tensor([0.5, torch.nan, -torch.inf], dtype=torch.half),
        "tensor([0.5000,    nan,   -inf], dtype=torch.float16)",
    ),
    (lambda: torch.ones(1, requires_grad=True) * 2, "tensor([2.], grad_fn=<MulBackward0>)"),
    (lambda: torch.empty(0, 3, dtype=torch.int32), "tensor([], size=(0, 3), dtype=torch.int32)"),
    (lambda: torch.empty(2, device="meta"), "tensor(..., device='meta', size=(2,))"),
    (lambda: torch.arange(2000), "tensor([   0,    1,    2,  ..., 1997, 1998, 1999])"),
    (
        lambda: torch.arange(20.0) / 4,
        "tensor([0.0000, 0.2500, 0.5000, 0.7500, 1.0000, 1.2500, 1.5000, 1.7500, 2.0000,"
        "\n        2.2500, 2.5000, 2.7500, 3.0000, 3.2500, 3.5000, 3.7500, 4.0000, 4.2500,\n        4.5000, 4.7500])",
    ),
    (lambda: torch.zeros(2, 1, 2, dtype=torch.uint8), "tensor([[[0, 0]],\n\n        [[0, 0]]], dtype=torch.uint8)"),
    (lambda: torch.nn.Parameter(torch.ones(1)), "Parameter containing:\ntensor([1.], requires_grad=True)"),
    (lambda: torch.ones(2, 2).max(0), "torch.return_types.max(\nvalues=tensor([1., 1.]),\nindices=tensor([0, 0]))"),
    (lambda: torch.ones(2, 3).shape, "torch.Size([2, 3])"),
]


@pytest.mark.parametrize(("make", "text"), RECORDED, ids=range(len(RECORDED)))
def test_repr(make, text):
    assert repr(make()) == text


def test_print_options():
    try:
        torch.set_printoptions(precision=1, threshold=4, edgeitems=1)
        assert str(torch.arange(6) / 2) == "tensor([0.0,  ..., 2.5])"
        torch.set_printoptions(profile="short", sci_mode=True)
        assert str(torch.tensor([0.25])) == "tensor([2.50e-01])"
    finally:
        torch.set_printoptions(profile="default")


def test_a_single_number_formats_as_one_and_a_gpu_is_named(device):
    x = torch.tensor(0.5, device=device)
    assert f"{x:.2f} {x} {x[None]}" == "0.50 0.5 tensor([0.5000]" + (", device='cuda:0')" if x.is_cuda else ")")
