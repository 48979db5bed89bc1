"""NOT BUILT: the parts of PyTorch that Tallow does not have.

Each name here can be imported, subclassed and used in an annotation, and raises NotImplementedError when it is called.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, NoReturn

# Modules in which, and below which, every name is missing.
MODULES = """
    _custom_ops _dynamo _higher_order_ops _inductor _prims_common _subclasses ao autograd.forward_ad classes
    distributed._composable distributed._functional_collectives distributed._tensor distributed.algorithms
    distributed.autograd distributed.checkpoint distributed.device_mesh distributed.elastic distributed.fsdp
    distributed.optim distributed.rpc distributed.tensor export fft func futures fx masked nested
    nn.attention.flex_attention nn.quantized onnx ops quantization signal sparse utils._python_dispatch
    utils.mobile_optimizer
"""

_DECOMPOSITIONS = "cholesky det lstsq lu lu_solve matrix_exp qr slogdet svd"
_SHARED = (
    f"{_DECOMPOSITIONS} as_strided_scatter cholesky_inverse cholesky_solve histogram i0 igamma "
    "igammac inverse istft logdet orgqr ormqr pinverse stft"
)

# The missing names of modules, and of Tensor, that are otherwise there.
NAMES = {
    "": f"{_SHARED} SymBool SymFloat SymInt bartlett_window blackman_window histogramdd "
    "kaiser_window lu_unpack pca_lowrank quantize_per_tensor sparse_coo_tensor sparse_csr_tensor "
    "spmm svd_lowrank triangular_solve vmap",
    "Tensor": f"{_SHARED} coalesce dequantize indices sparse_mask to_sparse to_sparse_csr values",
    "cuda": "CUDAGraph graph",
    "distributed": "DeviceMesh FileStore HashStore PrefixStore Store TCPStore init_device_mesh new_subgroups",
    "distributed.nn": "RemoteModule all_to_all gather reduce reduce_scatter scatter",
    "nn.parallel": "gather parallel_apply replicate scatter",
    "hub": "help list load",
    "jit": "freeze load optimize_for_inference save trace trace_module",
    "library": "Library define impl impl_abstract opcheck register_kernel register_vmap triton_op wrap_triton",
    "linalg": f"{_DECOMPOSITIONS} cholesky_ex cond eig eigh eigvals eigvalsh inv inv_ex lu_factor matrix_rank pinv "
    "householder_product lu_factor_ex solve solve_ex solve_triangular svdvals tensorinv tensorsolve vander",
    "special": "airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 gammainc gammaincc i0 i0e i1 i1e ndtri zeta",
}


def refuse(name: str) -> NoReturn:
    """Raises the error for something that is not built."""
    raise NotImplementedError(f"Tallow does not have {name}; docs/compatibility.md lists what is missing")


class _Missing(type):
    """The type of a missing name, whose attributes are missing names too."""

    _path: str

    def __call__(cls, *args: Any, **keywords: Any) -> NoReturn:
        refuse(cls._path)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return _missing(f"{cls._path}.{name}")

    def __getitem__(cls, item: object) -> Any:
        return cls


_made: dict[str, Any] = {}


def _missing(path: str) -> Any:
    return _made.get(path) or _made.setdefault(path, _Missing(path.rpartition(".")[2], (), {"_path": path}))


def has_submodule(package: str, name: str) -> bool:
    """Whether a package has a module of that name, loaded or not."""
    from importlib.util import find_spec

    is_package = "__path__" in vars(importlib.import_module(package))
    return is_package and name.isidentifier() and bool(find_spec(f"{package}.{name}"))


def lookup(module: str, name: str) -> Any:
    """For a module's `__getattr__`: its submodule, or the missing name that it stands for, or else AttributeError."""
    if (name == "__config__" or not name.startswith("__")) and has_submodule(module, name):
        return importlib.import_module(f"{module}.{name}")
    inner = module.removeprefix("tallow").removeprefix(".")
    path = ".".join(filter(None, ["torch", inner, name]))
    if name not in NAMES.get(inner, "").split() and (inner not in MODULES.split() or name.startswith("__")):
        raise AttributeError(f"module {path.rpartition('.')[0]!r} has no attribute {name!r}")
    return _missing(path)


def tensor_methods() -> dict[str, Callable[..., NoReturn]]:
    """A method for each that Tensor lacks."""

    def missing(name: str) -> Callable[..., NoReturn]:
        def method(*args: Any, **keywords: Any) -> NoReturn:
            """Not built."""
            refuse(f"Tensor.{name}")

        return method

    return {name: missing(name) for name in NAMES["Tensor"].split()}
