"""Functions of sparse tensors. Those here give a sparse operand a gradient that has only its own entries."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core import entrance, legacy
from tallow._core.sparse import parts_of

__all__ = [
    "addmm", "as_sparse_gradcheck", "check_sparse_tensor_invariants", "log_softmax", "mm", "sampled_addmm", "softmax",
    "spdiags", "sum",
]  # fmt: skip


def mm(sparse: Tensor, dense: Tensor, reduce: str = "sum") -> Tensor:
    """A matrix product, whose terms along each row may instead be combined by 'mean', 'amax' or 'amin'."""
    return _C._sparse_mm(sparse, dense, reduce)


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """beta * input + alpha * mm(mat1, mat2). A beta of 0 leaves the input out, even its NaNs."""
    product = mm(mat1, mat2) * alpha
    return product.add(input.expand(product.shape), alpha=beta) if beta else product


def sampled_addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """beta * input + alpha * (mat1 @ mat2), at the entries of the sparse input alone."""
    product = _C._sampled_mm(mat1, mat2, input) * alpha
    return product.add(input, alpha=beta) if beta else product


def sum(input: Tensor, dim: int | Sequence[int] | None = None, dtype: _core.dtype | None = None) -> Tensor:
    """The sum over some dimensions, or all. It is dense if no sparse dimension is left."""
    return input.sum(dim, dtype=dtype)


def softmax(input: Tensor, dim: int, *, dtype: _core.dtype | None = None) -> Tensor:
    """The softmax of the entries alone, as if the rest were minus infinity."""
    return _C._sparse_softmax(input.to(dtype=dtype), dim, False)


def log_softmax(input: Tensor, dim: int, *, dtype: _core.dtype | None = None) -> Tensor:
    """The logarithm of softmax(), at the entries."""
    return _C._sparse_softmax(input.to(dtype=dtype), dim, True)


def spdiags(diagonals: Tensor, offsets: Tensor, shape: Sequence[int], layout: _core.layout | None = None) -> Tensor:
    """A matrix that has diagonals[k, j] in column j of the diagonal offsets[k]."""
    diagonals, offsets = diagonals[None] if diagonals.ndim == 1 else diagonals, offsets.reshape(-1, 1)
    if diagonals.ndim != 2 or len(shape) != 2 or not len(diagonals) == len(offsets) == len(set(offsets[:, 0].tolist())):
        raise RuntimeError("spdiags: expected a row of `diagonals` for each of some distinct offsets, and two sizes")
    columns = _core.arange(diagonals.shape[1], device=offsets.device).expand(diagonals.shape)
    rows = columns - offsets
    inside = (rows >= 0) & (rows < shape[0]) & (columns < shape[1])
    matrix = _core.sparse_coo_tensor(_core.stack([rows[inside], columns[inside]]), diagonals[inside], shape)
    return matrix.to_sparse(layout=layout)


entrance.make_entries(globals(), set(__all__) - {"as_sparse_gradcheck", "check_sparse_tensor_invariants"})


class _OldType(type):
    """A class that names a dtype, such as FloatTensor, and takes indices, values and a size, or sizes alone."""

    dtype: _core.dtype

    def __call__(cls, *args: Any, device: Any = None) -> Tensor:
        parts = args if args and not isinstance(args[0], int) else (args or (0,),)
        return _core.sparse_coo_tensor(*parts, dtype=cls.dtype, device=device)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor) and instance.is_sparse and instance.dtype is cls.dtype


globals().update({name: _OldType(name, (), {"dtype": kind.dtype}) for name, kind in legacy.ON_CPU.items()})


class check_sparse_tensor_invariants:
    """PyTorch's switch for checking indices, as a context or a decorator. It is a hint: Tallow always checks them."""

    _asked = False

    def __init__(self, enable: bool = True) -> None:
        self._state = enable

    @staticmethod
    def is_enabled() -> bool:
        """Whether the checks have been asked for."""
        return check_sparse_tensor_invariants._asked

    @staticmethod
    def enable() -> None:
        """Asks for the checks."""
        check_sparse_tensor_invariants._asked = True

    @staticmethod
    def disable() -> None:
        """Stops asking for them."""
        check_sparse_tensor_invariants._asked = False

    def __enter__(self) -> None:
        self._before, check_sparse_tensor_invariants._asked = self.is_enabled(), self._state

    def __exit__(self, *exception: object) -> None:
        check_sparse_tensor_invariants._asked = self._before

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def within(*args: Any, **keywords: Any) -> Any:
            with type(self)(self._state):
                return function(*args, **keywords)

        return within


def _is_sparse(value: object) -> bool:
    return isinstance(value, Tensor) and value.layout is not _core.strided


def _from_values(model: Tensor, values: Tensor) -> Tensor:
    indices = list(parts_of(model).values())[:-1]
    if model.is_sparse:
        return _core.sparse_coo_tensor(indices[0], values, model.shape, is_coalesced=model.is_coalesced())
    return _core.sparse_compressed_tensor(indices[0], indices[1], values, model.shape, layout=model.layout)


def as_sparse_gradcheck(gradcheck: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a check of gradients take sparse inputs and results. Unless `masked`, it moves their zeros too."""

    def check(func: Callable[..., Any], inputs: Any, *, masked: bool = False, **options: Any) -> Any:
        def filled(t: Tensor) -> Tensor:
            everywhere = _core.ones(t.shape, device=t.device).to_sparse(layout=t.layout, dense_dim=t.dense_dim())
            return t.detach().to_dense().sparse_mask(everywhere).requires_grad_(t.requires_grad)

        given = [inputs] if isinstance(inputs, Tensor) else list(inputs)
        given = [filled(x) if _is_sparse(x) and x.requires_grad and not masked else x for x in given]

        def on_values(*args: Any) -> Any:
            results = func(
                *(_from_values(x, arg) if _is_sparse(x) else arg for x, arg in zip(given, args, strict=True))
            )
            results = results if isinstance(results, (tuple, list)) else [results]
            return tuple(y.to_dense(masked_grad=masked) if _is_sparse(y) else y for y in results)

        dense = [x._values().clone().requires_grad_(x.requires_grad) if _is_sparse(x) else x for x in given]
        return gradcheck(on_values, tuple(dense), **options)

    return check
