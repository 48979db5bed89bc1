"""How tensors print, where libraries reach for it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tallow._core import printing
from tallow._core.printing import set_printoptions


class _Options:
    def __init__(self) -> None:
        self.__dict__ = printing._options


PRINT_OPTS = _Options()
_str = _str_intern = printing.describe


@contextlib.contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """`set_printoptions` for a block."""
    before = dict(printing._options)
    set_printoptions(**options)
    try:
        yield
    finally:
        printing._options.update(before)
