"""The switches that let a GPU round float32 to TF32, or sum in 16 bits."""

import pytest
import torch
from torch import backends


@pytest.fixture(autouse=True)
def restored():
    from tallow._core import settings

    with settings.precisions_restored():
        settings._precisions.clear()
        backends.fp32_precision = "none"
        yield


pytestmark = pytest.mark.tallow_only
ALL, GPU, MATMUL, CONV = backends, backends.cudnn, backends.cuda.matmul, backends.cudnn.conv

# What is set, and the precisions that PyTorch 2.13 then reports for products and for convolutions.
RECORDED = [
    ([], "none", "tf32"),
    ([(ALL, "fp32_precision", "ieee")], "ieee", "ieee"),
    ([(ALL, "fp32_precision", "tf32")], "tf32", "tf32"),
    ([(ALL, "fp32_precision", "bf16")], "none", "none"),
    ([(ALL, "fp32_precision", "ieee"), (ALL, "fp32_precision", "none")], "none", "tf32"),
    ([(GPU, "fp32_precision", "ieee")], "ieee", "ieee"),
    ([(CONV, "fp32_precision", "ieee")], "none", "ieee"),
    ([(MATMUL, "fp32_precision", "tf32")], "tf32", "tf32"),
    ([(GPU, "allow_tf32", False)], "none", "none"),
    ([(GPU, "allow_tf32", True), (ALL, "fp32_precision", "ieee")], "ieee", "tf32"),
    ([(MATMUL, "allow_tf32", True), (ALL, "fp32_precision", "ieee")], "tf32", "ieee"),
    ([(MATMUL, "allow_tf32", False), (ALL, "fp32_precision", "tf32")], "ieee", "tf32"),
]


@pytest.mark.parametrize(("changes", "of_products", "of_convolutions"), RECORDED)
def test_a_narrow_setting_follows_a_wider_one_and_takes_effect(device, changes, of_products, of_convolutions):
    for change in changes:
        setattr(*change)
    assert (MATMUL.fp32_precision, CONV.fp32_precision) == (of_products, of_convolutions)
    assert (MATMUL.allow_tf32, GPU.allow_tf32) == (of_products == "tf32", of_convolutions == "tf32")

    fine = 1 + 2.0**-13  # which TF32 rounds to 1
    x, picking = torch.full((8, 64, 16, 16), fine, device=device), torch.zeros(64, 64, 3, 3, device=device)
    picking[:, :, 1, 1] = torch.eye(64)
    has_tf32 = device == "cuda" and torch.cuda.get_device_capability()[0] >= 8
    for precision, result in [
        (of_products, x.view(-1, 64) @ torch.eye(64, device=device)),
        (of_convolutions, torch.conv2d(x, picking)),
    ]:
        assert result.mean().item() == pytest.approx(1 if has_tf32 and precision == "tf32" else fine, abs=2e-5)


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_recurrent_layers_have_a_setting_of_their_own(device, precision):
    MATMUL.fp32_precision = CONV.fp32_precision = "tf32" if precision == "ieee" else "ieee"
    GPU.rnn.fp32_precision = precision
    fine, layer = 1 + 2.0**-13, torch.nn.RNN(128, 128, nonlinearity="relu", bias=False, device=device)
    torch.nn.init.eye_(layer.weight_ih_l0)
    torch.nn.init.zeros_(layer.weight_hh_l0)
    rounds = device == "cuda" and torch.cuda.get_device_capability()[0] >= 8 and precision == "tf32"
    result = layer(torch.full((4, 64, 128), fine, device=device))[0]
    assert result.mean().item() == pytest.approx(1 if rounds else fine, abs=2e-5)


def test_a_block_has_its_own_settings():
    with backends.flags(fp32_precision="ieee"), backends.cudnn.flags(enabled=False, allow_tf32=False):
        assert (MATMUL.fp32_precision, CONV.fp32_precision, GPU.enabled) == ("ieee", "ieee", False)
    assert (MATMUL.fp32_precision, CONV.fp32_precision, GPU.enabled, GPU.allow_tf32) == ("none", "tf32", True, True)


@pytest.mark.parametrize("precision", ["bf16", "fast", None])
def test_an_unknown_precision_is_refused(precision):
    with pytest.raises(RuntimeError, match=repr(precision)):
        CONV.fp32_precision = precision


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize(("dtype", "name"), [(torch.float16, "fp16"), (torch.bfloat16, "bf16")])
def test_long_sums_of_16_bit_products_are_rounded_once(device, monkeypatch, dtype, name, allowed):
    monkeypatch.setattr(MATMUL, f"allow_{name}_reduced_precision_reduction", allowed)
    assert getattr(MATMUL, f"allow_{name}_reduced_precision_reduction") is allowed
    half = torch.randint(0, 8, (8, 1 << 14), generator=torch.Generator().manual_seed(0))
    terms = torch.cat([half, -half.flip(0)], 1)  # the two halves' sums are large, and nearly cancel
    got = terms.to(device, dtype) @ torch.ones(1 << 15, 8, dtype=dtype, device=device)
    assert torch.equal(got[:, 0].cpu(), terms.sum(1).to(dtype))
