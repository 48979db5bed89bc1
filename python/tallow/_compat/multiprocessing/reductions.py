"""The reducers' public names."""

from tallow.compiler import _nothing
from tallow.multiprocessing import reductions

reduce_tensor, reduce_storage = reductions._reduce_tensor, reductions._reduce_storage
init_reductions = _nothing  # importing has done it
