"""Tallow: tensors, autograd and neural networks in C, with PyTorch's interface."""

# ruff: noqa: F401, F403
from __future__ import annotations

import importlib
import math
import os
import sys
from typing import TYPE_CHECKING, Any

from tallow import _C, _tensor, _types, _unbuilt, _version
from tallow._C import *
from tallow._creation import *
from tallow._defaults import *
from tallow._types import *
from tallow.autograd.grad_mode import *
from tallow.random import *

__version__ = _version.__version__
e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None

# The GPU back end looks for NVIDIA's wheels beside the other packages.
os.environ["TALLOW_SITE_PATH"] = os.pathsep.join(path for path in sys.path if path.endswith("-packages"))

bool = _types.DTYPES["bool"]
uint8 = _types.DTYPES["uint8"]
uint16 = _types.DTYPES["uint16"]
uint32 = _types.DTYPES["uint32"]
uint64 = _types.DTYPES["uint64"]
int8 = _types.DTYPES["int8"]
int16 = short = _types.DTYPES["int16"]
int32 = int = _types.DTYPES["int32"]
int64 = long = _types.DTYPES["int64"]
float8_e4m3fn = _types.DTYPES["float8_e4m3fn"]
float8_e5m2 = _types.DTYPES["float8_e5m2"]
float16 = half = _types.DTYPES["float16"]
bfloat16 = _types.DTYPES["bfloat16"]
float32 = float = _types.DTYPES["float32"]
float64 = double = _types.DTYPES["float64"]
complex64 = cfloat = _types.DTYPES["complex64"]
complex128 = cdouble = _types.DTYPES["complex128"]


def _assert(condition: Any, message: str) -> None:
    assert condition, message


# What is loaded at first use, to keep `import tallow` quick: each subpackage, and all that these modules export.
_LAZY_MODULES = (
    "_info", "_settings", "functional", "amp.autocast_mode", "_legacy", "compiler", "autograd.anomaly_mode",
    "_printing", "_foreach", "_exchange", "storage", "serialization",
)  # fmt: skip


def _exported() -> list[str]:
    """The public functions, classes and constants, loaded or not."""
    lazy = [name for source in _LAZY_MODULES for name in importlib.import_module(f"tallow.{source}").__all__]
    own = [name for name, value in globals().items() if not isinstance(value, type(sys))]
    return sorted({name for name in own + lazy if name[0] != "_"} - {"TYPE_CHECKING", "Any", "annotations"})


def _load(name: str) -> Any:
    from importlib.util import find_spec

    if name == "__all__":
        return _exported()
    if name == "__config__" or (not name.startswith("__") and name.isidentifier()):
        if find_spec(f"tallow.{name}"):
            return importlib.import_module(f"tallow.{name}")
        for source in _LAZY_MODULES:
            module = importlib.import_module(f"tallow.{source}")
            if name in module.__all__:
                return globals().setdefault(name, getattr(module, name))
    return _unbuilt.lookup(__name__, name)


def __dir__() -> list[str]:
    return [*{*_exported(), *globals()}]


if TYPE_CHECKING:
    from tallow import (
        _exchange,
        _legacy,
        _shared_memory,
        _utils,
        accelerator,
        amp,
        autograd,
        backends,
        compiler,
        cuda,
        distributed,
        distributions,
        hub,
        jit,
        linalg,
        multiprocessing,
        nn,
        optim,
        overrides,
        profiler,
        random,
        safetensors,
        serialization,
        special,
        storage,
        testing,
        utils,
        version,
    )  # fmt: skip
    from tallow._exchange import *
    from tallow._info import *
    from tallow._legacy import *
    from tallow._printing import *
    from tallow._settings import *
    from tallow.amp.autocast_mode import *
    from tallow.autograd.anomaly_mode import *
    from tallow.compiler import *
    from tallow.functional import *
    from tallow.serialization import *
    from tallow.storage import *
else:
    __getattr__ = _load
