"""The functions behind the layers."""

# ruff: noqa: F403
from tallow.nn.functional._activation import *
from tallow.nn.functional._convolution import *
from tallow.nn.functional._image import *
from tallow.nn.functional._linear import *
from tallow.nn.functional._loss import *
from tallow.nn.functional._normalization import *
from tallow.nn.functional._pooling import *
from tallow.nn.functional.attention import *

# isort: split
from tallow._core.entrance import make_entries as _make_entries

_make_entries(globals(), [name for name in dir() if name[0] != "_"])
