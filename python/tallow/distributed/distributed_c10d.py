"""The module in which PyTorch defines this package's names, for programs that import them from there."""

from tallow.distributed import *  # noqa: F403
from tallow.distributed._group import _get_default_group as _get_default_group
