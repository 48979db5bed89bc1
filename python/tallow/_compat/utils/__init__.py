"""The functions that stand directly in `utils`."""

from tallow import _C


def swap_tensors(t1: _C.Tensor, t2: _C.Tensor) -> None:
    """Has two objects exchange all that they are, with their classes and attributes, so references stay valid."""
    t1.__class__, t2.__class__ = type(t2), type(t1)
    _C._swap_tensors(t1, t2)
