"""Finding the forward line whose gradient fails."""

from __future__ import annotations

import os

from tallow import _C

__all__ = ["is_anomaly_check_nan_enabled", "is_anomaly_enabled"]

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_mode = (False, True)


def _forward_call() -> str:
    import traceback

    frames = [frame for frame in traceback.extract_stack() if not frame.filename.startswith(_PACKAGE)]
    return "".join(traceback.format_list(frames[-8:]))


def _switch(mode: tuple[bool, bool]) -> tuple[bool, bool]:
    global _mode
    before, _mode = _mode, mode
    _C._set_anomaly_detection(_forward_call if mode[0] else None, all(mode))
    return before


class detect_anomaly:
    """Inside the block, a failure or a NaN in the backward pass shows its forward line. It is slow."""

    def __init__(self, check_nan: bool = True) -> None:
        self.check_nan = check_nan

    def __enter__(self) -> None:
        self._before = _switch((True, self.check_nan))

    def __exit__(self, *exception: object) -> None:
        _switch(self._before)


class set_detect_anomaly(detect_anomaly):
    """Switches detect_anomaly on or off at once; as a context manager, only for the block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = _switch((bool(mode), check_nan))

    def __enter__(self) -> None:
        pass


def is_anomaly_enabled() -> bool:
    """Whether detect_anomaly is on."""
    return _mode[0]


def is_anomaly_check_nan_enabled() -> bool:
    """Whether detect_anomaly takes a NaN for a failure."""
    return _mode[1]
