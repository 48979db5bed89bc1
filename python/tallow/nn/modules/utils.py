"""Small helpers for the arguments and state of layers."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

__all__ = ["consume_prefix_in_state_dict_if_present"]


def _expand(value: Any, count: int) -> tuple[Any, ...]:
    """One value for each of `count` dimensions, from a single value or a sequence."""
    return tuple(value) if isinstance(value, Iterable) else (value,) * count


def _ntuple(n: int, name: str = "parse") -> Callable[[Any], tuple[Any, ...]]:
    def expand(value: Any) -> tuple[Any, ...]:
        return _expand(value, n)

    expand.__name__ = name
    return expand


_single = _ntuple(1, "_single")
_pair = _ntuple(2, "_pair")
_triple = _ntuple(3, "_triple")
_quadruple = _ntuple(4, "_quadruple")


def _reverse_repeat_tuple(t: Iterable[int], n: int) -> tuple[int, ...]:
    return tuple(size for size in reversed(tuple(t)) for _ in range(n))


def _check_rank(layer: object, input: Any, *ranks: int, error: type[Exception] = ValueError) -> None:
    if input.dim() not in ranks:
        wanted = " or ".join(f"{rank}D" for rank in ranks)
        raise error(f"{type(layer).__name__}: expected {wanted} input, got shape {tuple(input.shape)}")


def _strip_keys(mapping: dict[str, Any], rename: Callable[[str], str]) -> None:
    for key in [key for key in mapping if rename(key) != key]:
        mapping[rename(key)] = mapping.pop(key)


def consume_prefix_in_state_dict_if_present(state_dict: dict[str, Any], prefix: str) -> None:
    """Removes a prefix such as "module." from the keys that have it, in place."""
    _strip_keys(state_dict, lambda key: key.removeprefix(prefix))
    _strip_keys(getattr(state_dict, "_metadata", {}), lambda path: f"{path}.".removeprefix(prefix)[:-1])
