"""One table of ops, which test_ops.py puts through every check. Each module here lists a family's rows as OPS."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch


@dataclass
class Op:
    """`call` takes a float64 tensor for each of `shapes`, drawn from `domain`; `reference` takes them as NumPy arrays.

    Either may give one result or several. `empty` and `scalar` say what happens when every first size is 0, and when
    there are no dimensions: True if the op then agrees with the reference, False if it raises. They may also be shapes.
    """

    name: str
    call: Callable
    reference: Callable
    shapes: tuple = ((3, 4),)
    domain: tuple = (-2, 2)
    differentiable: bool = True
    empty: bool | tuple = True
    scalar: bool | tuple = True


def same_name(names, *shapes, **options):
    """Rows for the ops that NumPy has under the same names."""
    return [Op(name, getattr(torch, name), getattr(np, name), *shapes, **options) for name in names.split()]


def all_ops():
    modules = [importlib.import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return [op for module in modules for op in module.OPS]
