"""Other names for what `distributed` has, and the back ends that it lacks."""

from tallow import distributed
from tallow.compiler import _never

reduce_op = distributed.ReduceOp
all_gather_single = _all_gather_base = distributed.all_gather_into_tensor
reduce_scatter_single = _reduce_scatter_base = distributed.reduce_scatter_tensor
is_ucc_available = is_xccl_available = _never
