"""What the optimizers whose update rule is in C have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.optim.optimizer import Optimizer, ParamsT, _evaluate

Group = dict[str, Any]

_NOT_NEGATIVE = ("lr", "lr_decay", "eps", "weight_decay", "momentum", "momentum_decay", "initial_accumulator_value")

# State that is a single number lives on the CPU, where the rules read and write it without queueing anything.
_NUMBERS = ("step", "mu_product", "eta", "mu")


def require(holds: object, name: str, value: object, wanted: str) -> None:
    """Refuses an option that is out of range."""
    if not holds:
        raise ValueError(f"Invalid {name}: {value}; it must be {wanted}")


def _check_options(options: Group) -> None:
    require(not isinstance(options["lr"], Tensor) or options["lr"].numel() == 1, "lr", options["lr"], "one number")
    for name in _NOT_NEGATIVE:
        if not isinstance(value := options.get(name, 0), tuple):
            require(value >= 0, name, value, "at least 0")
    if "betas" in options:
        betas = options["betas"]
        require(len(betas) == 2 and all(0 <= beta < 1 for beta in betas), "betas", betas, "two numbers in [0, 1)")


def _number(value: Any) -> Tensor:
    dtype = _core.float64 if _core.get_default_dtype() == _core.float64 else _core.float32
    return _core.tensor(float(value), dtype=dtype, device="cpu")


class RuleOptimizer(Optimizer):
    """An optimizer that gathers each group's tensors and hands them to one C function."""

    _unbuilt_options: tuple[str, ...] = ("differentiable", "capturable")

    def __init__(self, params: ParamsT, **defaults: Any) -> None:
        _check_options(defaults)
        super().__init__(params, defaults)

    def _state_names(self, group: Group) -> tuple[str, ...]:
        """What is kept for each parameter, in the order that the rule takes it."""
        raise NotImplementedError

    def _initial_value(self, name: str, group: Group) -> float:
        return 0

    def _update(self, group: Group, params: list[Tensor], grads: list[Any], state: list[Tensor]) -> None:
        raise NotImplementedError

    def add_param_group(self, param_group: Group) -> None:
        for name in self._unbuilt_options:
            if isinstance(param_group, dict) and param_group.get(name, self.defaults.get(name)):
                raise NotImplementedError(f"{type(self).__name__}({name}=True) is not supported")
        super().add_param_group(param_group)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Brings older checkpoints up to date: they lack options, count steps in an int, and keep None for no state."""
        super().__setstate__(state)
        for group in self.param_groups:
            for name, default in self.defaults.items():
                group.setdefault(name, False if isinstance(default, bool) else default)
        self._tidy_state()

    def _tidy_state(self) -> None:
        for kept in self.state.values():
            for name, value in list(kept.items()) if isinstance(kept, dict) else ():
                if value is None:
                    del kept[name]
                elif name in _NUMBERS:
                    kept[name] = _number(value)
                elif isinstance(value, Tensor) and value.is_sparse:  # PyTorch's momentum of sparse gradients
                    kept[name] = value.to_dense()

    def _new_state(self, name: str, param: Tensor, group: Group) -> Tensor:
        value = self._initial_value(name, group)
        if name in _NUMBERS:
            return _number(value)
        return _core.full_like(param, complex(value, value) if param.is_complex() else float(value))

    def _gather_state(self, group: Group, params: list[Tensor]) -> list[Tensor]:
        names = self._state_names(group)
        entries = [self.state[param] for param in params] if names else []
        try:
            return [kept[name] for kept in entries for name in names]
        except KeyError:
            for param, kept in zip(params, entries, strict=True):
                kept.update({name: self._new_state(name, param, group) for name in names if name not in kept})
            return [kept[name] for kept in entries for name in names]

    def _step_group(self, group: Group, params: list[Tensor]) -> None:
        if not params:
            return
        if params[0].is_cuda and "step" in self._state_names(group):
            self._refuse_capture()
        count = self.state.get(params[0], {}).get("step")
        if count is not None and not (isinstance(count, Tensor) and count.is_cpu):
            self._tidy_state()  # programs that move all the state to a GPU would otherwise wait for every counter
        self._update(group, params, [param.grad for param in params], self._gather_state(group, params))

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters that have a gradient, and returns the loss that `closure` computes, if given."""
        loss = _evaluate(closure)
        for group in self.param_groups:
            self._step_group(group, [param for param in group["params"] if param.grad is not None])
        return loss
