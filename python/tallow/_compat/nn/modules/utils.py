"""A helper of the adaptive pools."""

from collections.abc import Sequence


def _list_with_default(out_size: Sequence[int | None] | int, defaults: Sequence[int]) -> list[int] | int:
    if isinstance(out_size, int):
        return out_size
    return [default if size is None else size for size, default in zip(out_size, defaults[-len(out_size) :])]
