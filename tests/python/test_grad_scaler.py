import math

import pytest
import torch


def setup(device, **options):
    params = [torch.zeros(size, device=device, requires_grad=True) for size in (3, 0, 1)]
    return params, torch.optim.SGD(params, lr=1), torch.amp.GradScaler(device, **options)


def backward(params, scaler, slope):
    scaler.scale(params[0].sum() + params[1].sum() + slope * params[2].sum()).backward()


@pytest.mark.parametrize("bad", [math.inf, -math.inf, math.nan])
def test_an_overflow_skips_the_step_and_lowers_the_scale(bad, device):
    params, optimizer, scaler = setup(device, init_scale=8, growth_interval=2)
    seen = []
    for slope in (1, bad, 1, 1):
        optimizer.zero_grad()
        backward(params, scaler, slope)
        scaler.step(optimizer)
        scaler.update()
        seen.append((params[0][0].item(), scaler.get_scale()))
    assert seen == [(-1, 8), (-1, 4), (-2, 4), (-3, 8)]


def test_large_finite_gradients_are_not_an_overflow(device):
    params, optimizer, scaler = setup(device, init_scale=1)
    scaler.scale(params[0].sum() * 2.0**127).backward()
    scaler.step(optimizer)
    assert params[0].tolist() == [-(2.0**127)] * 3


def test_gradients_are_unscaled_once(device):
    params, optimizer, scaler = setup(device)
    backward(params, scaler, 3)
    assert params[2].grad.item() == 3 * 65536
    scaler.unscale_(optimizer)
    with pytest.raises(RuntimeError, match="already"):
        scaler.unscale_(optimizer)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match="already"):
        scaler.step(optimizer)
    assert params[2].item() == -3


def test_a_disabled_scaler_only_steps(device):
    params, optimizer, scaler = setup(device, enabled=False)
    backward(params, scaler, 3)
    scaler.step(optimizer)
    scaler.update()
    assert (params[2].item(), scaler.get_scale(), scaler.state_dict()) == (-3, 1, {})


def test_the_state_survives_a_checkpoint(device):
    saved = {"scale": 4.0, "growth_factor": 3.0, "backoff_factor": 0.25, "growth_interval": 7, "_growth_tracker": 6}
    params, optimizer, scaler = setup(device)
    scaler.load_state_dict(saved)
    backward(params, scaler, 1)
    scaler.step(optimizer)
    scaler.update()
    assert scaler.state_dict() == saved | {"scale": 12.0, "_growth_tracker": 0}


def test_float16_parameters_are_refused(device):
    param = torch.zeros(1, dtype=torch.float16, device=device, requires_grad=True)
    scaler = torch.amp.GradScaler(device, init_scale=2)
    scaler.scale(param.sum()).backward()
    with pytest.raises(ValueError, match="FP16"):
        scaler.step(torch.optim.SGD([param]))
