"""NumPy's names for arguments, which PyTorch takes too."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def numpy_keywords(function: F) -> F:
    """Lets a function take `axis` for `dim`, and `keepdims` for `keepdim`."""

    @functools.wraps(function)
    def renaming(*args: Any, **keywords: Any) -> Any:
        for theirs, ours in (("axis", "dim"), ("keepdims", "keepdim")):
            if theirs in keywords and ours not in keywords:
                keywords[ours] = keywords.pop(theirs)
        return function(*args, **keywords)

    return cast("F", renaming)
