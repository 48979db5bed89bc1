"""Libraries that PyTorch may be built with, and Tallow is not."""

from tallow.compiler import _Block, _never, _nothing

enabled = False
is_available = _never
flags, set_flags = _Block, _nothing
