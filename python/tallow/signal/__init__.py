"""Signal processing, under SciPy's names."""

from tallow.signal import windows

__all__ = ["windows"]
