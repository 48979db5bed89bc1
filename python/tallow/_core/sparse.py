"""The constructors of sparse tensors, and the methods that Tensor has for them."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import creation, dtypes, entrance
from tallow._core.creation import DeviceLike
from tallow._types import sparse_coo, sparse_csc, sparse_csr

__all__ = [
    "dsmm", "hsmm", "hspmm", "saddmm", "smm", "sparse_compressed_tensor", "sparse_coo_tensor", "sparse_csc_tensor",
    "sparse_csr_tensor", "spmm", "sspaddmm",
]  # fmt: skip

LAYOUTS = (_types.strided, sparse_coo, sparse_csr, sparse_csc)


def _number_of(layout: _types.layout) -> int:
    if layout not in LAYOUTS:
        raise NotImplementedError(f"Tallow has no tensors with layout {layout}")
    return LAYOUTS.index(layout)


def _parts(
    values: Any, indices: Sequence[Any], dtype: _types.dtype | None, device: DeviceLike, pin: bool
) -> list[Tensor]:
    """The indices and then the values, as tensors on the values' device."""
    values = creation.as_tensor(values, dtype, device)
    kept = [index.dtype if getattr(index, "dtype", None) is dtypes.int32 else dtypes.int64 for index in indices]
    parts = [
        *(creation.as_tensor(index, kind, values.device) for index, kind in zip(indices, kept, strict=True)),
        values,
    ]
    return [part.pin_memory() for part in parts] if pin else parts


def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: _types.dtype | None = None,
    device: DeviceLike = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """A tensor that has each of `values` at the place that a column of `indices` names; with a size alone, zeros.

    The indices are always checked, whatever `check_invariants` says.
    """
    if values is None:
        if (indices is None) == (size is None):
            raise TypeError("sparse_coo_tensor() takes indices and values, or a size alone")
        size = indices if size is None else size
        indices, values = _C.empty((len(size), 0), dtype=dtypes.int64, device="cpu"), []
    index, values = _parts(values, [indices], dtype, device, pin_memory)
    values = values if values.ndim else values.view(1)
    made = _C._sparse_coo(index, values, size, len(values) < 2 if is_coalesced is None else is_coalesced)
    return made.requires_grad_() if requires_grad else made


def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: _types.dtype | None = None,
    layout: _types.layout | None = None,
    device: DeviceLike = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """sparse_csr_tensor() or sparse_csc_tensor(), as `layout` says."""
    starts, index, values = _parts(values, [compressed_indices, plain_indices], dtype, device, pin_memory)
    made = _C._sparse_compressed(_number_of(layout or _types.strided), starts, index, values, size)
    return made.requires_grad_() if requires_grad else made


def _compressed(wanted: _types.layout, *parts: Any, layout: _types.layout | None = None, **options: Any) -> Tensor:
    if layout not in (None, wanted):
        raise RuntimeError(f"expected the layout {wanted}, not {layout}")
    return sparse_compressed_tensor(*parts, layout=wanted, **options)


def sparse_csr_tensor(
    crow_indices: Any, col_indices: Any, values: Any, size: Sequence[int] | None = None, **options: Any
) -> Tensor:
    """A matrix whose row i has the values and columns from crow_indices[i] up to crow_indices[i + 1]."""
    return _compressed(sparse_csr, crow_indices, col_indices, values, size, **options)


def sparse_csc_tensor(
    ccol_indices: Any, row_indices: Any, values: Any, size: Sequence[int] | None = None, **options: Any
) -> Tensor:
    """A matrix whose column i has the values and rows from ccol_indices[i] up to ccol_indices[i + 1]."""
    return _compressed(sparse_csc, ccol_indices, row_indices, values, size, **options)


spmm = dsmm = _C.mm


def hspmm(mat1: Tensor, mat2: Tensor) -> Tensor:
    """The product of a sparse matrix and a dense one, as a sparse tensor of dense rows."""
    return _C._to_sparse(_C.mm(mat1, mat2), _number_of(sparse_coo), 1)


hsmm = hspmm


def smm(input: Tensor, mat: Tensor) -> Tensor:
    """The product of a sparse matrix and a dense one, as a sparse matrix."""
    return _C._to_sparse(_C.mm(input, mat), _number_of(sparse_coo), None)


def sspaddmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: float = 1, alpha: float = 1) -> Tensor:
    """beta * input + alpha * smm(mat1, mat2)."""
    return (input * beta).add(smm(mat1, mat2), alpha=alpha)


saddmm = sspaddmm


def _of(tensor: Tensor, layout: _types.layout, name: str) -> Tensor:
    if tensor.layout is not layout:
        raise RuntimeError(f"{name}() expected the layout {layout}, but got {tensor.layout}")
    return tensor


def _merged(tensor: Tensor, name: str) -> Tensor:
    if tensor.is_sparse and not _C._is_coalesced(tensor):
        raise RuntimeError(f"Cannot get {name} on an uncoalesced tensor; call coalesce() first")
    return tensor


def parts_of(tensor: Tensor) -> dict[str, Tensor]:
    """What the tensor's constructor takes, by name."""
    indices, values = _C._sparse_indices(tensor), _C._sparse_values(tensor.detach())
    if tensor.is_sparse:
        return {"indices": indices, "values": values}
    major, minor = ("row", "col") if tensor.is_sparse_csr else ("col", "row")
    return {f"c{major}_indices": _C._sparse_starts(tensor), f"{minor}_indices": indices, "values": values}


def with_layout(function: Any, args: tuple[Any, ...], keywords: dict[str, Any], _: bool) -> Tensor:
    """The extension's ops come here when they are asked for a sparse layout."""
    layout, out, requires_grad = (keywords.pop(name, None) for name in ("layout", "out", "requires_grad"))
    if function.__name__.removeprefix("new_").removesuffix("_like") not in ("empty", "zeros"):
        raise NotImplementedError(f"{function.__name__}() cannot give the layout {layout}; call to_sparse() after it")
    if keywords.pop("memory_format", None) is not None:
        raise RuntimeError("only a strided tensor has a memory format")
    model = next((each for each in (*args[:1], keywords.get("input"), out) if isinstance(each, Tensor)), None)
    device = keywords.pop("device", None)
    pinned, device = keywords.pop("pin_memory", False), model.device if device is None and model is not None else device
    like = function(*args, **keywords, device="meta")
    dtype = keywords.get("dtype") or (like if out is None else out).dtype
    made = sparse_coo_tensor(size=like.shape, dtype=dtype, device=device, pin_memory=pinned).to_sparse(layout=layout)
    if out is not None:
        _of(out, layout, function.__name__).data = made
    return (made if out is None else out).requires_grad_(bool(requires_grad))


def new_like(model: Tensor, args: Sequence[Any], device: DeviceLike) -> Tensor:
    """The old constructor, which takes sizes, or indices and values and perhaps a size."""
    if device is not None and _types.device(device).type != model.device.type:
        raise RuntimeError(f"new(): a tensor on {model.device} cannot make one on {device}")
    if all(isinstance(size, int) for size in args):
        args = (args or (0,),)
    elif len(args) == 1 and not isinstance(args[0], _types.Size):
        raise TypeError("new() of a sparse tensor takes sizes, or indices and values")
    return sparse_coo_tensor(*args, dtype=model.dtype, device=model.device if device is None else device)


