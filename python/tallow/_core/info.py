"""The limits of dtypes."""

from __future__ import annotations

import math

from tallow import _C, _types

__all__ = ["finfo", "iinfo"]

# The bits after the point, the lowest normal exponent, and the largest value.
_FLOATS = {
    "float8_e4m3fn": (3, -6, 448.0),
    "float8_e5m2": (2, -14, 57344.0),
    "float16": (10, -14, 65504.0),
    "bfloat16": (7, -126, (2 - 2**-7) * 2.0**127),
    "float32": (23, -126, (2 - 2**-23) * 2.0**127),
    "float64": (52, -1022, (2 - 2**-52) * 2.0**1023),
}


class _Limits:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


class finfo(_Limits):
    """The range and precision of a floating-point dtype, or of a complex one's parts."""

    def __init__(self, type: _types.dtype | None = None) -> None:
        type = _types.DTYPES["float64"] if type is float else type or _C.get_default_dtype()  # type: ignore[comparison-overlap]
        if getattr(type, "is_complex", False):
            type = _types.DTYPES[f"float{4 * type.itemsize}"]
        if getattr(type, "_name", None) not in _FLOATS:
            raise TypeError(f"finfo() needs a floating point dtype, not {type}; iinfo() takes integers")
        digits, exponent, self.max = _FLOATS[type._name]
        self.min = -self.max
        self.eps = 2.0**-digits
        self.tiny = self.smallest_normal = 2.0**exponent
        self.resolution = 10.0 ** -int(digits * math.log10(2))
        self.bits = 8 * type.itemsize
        self.dtype = type._name


class iinfo(_Limits):
    """The range of an integer dtype."""

    def __init__(self, type: _types.dtype) -> None:
        if "int" not in getattr(type, "_name", ""):
            raise TypeError(f"iinfo() needs an integer dtype, not {type}; finfo() takes floats")
        self.bits = 8 * type.itemsize
        self.max = 2 ** (self.bits - type.is_signed) - 1
        self.min = -self.max - 1 if type.is_signed else 0
        self.dtype = type._name
