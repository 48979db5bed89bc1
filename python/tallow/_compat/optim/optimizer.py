"""What other libraries' optimizers borrow from PyTorch's."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from tallow._C import Tensor
from tallow.autograd.grad_mode import set_grad_enabled

_dispatch_sqrt = math.sqrt


def _use_grad_for_differentiable(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def stepped(self: Any, *args: Any, **keywords: Any) -> Any:
        with set_grad_enabled(self.defaults["differentiable"]):
            return step(self, *args, **keywords)

    return stepped


def _default_to_fused_or_foreach(params: Any, differentiable: bool, use_fused: bool = False) -> tuple[bool, bool]:
    return False, False  # a loop over tensors fuses as well as anything


def _get_capturable_supported_devices(supports_xla: bool = True) -> list[str]:
    return ["cuda"]


def _get_value(x: Any) -> Any:
    return x.item() if isinstance(x, Tensor) else x
