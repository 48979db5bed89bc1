"""Assertions for tests."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.functional import unravel_index

__all__ = ["assert_allclose", "assert_close", "make_tensor"]

_TOLERANCES = {
    _core.float16: (1e-3, 1e-5),
    _core.bfloat16: (1.6e-2, 1e-5),
    _core.float32: (1.3e-6, 1e-5),
    _core.float64: (1e-7, 1e-7),
    _core.complex32: (1e-3, 1e-5),
    _core.complex64: (1.3e-6, 1e-5),
    _core.complex128: (1e-7, 1e-7),
}


def _leaves(actual: Any, expected: Any, path: str) -> Iterator[tuple[Any, Any, str]]:
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            raise AssertionError(f"The keys{path} differ in {actual.keys() ^ expected.keys()}")
        for key in actual:
            yield from _leaves(actual[key], expected[key], f"{path}[{key!r}]")
    elif all(isinstance(side, Sequence) and not isinstance(side, str) for side in (actual, expected)):
        if len(actual) != len(expected):
            raise AssertionError(f"The lengths{path} differ: {len(actual)} != {len(expected)}")
        for i, pair in enumerate(zip(actual, expected)):
            yield from _leaves(pair[0], pair[1], f"{path}[{i}]")
    elif actual is not None or expected is not None:
        yield actual, expected, path


def _as_tensor(value: Any) -> Tensor:
    if isinstance(value, (int, float, complex)):
        return _core.tensor(
            value, dtype={float: _core.float64, complex: _core.complex128}.get(type(value)), device="cpu"
        )
    if not isinstance(value, Tensor) and not hasattr(value, "__array__"):
        raise TypeError(f"assert_close: cannot compare a {type(value).__name__}")
    return _core.as_tensor(value).detach()


def _difference(a: Tensor, b: Tensor, rtol: float, atol: float, equal_nan: bool) -> str | None:
    common = _core.float64 if a.is_floating_point() or b.is_floating_point() else _core.int64
    common = _core.complex128 if a.is_complex() or b.is_complex() else common
    common = _core.complex128 if a.is_complex() or b.is_complex() else common
    a, b = a.cpu().to(common), b.cpu().to(common)
    if common is _core.int64:
        apart = (a != b) & ((a - b).double().abs() > atol + rtol * b.double().abs())
    else:
        apart = ~a.isclose(b, rtol, atol, equal_nan)
    if not apart.any():
        return None
    gaps = _core.where(apart, (a - b).abs(), 0)
    worst = tuple(int(i) for i in unravel_index(gaps.argmax(), gaps.shape))
    return (
        f"are not close! {int(apart.sum())} of {a.numel()} elements differ by more than rtol={rtol} and atol={atol}; "
        f"the worst is at {worst}: {a[worst].item()} against {b[worst].item()}"
    )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Asserts that tensors, arrays or numbers, alone or in containers, agree to tolerances that suit their dtype."""
    if (rtol is None) != (atol is None):
        raise ValueError("assert_close: give both rtol and atol, or neither")
    checks = {"shape": True, "device": check_device, "dtype": check_dtype, "layout": check_layout}
    for left, right, path in _leaves(actual, expected, ""):
        if type(left) is not type(right) and not allow_subclasses:
            raise TypeError(f"assert_close: the types {type(left).__name__} and {type(right).__name__} differ")
        a, b = _as_tensor(left), _as_tensor(right)
        usual = max(_TOLERANCES.get(side.dtype, (0.0, 0.0)) for side in (a, b))
        pairs = {name: (getattr(a, name), getattr(b, name)) for name, wanted in checks.items() if wanted}
        pairs["stride"] = (a.stride(), b.stride()) if check_stride else (0, 0)
        complaint = next((f"differ in {name}: {x} != {y}" for name, (x, y) in pairs.items() if x != y), None)
        complaint = complaint or _difference(
            a.to_dense(),
            b.to_dense(),
            usual[0] if rtol is None else rtol,
            usual[1] if atol is None else atol,
            equal_nan,
        )
        if complaint:
            text = f"Tensor-likes{path} {complaint}"
            raise AssertionError(msg(text) if callable(msg) else msg or text)


def assert_allclose(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = True,
    msg: str = "",
) -> None:
    """The older, looser assert_close(), which converts `expected` to the dtype of `actual`."""
    actual = _core.as_tensor(actual)
    if rtol is None and atol is None:
        rtol, atol = {_core.float16: (1e-3, 1e-3), _core.float64: (1e-5, 1e-8)}.get(actual.dtype, (1e-4, 1e-5))
    assert_close(actual, _core.as_tensor(expected, actual.dtype), rtol=rtol, atol=atol, equal_nan=equal_nan, msg=msg)


def make_tensor(
    *shape: Any,
    dtype: _core.dtype,
    device: Any,
    low: float | None = None,
    high: float | None = None,
    requires_grad: bool = False,
    noncontiguous: bool = False,
    exclude_zero: bool = False,
    memory_format: _core.memory_format | None = None,
) -> Tensor:
    """A tensor of uniform values from `low` up to `high`: by default from -9 to 9, or what its dtype has of those."""
    if noncontiguous and memory_format is not None:
        raise ValueError("make_tensor: noncontiguous and memory_format cannot both be given")
    is_whole = not (dtype.is_floating_point or dtype.is_complex)
    info: Any = _core.finfo(dtype) if not is_whole else None if dtype is _core.bool else _core.iinfo(dtype)
    least, most = (info.min, info.max) if info else (0, 2)
    low, high = max(-9 if low is None else low, least), min(9 + is_whole if high is None else high, most)
    if not low <= high or (requires_grad and is_whole):
        raise ValueError(f"make_tensor: no {dtype} from {low} to {high}{' that requires grad' * requires_grad}")
    made = _core.empty(*shape or [()], dtype=dtype, device=device)
    if is_whole:
        made.random_(math.ceil(low), math.ceil(high))
    else:
        (_core.view_as_real(made) if dtype.is_complex else made).uniform_(low, high)
    if exclude_zero:
        made.masked_fill_(made == 0, 1 if is_whole else info.tiny)
    if noncontiguous and made.numel() > 1:
        made = made.repeat_interleave(2, -1)[..., ::2]
    return (made if memory_format is None else made.clone(memory_format=memory_format)).requires_grad_(requires_grad)
