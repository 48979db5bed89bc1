"""How tensors print."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._core.levels import unmapped
from tallow._core.sparse import parts_of
from tallow._types import DTYPES, strided

__all__ = ["set_printoptions"]

_DEFAULTS: dict[str, Any] = {"precision": 4, "threshold": 1000, "edgeitems": 3, "linewidth": 80, "sci_mode": None}
_PROFILES = {"default": {}, "short": {"precision": 2, "edgeitems": 2}, "full": {"threshold": math.inf}}
_options = dict(_DEFAULTS)


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors print. A profile, 'default', 'short' or 'full', applies before the other arguments."""
    if profile is not None:
        if profile not in _PROFILES:
            raise ValueError(f"profile must be one of {list(_PROFILES)}, not {profile!r}")
        _options.update(_DEFAULTS | _PROFILES[profile])  # type: ignore[operator]
    asked = {"precision": precision, "threshold": threshold, "edgeitems": edgeitems, "linewidth": linewidth}
    _options.update({name: value for name, value in asked.items() if value is not None}, sci_mode=sci_mode)


def _shown(tensor: Tensor) -> Any:
    """The values as nested lists. Of a large tensor only the edges are fetched, with ... in between."""
    edge, cut = _options["edgeitems"], []
    if tensor.numel() > _options["threshold"]:
        cut = [size > 2 * edge for size in tensor.shape]
    for dim in (dim for dim, is_cut in enumerate(cut) if is_cut):
        tensor = _C.cat([tensor.narrow(dim, 0, edge), tensor.narrow(dim, tensor.shape[dim] - edge, edge)], dim)

    def with_gaps(values: Any, dim: int) -> Any:
        if dim == len(cut):
            return values
        inner = [with_gaps(value, dim + 1) for value in values]
        return [*inner[:edge], ..., *inner[edge:]] if cut[dim] else inner

    return with_gaps(tensor.tolist(), 0)


def _numbers(values: Any) -> Iterator[Any]:
    if isinstance(values, list):
        for value in values:
            yield from _numbers(value)
    elif values is not ...:
        yield values


def _number_style(numbers: list[Any], is_float: bool) -> tuple[Callable[[Any], str], int]:
    """One way to write all the numbers, and the width of a column. Zeros, infinities and NaN have no say in either."""
    spec = ""
    if is_float:
        numbers = [number for number in numbers if number and math.isfinite(number)]
        least, most = min(map(abs, numbers), default=1), max(map(abs, numbers), default=1)
        scientific = most / least > 1000 or most > 1e8 or least < 1e-4
        if _options["sci_mode"] is not None:
            scientific = _options["sci_mode"]
        whole = all(number.is_integer() for number in numbers)
        spec = f".{_options['precision']}e" if scientific else "#.0f" if whole else f".{_options['precision']}f"
    width = max((len(format(number, spec)) for number in numbers), default=1)
    return lambda number: format(number, spec).rjust(width), width


def _complex_style(numbers: list[complex]) -> tuple[Callable[[Any], str], int]:
    """Each of the two parts has a style of its own."""
    write_real, real_width = _number_style([number.real for number in numbers], True)
    write_imag, imag_width = _number_style([number.imag for number in numbers], True)

    def write(number: complex) -> str:
        imag = write_imag(number.imag).lstrip()
        return f"{write_real(number.real)}{'' if imag.startswith('-') else '+'}{imag}j"

    return write, real_width + imag_width + 1


def _bracketed(values: Any, ndim: int, indent: int, write: Callable[[Any], str], width: int) -> str:
    if ndim == 0:
        return write(values)
    margin = " " * (indent + 1)
    if ndim > 1:
        parts = ["..." if part is ... else _bracketed(part, ndim - 1, indent + 1, write, width) for part in values]
        return "[" + ("," + "\n" * (ndim - 1) + margin).join(parts) + "]"
    words = [" ..." if value is ... else write(value) for value in values]
    per_line = max(1, (_options["linewidth"] - indent) // (width + 2))
    return "[" + f",\n{margin}".join(", ".join(words[i : i + per_line]) for i in range(0, len(words), per_line)) + "]"


def _remarks(tensor: Tensor) -> Iterator[str]:
    """What the values alone do not tell."""
    is_dense = tensor.layout is strided
    has_values = (tensor.numel() > 0 and not tensor.is_meta) or not is_dense
    if not tensor.is_cpu or _C._default_device().type != "cpu":
        yield f"device='{tensor.device}'"
    if tensor.is_meta or not is_dense or (not has_values and tensor.ndim != 1):
        yield f"size={tuple(tensor.shape)}"
    if not is_dense:
        yield f"nnz={tensor._nnz()}"
    default = _C.get_default_dtype()
    implied = DTYPES["int64"], DTYPES["bool"], _C.promote_types(default, DTYPES["complex64"])
    if tensor.dtype is not default and not (has_values and tensor.dtype in implied):
        yield f"dtype={tensor.dtype}"
    if not is_dense:
        yield f"layout={tensor.layout}"
    if (node := tensor.grad_fn) is not None:
        yield f"grad_fn=<{node.name()}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def _contents(tensor: Tensor, indent: int) -> str:
    if tensor.is_meta or tensor.numel() == 0:
        return "..." if tensor.is_meta else "[]"
    values = _shown(tensor.detach())
    numbers = list(_numbers(values))
    style = _complex_style(numbers) if tensor.is_complex() else _number_style(numbers, tensor.is_floating_point())
    return _bracketed(values, tensor.ndim, indent, *style)


def _part(name: str, part: Tensor, indent: int) -> str:
    """The indices or the values of a sparse tensor."""
    text = f"{name}=tensor("
    size = f", size={tuple(part.shape)}" if part.is_meta or part.numel() == 0 else ""
    return f"{text}{_contents(part, indent + len(text))}{size})"


def describe(tensor: Tensor) -> str:
    if (copies := unmapped(tensor)) is not tensor:
        lines = describe(copies.detach()).replace("\n", "\n    ")
        return f"BatchedTensor(size={tuple(tensor.shape)}, value=\n    {lines}\n)"
    is_plain = type(tensor) is Tensor or type(tensor).__name__ == "Parameter"
    text = "tensor(" if is_plain else f"{type(tensor).__name__}("
    indent = len(text)
    if tensor.layout is strided:
        text += _contents(tensor, indent)
    else:
        text += f",\n{' ' * indent}".join(_part(name, part, indent) for name, part in parts_of(tensor).items())
    used = _options["linewidth"] if tensor.is_sparse else len(text) - text.rfind("\n") + 1
    for remark in _remarks(tensor):
        fits = used + len(remark) + 2 <= _options["linewidth"]
        text += f", {remark}" if fits else f",\n{' ' * indent}{remark}"
        used = used + len(remark) + 2 if fits else indent + len(remark)
    return text + ")"
