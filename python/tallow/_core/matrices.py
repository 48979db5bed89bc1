"""The older spellings of linear algebra that no row of the binding can express, and `out=` for several results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core.entrance import make_entries
from tallow._core.methods import extend_tensor

__all__ = ["eig", "lstsq", "lu", "lu_unpack", "matrix_rank", "solve", "svd", "symeig"]

Outs = Sequence[Tensor] | None


def stored(result: Tensor, out: Tensor | None, *, may_cast: bool = False) -> Tensor:
    """The result, in `out` if that is given."""
    if out is None:
        return result
    if out.dtype != result.dtype and not may_cast:
        raise RuntimeError(f"out: the result is {result.dtype}, but out is {out.dtype}")
    return _C._store(out, result)


def named(name: str, fields: str, results: Sequence[Tensor], out: Outs, *, may_cast: bool = False) -> Any:
    """The results as a named tuple, in the tensors of `out` if that is given."""
    if out is not None:
        if not isinstance(out, (tuple, list)) or len(out) != len(results):
            raise TypeError(f"{name}(): out must be a tuple of {len(results)} tensors")
        results = [stored(result, target, may_cast=may_cast) for result, target in zip(results, out)]
    return (_types.RESULT_TYPES.get(name) or _types.result_type(name, fields))(results)


def svd(input: Tensor, some: bool = True, compute_uv: bool = True, *, out: Outs = None) -> Any:
    """U, S and V with input = U @ diag(S) @ V.mH. Without `compute_uv`, U and V are square and zero."""
    if compute_uv:
        U, S, Vh = _C._svd(input, not some)
        return named("svd", "U S V", (U, S, Vh.mH), out)
    S = _C._svdvals(input)
    U, V = (input.new_zeros((*input.shape[:-2], side, side)) for side in input.shape[-2:])
    return named("svd", "U S V", (U, S, V), out)


def lu(A: Tensor, pivot: bool = True, get_infos: bool = False, out: Outs = None) -> Any:
    """The results of linalg.lu_factor_ex(), of which the last only with `get_infos`."""
    name, fields = ("linalg_lu_factor_ex", "LU pivots info") if get_infos else ("linalg_lu_factor", "LU pivots")
    return named(name, fields, _C._lu_factor(A, pivot, False)[: 2 + get_infos], out)


def lu_unpack(
    LU_data: Tensor, LU_pivots: Tensor, unpack_data: bool = True, unpack_pivots: bool = True, *, out: Outs = None
) -> Any:
    """P, L and U from the results of linalg.lu_factor(). What is not unpacked is empty."""
    return named("lu_unpack", "P L U", _C._lu_unpack(LU_data, LU_pivots, unpack_data, unpack_pivots), out)


def _removed(name: str, successor: str) -> Callable[..., NoReturn]:
    def refuse(*args: Any, **keywords: Any) -> NoReturn:
        raise RuntimeError(f"{name} was removed from PyTorch; use torch.linalg.{successor}")

    refuse.__name__ = refuse.__qualname__ = name
    refuse.__doc__ = f"Raises: linalg.{successor} has taken its place."
    return refuse


eig = _removed("eig", "eig, whose results are complex")
symeig = _removed("symeig", "eigh, which reads the lower triangle by default")
solve = _removed("solve", "solve, which takes A before B")
lstsq = _removed("lstsq", "lstsq, which takes A before B")
matrix_rank = _removed("matrix_rank", "matrix_rank")

make_entries(globals(), __all__)


class MatrixMethods:
    """Those of the above that are methods of Tensor too."""

    svd, lu, eig, symeig, solve, lstsq = svd, lu, eig, symeig, solve, lstsq


extend_tensor(vars(MatrixMethods))
