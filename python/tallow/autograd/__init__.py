"""Automatic differentiation."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tallow import _unbuilt
from tallow.autograd import _methods as _methods
from tallow.autograd import forward_ad, graph, hooks
from tallow.autograd._passes import backward, grad
from tallow.autograd.anomaly_mode import detect_anomaly, set_detect_anomaly
from tallow.autograd.function import Function
from tallow.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from tallow.autograd.gradcheck import gradcheck, gradgradcheck
from tallow.autograd.variable import Variable

if TYPE_CHECKING:
    from tallow.autograd import functional as functional
    from tallow.autograd import profiler as profiler

__all__ = [
    "Function",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "forward_ad",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "graph",
    "hooks",
    "inference_mode",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup("tallow.autograd", name)
