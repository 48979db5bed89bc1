"""Building a module without drawing its parameters."""

from __future__ import annotations

from typing import Any

from tallow.nn.common_types import _Device
from tallow.nn.modules.module import Module


def skip_init(module_cls: type[Module], *args: Any, device: _Device = "cpu", **kwargs: Any) -> Module:
    """Builds a module, which must take `device=`, with the elements of its tensors unset."""
    return module_cls(*args, device="meta", **kwargs).to_empty(device=device)
