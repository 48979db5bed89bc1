"""What use_deterministic_algorithms() does besides choosing algorithms."""

import sys
from types import ModuleType

from tallow import _C
from tallow._core import settings


class _Settings(ModuleType):
    @property
    def fill_uninitialized_memory(self) -> bool:
        """Whether empty() and its kin then give NaN, or the largest integer."""
        return not _C._get_setting(settings.LEAVE_EMPTY)

    @fill_uninitialized_memory.setter
    def fill_uninitialized_memory(self, on: bool) -> None:
        _C._set_setting(settings.LEAVE_EMPTY, not on)


sys.modules[__name__].__class__ = _Settings
