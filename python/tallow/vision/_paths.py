"""The names under which classes and functions are saved: torchvision's, so that a file opens under either library."""

from __future__ import annotations

import sys


def save_under(module: str, *names: str) -> None:
    """Makes a module the home of classes and functions that it imports."""
    for name in names:
        getattr(sys.modules[module], name).__module__ = module


def formerly(module: str, *children: str) -> None:
    """Lets a package stand in for modules that Tallow 0.1.0 had below it, whose names pickles may hold."""
    for child in children:
        sys.modules[f"{module}.{child}"] = sys.modules[module]
