import copy
import math

import pytest
import torch
from torch import nn, optim
from torch.optim import lr_scheduler as schedules
from torch.optim import swa_utils


def cosine(start, end, progress):
    return end + (start - end) * math.cos(math.pi * progress / 2) ** 2


def sgd():
    return optim.SGD([torch.zeros(1, requires_grad=True)], lr=1.0, momentum=0.5)


def follow(scheduler, count, *args, option="lr"):
    seen = []
    for _ in range(count):
        seen.append(scheduler.optimizer.param_groups[0][option])
        scheduler.optimizer.step()
        scheduler.step(*args)
    return seen


# How to make each schedule, and its rate at an epoch.
CURVES = {
    "step": (lambda o: schedules.StepLR(o, 3, 0.5), lambda e: 0.5 ** (e // 3)),
    "milestones": (lambda o: schedules.MultiStepLR(o, [5, 2, 5], 0.5), lambda e: 0.5 ** ((e >= 2) + 2 * (e >= 5))),
    "exponential": (lambda o: schedules.ExponentialLR(o, 0.9), lambda e: 0.9**e),
    "constant": (lambda o: schedules.ConstantLR(o, 0.25, 6), lambda e: 0.25 if e < 6 else 1),
    "linear": (lambda o: schedules.LinearLR(o, 0.2, 0.8, 6), lambda e: min(0.2 + 0.1 * e, 0.8)),
    "polynomial": (lambda o: schedules.PolynomialLR(o, 8, 2), lambda e: max(1 - e / 8, 0) ** 2),
    "lambda": (lambda o: schedules.LambdaLR(o, lambda e: 1 / (e + 2)), lambda e: 1 / (e + 2)),
    "multiplicative": (lambda o: schedules.MultiplicativeLR(o, lambda e: e / (e + 1)), lambda e: 1 / (e + 1)),
    "cosine": (lambda o: schedules.CosineAnnealingLR(o, 5, 0.1), lambda e: cosine(1, 0.1, e / 5)),
    "restarts": (
        lambda o: schedules.CosineAnnealingWarmRestarts(o, 4, 2),
        lambda e: cosine(1, 0, e / 4 if e < 4 else (e - 4) / 8),
    ),
    "cyclic": (
        lambda o: schedules.CyclicLR(o, 1, 3, 2, 4, mode="triangular2"),
        lambda e: 1 + min(e % 6, (6 - e % 6) / 2) / 2 ** (e // 6),
    ),
    "one cycle": (
        lambda o: schedules.OneCycleLR(o, 2, 12, pct_start=0.25, div_factor=4, final_div_factor=5),
        lambda e: cosine(0.5, 2, e / 2) if e <= 2 else cosine(2, 0.1, (e - 2) / 9),
    ),
    "sequence": (
        lambda o: schedules.SequentialLR(o, [schedules.LinearLR(o, 0.25, 1, 3), schedules.ExponentialLR(o, 0.5)], [3]),
        lambda e: (e + 1) / 4 if e < 3 else 0.5 ** (e - 3),
    ),
    "chain": (
        lambda o: schedules.ChainedScheduler([schedules.ConstantLR(o, 0.1, 6), schedules.ExponentialLR(o, 0.5)]),
        lambda e: (0.1 if e < 6 else 1) * 0.5**e,
    ),
    "swa": (lambda o: swa_utils.SWALR(o, 0.2, 6), lambda e: cosine(1, 0.2, min(e / 6, 1))),
}


@pytest.mark.parametrize("name", CURVES)
def test_a_schedule_follows_its_curve_across_a_checkpoint(name):
    make, curve = CURVES[name]
    first, second = make(sgd()), make(sgd())
    rates = follow(first, 4)
    second.optimizer.load_state_dict(first.optimizer.state_dict())
    second.load_state_dict(copy.deepcopy(first.state_dict()))
    assert second.get_last_lr() == pytest.approx([curve(4)])
    assert rates + follow(second, 8) == pytest.approx([curve(epoch) for epoch in range(12)], abs=1e-12)


def test_resuming_by_last_epoch_does_not_decay_twice():
    first = schedules.ExponentialLR(sgd(), 0.5)
    follow(first, 2)
    assert follow(schedules.ExponentialLR(first.optimizer, 0.5, last_epoch=1), 2) == [0.25, 0.125]
    with pytest.raises(KeyError, match="initial_lr"):
        schedules.ExponentialLR(sgd(), 0.5, last_epoch=1)


def test_one_cycle_moves_adams_beta_against_the_rate_and_then_ends():
    adam = optim.Adam([torch.zeros(1, requires_grad=True)])
    scheduler = schedules.OneCycleLR(adam, 1, 4, pct_start=0.5, anneal_strategy="linear")
    assert [betas[0] for betas in follow(scheduler, 4, option="betas")] == pytest.approx([0.95, 0.85, 0.9, 0.95])
    with pytest.raises(ValueError, match="Tried to step"):
        scheduler.step()


def test_a_plateau_lowers_the_rate_after_patience_and_cooldown():
    scheduler = schedules.ReduceLROnPlateau(sgd(), factor=0.5, patience=1, cooldown=1, min_lr=0.2)
    assert follow(scheduler, 11, torch.tensor(3.0)) == [1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25, 0.25, 0.2, 0.2]


def test_a_users_schedule_and_a_rate_in_a_tensor():
    class Warmup(schedules._LRScheduler):
        def get_lr(self):
            return [base * (self.last_epoch + 1) for base in self.base_lrs]

    rate, param = torch.tensor(0.5), torch.zeros(1, requires_grad=True)
    param.grad = torch.ones(1)
    follow(Warmup(optim.SGD([param], lr=rate)), 2)
    assert (rate.item(), param.item()) == (1.5, -1.5)


@pytest.mark.parametrize(("decay", "expected"), [(None, 3), (0.5, 3.75)])
def test_an_averaged_model_keeps_the_mean_of_the_weights(decay, expected, device):
    model = nn.Sequential(nn.Linear(1, 1, bias=False), nn.BatchNorm1d(1)).to(device)
    averaged = swa_utils.AveragedModel(model, multi_avg_fn=decay and swa_utils.get_ema_multi_avg_fn(decay))
    for weight in (1, 2, 6):
        nn.init.constant_(model[0].weight, weight)
        averaged.update_parameters(model)
    swa_utils.update_bn([torch.tensor([[1.0], [3.0]]), torch.tensor([[4.0], [8.0]])], averaged, device)
    assert averaged.module[0].weight.item() == pytest.approx(expected)
    assert averaged.module[1].running_mean.item() == pytest.approx(4 * expected)


def test_a_schedule_keeps_its_own_copy_of_a_tensor_argument():
    given, optimizer = torch.tensor(0.875), torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=0.1)
    torch.optim.lr_scheduler.OneCycleLR(optimizer, given, total_steps=9, max_momentum=given)
    given.zero_()
    assert optimizer.param_groups[0]["max_momentum"] == optimizer.param_groups[0]["max_lr"] == 0.875
