"""Loss scaling, which keeps small float16 gradients from rounding to zero."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tallow import _C, _core, cuda
from tallow._C import Tensor
from tallow._caller import warn

if TYPE_CHECKING:
    from tallow.optim import Optimizer

__all__ = ["GradScaler"]

_LARGEST_FLOAT32 = 3.4028234663852886e38


class _Check:
    """What unscaling found in one optimizer's gradients. The host waits for the answer once, when it first needs it."""

    def __init__(self, flags: list[Tensor]) -> None:
        self.flags = flags
        self.stepped = False
        self._overflowed: bool | None = None

    def overflowed(self) -> bool:
        if self._overflowed is None:
            self._overflowed = any(self.flags)
        return self._overflowed


def _refresh_per_optimizer_state() -> dict[str, Any]:
    """PyTorch's pickles name this, and PyTorch calls its own."""
    return {}


class GradScaler:
    """Scales the loss up and the gradients back down, skips steps that overflow, and adapts the scale."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and str(device).startswith("cuda") and not cuda.is_available():
            warn("GradScaler is disabled, since there is no GPU to use")
            enabled = False
        if enabled and not (growth_factor > 1 and backoff_factor < 1):
            raise AssertionError(
                f"growth_factor ({growth_factor}) must be above 1 and backoff_factor ({backoff_factor}) below"
            )
        self._device, self._enabled = device, enabled
        # step() has to learn on the host whether to go ahead, so the scale can live there too.
        self._scale = float(init_scale)
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval, self._growth_tracker = growth_interval, 0
        self._checks: dict[int, _Check] = {}

    def scale(self, outputs: Any) -> Any:
        """A tensor, or each of several, times the scale."""
        if not self._enabled:
            return outputs
        if isinstance(outputs, Tensor):
            widen = outputs.ndim == 0 and outputs.element_size() < 4  # the usual scale is beyond float16's range
            return (outputs.float() if widen else outputs) * self._scale
        if not isinstance(outputs, Iterable) or isinstance(outputs, str):
            raise ValueError(f"scale() takes a tensor or an iterable of tensors, not {type(outputs).__name__}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, (list, tuple)) else scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divides an optimizer's gradients by the scale, in place, as clipping them needs; at most once a step."""
        if not self._enabled:
            return
        if (check := self._checks.get(id(optimizer))) is not None:
            done = "step()" if check.stepped else "unscale_()"
            raise RuntimeError(f"{done} has already been called on this optimizer since the last update()")
        by_device: dict[_core.device, list[Tensor]] = {}
        for group in optimizer.param_groups:
            for param in group["params"]:
                if (grad := param.grad) is not None:
                    if grad.dtype is _core.float16:
                        raise ValueError("Attempting to unscale FP16 gradients: keep the parameters in float32")
                    by_device.setdefault(grad.device, []).append(grad)
        inverse = 1 / self._scale if self._scale else math.inf
        self._checks[id(optimizer)] = _Check([_C._unscale(grads, inverse) for grads in by_device.values()])

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscales the gradients if need be, and steps the optimizer unless one of them is infinite or NaN."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("GradScaler cannot step with a closure, whose gradients it would not unscale")
        if id(optimizer) not in self._checks:
            self.unscale_(optimizer)
        check = self._checks[id(optimizer)]
        if check.stepped:
            raise RuntimeError("step() has already been called on this optimizer since the last update()")
        if not check.flags:
            del self._checks[id(optimizer)]
            raise AssertionError("none of the optimizer's parameters has a gradient; call backward() before step()")
        result = None if check.overflowed() else optimizer.step(*args, **kwargs)
        check.stepped = True
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Ends an iteration: lowers the scale after an overflow, raises it after growth_interval without one."""
        if not self._enabled:
            return
        if new_scale is not None:
            self._scale = float(new_scale)
        elif not self._checks:
            raise AssertionError("no gradients have been checked; call step() or unscale_() before update()")
        elif any(check.overflowed() for check in self._checks.values()):
            self._scale *= self._backoff_factor
            self._growth_tracker = 0
        else:
            self._growth_tracker += 1
            if self._growth_tracker >= self._growth_interval:
                self._growth_tracker = 0
                if self._scale * self._growth_factor <= _LARGEST_FLOAT32:
                    self._scale *= self._growth_factor
        self._checks = {}

    def is_enabled(self) -> bool:
        """Whether anything is scaled at all."""
        return self._enabled

    def get_scale(self) -> float:
        """The current scale, or 1 when disabled."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """What the scale is multiplied by after a run of good steps."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Changes what the scale is multiplied by after a run of good steps."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What the scale is multiplied by after an overflow."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Changes what the scale is multiplied by after an overflow."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many good steps in a row raise the scale."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Changes how many good steps in a row raise the scale."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """The scale and how it adapts; empty when disabled."""
        if not self._enabled:
            return {}
        return {
            "scale": self._scale,
            "growth_factor": self._growth_factor,
            "backoff_factor": self._backoff_factor,
            "growth_interval": self._growth_interval,
            "_growth_tracker": self._growth_tracker,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes on what state_dict() gave; does nothing when disabled."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("the state is empty: it may come from a GradScaler that was disabled")
        self._scale = float(state_dict["scale"])
        self._growth_factor, self._backoff_factor = state_dict["growth_factor"], state_dict["backoff_factor"]
        self._growth_interval, self._growth_tracker = state_dict["growth_interval"], state_dict["_growth_tracker"]

    def __getstate__(self) -> dict[str, Any]:
        """In PyTorch's terms, as a scaler that starts from where this one stands."""
        start = {"_init_scale": self._scale, "_init_growth_tracker": self._growth_tracker}
        blank = {"_scale": None, "_growth_tracker": None}
        own = {name: value for name, value in vars(self).items() if name != "_checks"}
        return own | start | blank | {"_per_optimizer_states": collections.defaultdict(_refresh_per_optimizer_state)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _checks={})
        if state["_scale"] is None:
            self._scale, self._growth_tracker = float(state["_init_scale"]), state["_init_growth_tracker"]

    def _get_growth_tracker(self) -> int:
        return self._growth_tracker


class _CudaGradScaler(GradScaler):
    """GradScaler as tallow.cuda.amp has it, without the device argument."""

    def __init__(
        self,
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        super().__init__("cuda", init_scale, growth_factor, backoff_factor, growth_interval, enabled)
