"""The base of the schedules."""

from __future__ import annotations

from collections.abc import Iterable
from types import FunctionType
from typing import Any

from tallow._C import Tensor
from tallow._caller import warn
from tallow.optim.optimizer import Optimizer

EPOCH_DEPRECATION_WARNING = (
    "The epoch parameter of `scheduler.step()` is deprecated: it sets the rate from the initial one, which undoes any "
    "other change. Call `step()` with no argument; only ReduceLROnPlateau takes a metric"
)


def _snapshot(rate: Any) -> Any:
    return rate.clone() if isinstance(rate, Tensor) else rate


def _per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """An option that is given once for all the groups, or once for each."""
    count = len(optimizer.param_groups)
    if not isinstance(value, (list, tuple)):
        return [_snapshot(value) for _ in range(count)]
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but the optimizer has {count} parameter groups")
    return [_snapshot(each) for each in value]


def _function_state(function: object) -> dict[str, Any] | None:
    """Plain functions are not saved; the attributes of a callable object are."""
    return None if isinstance(function, FunctionType) or not hasattr(function, "__dict__") else dict(vars(function))


def _has_stepped(optimizer: Optimizer) -> bool:
    """A wrapper's step may be that of the optimizer inside it."""
    inner = vars(optimizer).get("optimizer")
    return getattr(optimizer, "_opt_called", False) or (isinstance(inner, Optimizer) and _has_stepped(inner))


class LRScheduler:
    """The base of every schedule. A subclass defines get_lr(), which step() calls once last_epoch has advanced."""

    _get_lr_called_within_step = False
    _is_initial = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch == -1:
                group.setdefault("initial_lr", _snapshot(group["lr"]))
            elif "initial_lr" not in group:
                raise KeyError(f"to resume at last_epoch={last_epoch}, parameter group {number} needs an 'initial_lr'")
        self.base_lrs = [_snapshot(group["initial_lr"]) for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")
        self.optimizer = optimizer

    def _initial_step(self) -> None:
        self._step_count = 0
        self._is_initial = True
        self.step()
        self._is_initial = False

    def _rates(self) -> list[Any]:
        return [_snapshot(group["lr"]) for group in self.optimizer.param_groups]

    def _set_rates(self, rates: Iterable[Any]) -> None:
        for group, rate in zip(self.optimizer.param_groups, rates, strict=False):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(float(rate))
            else:
                group["lr"] = rate
        self._last_lr = self._rates()

    def get_lr(self) -> list[Any]:
        """The rate of each group for last_epoch; only step() should call it."""
        raise NotImplementedError(f"{type(self).__name__} does not define get_lr()")

    def get_last_lr(self) -> list[Any]:
        """The rate that the latest step gave each group."""
        return self._last_lr

    def step(self, epoch: int | None = None) -> None:
        """Moves on by one epoch, or to the one given."""
        if self._step_count == 1 and not _has_stepped(self.optimizer):
            warn("`lr_scheduler.step()` was called before `optimizer.step()`, which skips the schedule's first rate")
        if epoch is not None:
            warn(EPOCH_DEPRECATION_WARNING)
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None = None) -> None:
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._get_lr_called_within_step = True
        try:
            self._set_rates(self.get_lr() if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)())
        finally:
            self._get_lr_called_within_step = False

    def state_dict(self) -> dict[str, Any]:
        """Everything but the optimizer."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes on what state_dict() gave."""
        vars(self).update(state_dict)


class _LRScheduler(LRScheduler):
    """The name that older programs subclass."""