class SparseMethods:
    """The namespace that holds them."""

    smm, sspaddmm = smm, sspaddmm

    def to_dense(self: Tensor, dtype: _types.dtype | None = None, *, masked_grad: bool | None = None) -> Tensor:
        """A dense tensor of the same numbers. Unless masked_grad is False, only the entries get a gradient."""
        return _C._to_dense(self, masked_grad is not False).to(dtype=dtype)

    def to_sparse(
        self: Tensor,
        sparse_dim: int | None = None,
        *,
        layout: _types.layout | None = None,
        blocksize: Sequence[int] | None = None,
        dense_dim: int | None = None,
    ) -> Tensor:
        """The same numbers in a sparse layout, which is COO unless another is named."""
        if blocksize is not None:
            raise NotImplementedError("Tallow has no sparse tensors of blocks")
        dims = sparse_dim if dense_dim is None else self.ndim - dense_dim
        return _C._to_sparse(self, _number_of(layout or sparse_coo), dims)

    def to_sparse_coo(self: Tensor) -> Tensor:
        """The same numbers as a list of entries."""
        return self.to_sparse()

    def to_sparse_csr(self: Tensor, dense_dim: int | None = None) -> Tensor:
        """The same matrix, with its entries kept by row."""
        return self.to_sparse(layout=sparse_csr, dense_dim=dense_dim)

    def to_sparse_csc(self: Tensor, dense_dim: int | None = None) -> Tensor:
        """The same matrix, with its entries kept by column."""
        return self.to_sparse(layout=sparse_csc, dense_dim=dense_dim)

    def coalesce(self: Tensor) -> Tensor:
        """The same COO tensor with its entries in order, and one at each place."""
        return _C._coalesce(_of(self, sparse_coo, "coalesce"))

    def is_coalesced(self: Tensor) -> bool:
        """Whether coalesce() is known to change nothing."""
        return _C._is_coalesced(_of(self, sparse_coo, "is_coalesced"))

    def indices(self: Tensor) -> Tensor:
        """The place of each entry of a coalesced COO tensor, as a column."""
        return _merged(self, "indices")._indices()

    def values(self: Tensor) -> Tensor:
        """The value of each entry. A COO tensor must be coalesced."""
        return _C._sparse_values(_merged(self, "values"))

    def crow_indices(self: Tensor) -> Tensor:
        """Where the entries of each row of a CSR tensor start, and where the last end."""
        return _C._sparse_starts(_of(self, sparse_csr, "crow_indices"))

    def col_indices(self: Tensor) -> Tensor:
        """The column of each entry of a CSR tensor."""
        return _C._sparse_indices(_of(self, sparse_csr, "col_indices"))

    def ccol_indices(self: Tensor) -> Tensor:
        """Where the entries of each column of a CSC tensor start, and where the last end."""
        return _C._sparse_starts(_of(self, sparse_csc, "ccol_indices"))

    def row_indices(self: Tensor) -> Tensor:
        """The row of each entry of a CSC tensor."""
        return _C._sparse_indices(_of(self, sparse_csc, "row_indices"))

    def _indices(self: Tensor) -> Tensor:
        return _C._sparse_indices(_of(self, sparse_coo, "indices"))

    def _values(self: Tensor) -> Tensor:
        return _C._sparse_values(self.detach())

    def _nnz(self: Tensor) -> int:
        return len(self._values())

    def _coalesced_(self: Tensor, coalesced: bool) -> Tensor:
        self.data = _C._sparse_coo(self._indices(), self._values(), self.shape, coalesced)
        return self

    def sparse_resize_and_clear_(self: Tensor, size: Sequence[int], sparse_dim: int, dense_dim: int) -> Tensor:
        """Makes a COO tensor one of zeros, of another shape."""
        if sparse_dim + dense_dim != len(size):
            raise RuntimeError(f"{sparse_dim} sparse and {dense_dim} dense dimensions do not make the size {size}")
        indices = self._indices().new_empty((sparse_dim, 0))
        self.data = _C._sparse_coo(indices, self._values().new_empty((0, *size[sparse_dim:])), size, True)
        return self

    def sparse_resize_(self: Tensor, size: Sequence[int], sparse_dim: int, dense_dim: int) -> Tensor:
        """Lets a COO tensor's dimensions grow. If it has no entries, they may change in any way."""
        if self._nnz() == 0:
            return self.sparse_resize_and_clear_(size, sparse_dim, dense_dim)
        same_dims = (sparse_dim, dense_dim, len(size)) == (self.sparse_dim(), self.dense_dim(), self.ndim)
        if not same_dims or any(new < old for new, old in zip(size, self.shape, strict=True)):
            raise RuntimeError(f"a sparse tensor that has entries can only grow, not go from {self.shape} to {size}")
        values = self._values().new_zeros((self._nnz(), *size[sparse_dim:]))
        values[tuple(map(slice, self._values().shape))] = self._values()
        self.data = _C._sparse_coo(self._indices(), values, size, self.is_coalesced())
        return self


entrance.make_entries(globals(), __all__)
