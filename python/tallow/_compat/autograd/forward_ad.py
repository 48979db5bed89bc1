"""The switch by which libraries keep tangents out of a block."""

import contextlib
import threading
from collections.abc import Iterator

from tallow import _C
from tallow.autograd.forward_ad import _innermost


class _Switch(threading.local):
    is_on = True  # the core knows it only while a level is open


_switch = _Switch()


def _is_fwd_grad_enabled() -> bool:
    levels = _C._set_forward_levels(0)
    _C._set_forward_levels(levels)
    return _switch.is_on if _innermost.level < 0 else levels != 0


@contextlib.contextmanager
def _set_fwd_grad_enabled(mode: bool) -> Iterator[None]:
    was_on, levels = _switch.is_on, _C._set_forward_levels(-1 if mode else 0)
    _switch.is_on = mode
    try:
        yield
    finally:
        _switch.is_on = was_on
        _C._set_forward_levels(levels)
