"""Neural networks: modules, their parameters, and the functions behind them."""

from tallow.nn import common_types, functional, grad, init, modules, parallel, parameter, utils
from tallow.nn.modules import *  # noqa: F403
from tallow.nn.parallel import DataParallel
from tallow.nn.parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__all__ = [
    "Buffer",
    "DataParallel",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "common_types",
    "functional",
    "grad",
    "init",
    "parallel",
    "parameter",
    "utils",
]
__all__ += modules.__all__
