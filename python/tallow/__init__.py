"""Tallow: tensors, autograd and neural networks in C, with PyTorch's interface."""

# ruff: noqa: F401, F403
from __future__ import annotations

import importlib
import math
import os
import sys
from typing import TYPE_CHECKING, Any

from tallow import _C, _compat, _unbuilt, _version
from tallow._core import *
from tallow.autograd.anomaly_mode import *
from tallow.autograd.grad_mode import *
from tallow.functional import *
from tallow.random import *

__version__ = _version.__version__
e, inf, nan, pi, newaxis = math.e, math.inf, math.nan, math.pi, None

# The GPU back end looks for NVIDIA's wheels beside the other packages.
os.environ["TALLOW_SITE_PATH"] = os.pathsep.join(path for path in sys.path if path.endswith("-packages"))


# A star also brings along the names of _core's own modules, some of which public modules have too.
for _name, _value in vars(sys.modules["tallow._core"]).items():
    if isinstance(_value, type(sys)) and globals().get(_name) is _value:
        del globals()[_name]

# What is loaded at first use, to keep `import tallow` quick: each subpackage, and all that these modules export.
_LAZY_MODULES = (
    "amp.autocast_mode",
    "compiler",
    "_core.foreach",
    "_streams",
    "amp.grad_scaler",
    "serialization",
    "_lowrank",
    "autograd._mapping",
    "_compat._kernel_names",
)


def _exported() -> list[str]:
    """The public functions, classes and constants, loaded or not."""
    lazy = [name for source in _LAZY_MODULES for name in importlib.import_module(f"tallow.{source}").__all__]
    own = [name for name, value in globals().items() if not isinstance(value, type(sys))]
    return sorted({name for name in own + lazy if name[0] != "_"} - {"TYPE_CHECKING", "Any", "annotations"})


def _load(name: str) -> Any:
    if name == "__all__":
        return _exported()
    if not name.startswith("__") and not _unbuilt.has_submodule("tallow", name):
        for source in _LAZY_MODULES:
            module = importlib.import_module(f"tallow.{source}")
            if name in module.__all__:
                return globals().setdefault(name, getattr(module, name))
    return _unbuilt.lookup("tallow", name)


def __dir__() -> list[str]:
    entries = (entry.removesuffix(".py") for entry in os.listdir(os.path.dirname(__file__)))
    modules = [name for name in entries if name.isidentifier() and name[0] != "_" and name not in ("include", "share")]
    return [*{*_exported(), *globals(), *modules}]


if TYPE_CHECKING:
    from tallow import (
        accelerator,
        amp,
        autograd,
        backends,
        compiler,
        cuda,
        distributed,
        distributions,
        export,
        func,
        fx,
        hub,
        jit,
        linalg,
        masked,
        multiprocessing,
        nn,
        onnx,
        optim,
        overrides,
        profiler,
        random,
        safetensors,
        serialization,
        special,
        testing,
        utils,
        version,
    )  # fmt: skip
    from tallow._lowrank import *
    from tallow._streams import *
    from tallow.amp.autocast_mode import *
    from tallow.amp.grad_scaler import *
    from tallow.autograd._mapping import *
    from tallow.compiler import *
    from tallow.serialization import *
else:
    __getattr__ = _load
_compat.install()
