"""Where pickles and libraries look for the class of `__version__`."""

from tallow._version import Version as TorchVersion
from tallow._version import __version__

__all__ = ["TorchVersion", "__version__"]
