"""`record` has torchrun repeat a rank's traceback. Under Tallow's launcher the rank prints its own."""

from tallow.compiler import _unchanged as record  # noqa: F401
