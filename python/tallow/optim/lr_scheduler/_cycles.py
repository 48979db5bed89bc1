"""Schedules that follow a wave."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

from tallow.optim._rule import Group, require
from tallow.optim.lr_scheduler._base import LRScheduler, _function_state, _per_group
from tallow.optim.optimizer import Optimizer


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) / 2 * (1 + math.cos(math.pi * progress))


class CosineAnnealingLR(LRScheduler):
    """Takes the rates down to eta_min along half a cosine of T_max epochs, and then up again."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        if self._is_initial or self.last_epoch == 0:
            return self._rates()
        before, now = (_cosine(1, 0, epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        if (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:  # at the bottom there is no height left to scale
            return [
                rate + (base - self.eta_min) * now for rate, base in zip(self._rates(), self.base_lrs, strict=False)
            ]
        return [self.eta_min + (rate - self.eta_min) * now / before for rate in self._rates()]

    def _get_closed_form_lr(self) -> list[Any]:
        return [_cosine(base, self.eta_min, self.last_epoch / self.T_max) for base in self.base_lrs]


class CosineAnnealingWarmRestarts(LRScheduler):
    """Half cosines that each start again from the initial rates, and are T_mult times as long as the one before."""

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        require(isinstance(T_0, int) and T_0 > 0, "T_0", T_0, "a positive integer")
        require(isinstance(T_mult, int) and T_mult > 0, "T_mult", T_mult, "a positive integer")
        require(isinstance(eta_min, (int, float)), "eta_min", eta_min, "a number")
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Moves on by one epoch, or to the one given, which may be a fraction."""
        if epoch is None:
            self.T_cur = self.T_cur + 1 if self.last_epoch >= 0 else 0
            epoch = self.last_epoch + 1
        else:
            require(epoch >= 0, "epoch", epoch, "at least 0")
            self.T_cur, self.T_i = epoch, self.T_0
        if self.T_mult == 1:
            self.T_cur %= self.T_i
        while self.T_cur >= self.T_i:
            self.T_cur -= self.T_i
            self.T_i *= self.T_mult
        self.last_epoch = math.floor(epoch)
        self._set_rates(self.get_lr())


class _Cycling(LRScheduler):
    """A schedule that can move the momentum, or Adam's first beta, against the rate."""

    def _prepare_momentum(self, cycle_momentum: bool, low: Any, high: Any, last_epoch: int) -> None:
        self.cycle_momentum = cycle_momentum
        if not cycle_momentum:
            return
        self.use_beta1 = "betas" in self.optimizer.defaults
        if not self.use_beta1 and "momentum" not in self.optimizer.defaults:
            raise ValueError(f"cycle_momentum needs momentum or betas, and {type(self.optimizer).__name__} has neither")
        if last_epoch == -1:
            self._store("base_momentum", _per_group("base_momentum", low, self.optimizer))
            self._store("max_momentum", _per_group("max_momentum", high, self.optimizer))

    def _store(self, name: str, values: Iterable[Any]) -> None:
        for group, value in zip(self.optimizer.param_groups, values, strict=True):
            group[name] = value

    def _set_momentum(self, group: Group, momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, *group["betas"][1:])
        else:
            group["momentum"] = momentum


class CyclicLR(_Cycling):
    """Moves the rates up and down between two bounds, batch by batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: float | list[float],
        max_lr: float | list[float],
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: float = 0.8,
        max_momentum: float = 0.9,
        last_epoch: int = -1,
    ) -> None:
        modes = ("triangular", "triangular2", "exp_range")
        require(scale_fn is not None or mode in modes, "mode", mode, f"one of {modes}")
        self._attach(optimizer)
        base_lrs = _per_group("base_lr", base_lr, optimizer)
        self.max_lrs = _per_group("max_lr", max_lr, optimizer)
        self.total_size = float(step_size_up + (step_size_up if step_size_down is None else step_size_down))
        self.step_ratio = step_size_up / self.total_size
        self.mode, self.gamma, self._scale_fn_custom = mode, gamma, scale_fn
        self.scale_mode = scale_mode if scale_fn else "iterations" if mode == "exp_range" else "cycle"
        self._prepare_momentum(cycle_momentum, base_momentum, max_momentum, last_epoch)
        if cycle_momentum:
            self.base_momentums = _per_group("base_momentum", base_momentum, optimizer)
            self.max_momentums = _per_group("max_momentum", max_momentum, optimizer)
        if last_epoch == -1:
            self._set_rates(base_lrs)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = base_lrs

    def scale_fn(self, x: float) -> float:
        """How much of its full height the wave has, at a cycle or an iteration."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        return self._built_in_scale()(x)

    def _built_in_scale(self) -> Callable[[float], float]:
        if self.mode == "exp_range":
            return functools.partial(self._exp_range_scale_fn, self.gamma)
        return self._triangular2_scale_fn if self.mode == "triangular2" else self._triangular_scale_fn

    # Pickles name these three.

    @staticmethod
    def _triangular_scale_fn(x: float) -> float:
        return 1.0

    @staticmethod
    def _triangular2_scale_fn(x: float) -> float:
        return math.pow(0.5, x - 1)

    @staticmethod
    def _exp_range_scale_fn(gamma: float, x: float) -> float:
        return math.pow(gamma, x)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_scale_fn_ref": self._built_in_scale()}

    def get_lr(self) -> list[Any]:
        cycles, phase = divmod(self.last_epoch / self.total_size, 1)
        height = phase / self.step_ratio if phase < self.step_ratio else (1 - phase) / (1 - self.step_ratio)
        height *= self.scale_fn(int(cycles) + 1 if self.scale_mode == "cycle" else self.last_epoch)
        if self.cycle_momentum:
            for group, low, high in zip(
                self.optimizer.param_groups, self.base_momentums, self.max_momentums, strict=False
            ):
                self._set_momentum(group, high - (high - low) * height)
        return [low + (high - low) * height for low, high in zip(self.base_lrs, self.max_lrs, strict=False)]

    def state_dict(self) -> dict[str, Any]:
        state = {name: value for name, value in super().state_dict().items() if name != "_scale_fn_ref"}
        return state | {"_scale_fn_custom": _function_state(self._scale_fn_custom)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if saved := state_dict.get("_scale_fn_custom"):
            vars(self._scale_fn_custom).update(saved)
        super().load_state_dict(state_dict | {"_scale_fn_custom": self._scale_fn_custom})


def _phase(end_step: float, start: tuple[str, str], end: tuple[str, str]) -> dict[str, Any]:
    """A stretch of OneCycleLR, as checkpoints hold it. Its ends name a group's rate and momentum."""
    return {
        "end_step": end_step,
        "start_lr": start[0],
        "end_lr": end[0],
        "start_momentum": start[1],
        "end_momentum": end[1],
    }


class OneCycleLR(_Cycling):
    """Takes the rates up to max_lr and then far below where they began, batch by batch."""

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | list[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | list[float] = 0.85,
        max_momentum: float | list[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        counts: list[Any] = [epochs, steps_per_epoch] if total_steps is None else [total_steps]
        if not all(isinstance(count, int) and count > 0 for count in counts):
            raise ValueError(
                f"total_steps, or else epochs and steps_per_epoch, must be positive integers, not {counts}"
            )
        require(0 <= pct_start <= 1, "pct_start", pct_start, "in [0, 1]")
        require(anneal_strategy in ("cos", "linear"), "anneal_strategy", anneal_strategy, "'cos' or 'linear'")
        self._attach(optimizer)
        self.total_steps: int = math.prod(counts)
        self._anneal_func_type = anneal_strategy
        start, peak, end = ("initial_lr", "max_momentum"), ("max_lr", "base_momentum"), ("min_lr", "max_momentum")
        rise = float(pct_start * self.total_steps) - 1
        self._schedule_phases = [_phase(rise, start, peak)]
        if three_phase:
            self._schedule_phases.append(_phase(2 * rise, peak, start))
        self._schedule_phases.append(_phase(self.total_steps - 1, start if three_phase else peak, end))
        peaks = _per_group("max_lr", max_lr, optimizer)
        self._prepare_momentum(cycle_momentum, base_momentum, max_momentum, last_epoch)
        if last_epoch == -1:
            self._store("initial_lr", [rate / div_factor for rate in peaks])
            self._store("max_lr", peaks)
            self._store("min_lr", [rate / div_factor / final_div_factor for rate in peaks])
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[Any]:
        if self.last_epoch > self.total_steps:
            raise ValueError(f"Tried to step {self.last_epoch} times, but OneCycleLR has {self.total_steps} steps")
        ends = [phase["end_step"] for phase in self._schedule_phases]
        number = next((i for i, end in enumerate(ends) if self.last_epoch <= end), len(ends) - 1)
        phase, began = self._schedule_phases[number], ends[number - 1] if number else 0
        progress = (self.last_epoch - began) / (ends[number] - began) if ends[number] != began else 1

        def current(group: Group, what: str) -> Any:
            start, end = group[phase[f"start_{what}"]], group[phase[f"end_{what}"]]
            return (
                _cosine(start, end, progress) if self._anneal_func_type == "cos" else start + (end - start) * progress
            )

        if self.cycle_momentum:
            for group in self.optimizer.param_groups:
                self._set_momentum(group, current(group, "momentum"))
        return [current(group, "lr") for group in self.optimizer.param_groups]
