"""How tensors print, where libraries reach for it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tallow._C import Tensor
from tallow._core import printing
from tallow._core.printing import set_printoptions


class _Options:
    def __init__(self) -> None:
        self.__dict__ = printing._options


PRINT_OPTS = _Options()
_str = _str_intern = printing.describe


def _tensor_str(self: Tensor, indent: int) -> str:
    """The values alone, in their brackets."""
    values = printing._shown(self.detach())
    style = printing._number_style(list(printing._numbers(values)), self.is_floating_point())
    return printing._bracketed(values, self.ndim, indent, *style)


@contextlib.contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """`set_printoptions` for a block."""
    before = dict(printing._options)
    set_printoptions(**options)
    try:
        yield
    finally:
        printing._options.update(before)
