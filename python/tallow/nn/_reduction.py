"""The ways to say how a loss is reduced."""

from __future__ import annotations

from tallow._caller import warn

NONE, MEAN, SUM = range(3)
_CODES = {"none": NONE, "mean": MEAN, "elementwise_mean": MEAN, "sum": SUM}


def get_enum(reduction: str) -> int:
    """The number by which the ops know a reduction."""
    if reduction not in _CODES:
        raise ValueError(f"{reduction} is not a valid value for reduction; use 'none', 'mean' or 'sum'")
    return _CODES[reduction]


def legacy_get_string(size_average: bool | None, reduce: bool | None, emit_warning: bool = True) -> str:
    """The reduction that the two old flags choose; one that is None counts as true."""
    reduction = "mean" if size_average is None or size_average else "sum"
    if reduce is not None and not reduce:
        reduction = "none"
    if emit_warning:
        warn(f"size_average and reduce are deprecated; pass reduction={reduction!r}")
    return reduction


def legacy_get_enum(size_average: bool | None, reduce: bool | None, emit_warning: bool = True) -> int:
    """The number of the reduction that the two old flags choose."""
    return get_enum(legacy_get_string(size_average, reduce, emit_warning))
