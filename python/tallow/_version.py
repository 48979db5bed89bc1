"""The version that programs see: that of the PyTorch whose behaviour Tallow follows."""

from __future__ import annotations

from itertools import takewhile


def _release(version: object) -> tuple[int, ...]:
    """The leading numbers of a version, padded to three."""
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    parts = ("".join(takewhile(str.isdigit, part)) for part in text.split("+")[0].split("."))
    numbers = tuple(map(int, takewhile(bool, parts)))
    return numbers + (0,) * (3 - len(numbers)) if numbers else ()


class Version(str):
    """A string that compares with other strings and with tuples as a version does."""

    def __lt__(self, other: object) -> bool:
        return _release(self) < _release(other)

    def __le__(self, other: object) -> bool:
        return _release(self) <= _release(other)

    def __gt__(self, other: object) -> bool:
        return _release(self) > _release(other)

    def __ge__(self, other: object) -> bool:
        return _release(self) >= _release(other)

    def __eq__(self, other: object) -> bool:
        return _release(self) == _release(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str.__str__(self)[:],)


__version__ = Version("2.13.0+tallow")
