"""Types for annotations."""

from collections.abc import Callable
from typing import Any, TypeVar

T_co = _T_co = TypeVar("T_co", covariant=True)
_T = TypeVar("_T")
_collate_fn_t = Callable[[list[_T]], Any]
_worker_init_fn_t = Callable[[int], None]
