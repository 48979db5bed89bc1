"""Ops that only arrange the arguments or the results of others."""

from __future__ import annotations

import itertools
import string
from collections.abc import Callable, Sequence
from typing import Any, cast

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core.entrance import call, make_entries
from tallow._core.methods import extend_tensor
from tallow._core.spectra import istft as istft
from tallow._core.spectra import stft as stft

__all__ = [
    "alias_copy", "as_strided_copy", "atleast_1d", "atleast_2d", "atleast_3d", "block_diag", "broadcast_shapes",
    "broadcast_tensors", "cartesian_prod", "column_stack", "combinations", "diagonal_copy", "diagonal_scatter",
    "dsplit", "dstack", "einsum", "expand_copy", "fliplr", "flipud", "gradient", "hsplit", "hstack", "meshgrid",
    "narrow_copy", "nonzero", "nonzero_static", "permute_copy", "put", "result_type", "row_stack", "select_copy",
    "select_scatter", "slice_scatter", "split_copy", "split_with_sizes_copy", "squeeze_copy", "t_copy", "tensor_split",
    "tensordot", "transpose_copy", "tril_indices", "triu_indices", "unbind_copy", "unfold_copy", "unique",
    "unique_consecutive", "unravel_index", "unsqueeze_copy", "vander", "view_copy", "vsplit", "vstack",
]  # fmt: skip


def _spread(items: tuple[Any, ...]) -> Sequence[Any]:
    """Arguments that may also have come as one list."""
    return items[0] if len(items) == 1 and isinstance(items[0], (list, tuple)) else items


def nonzero(input: Tensor, *, out: Tensor | None = None, as_tuple: bool = False) -> Any:
    """The coordinates of the elements that are not zero: one to a row, or as a vector for each dimension."""
    return _C.where(input) if as_tuple else _C.argwhere(input, out=out)


def _distinct(input: Tensor, dim: int | None, consecutive: bool, inverse: bool, counts: bool) -> Any:
    results = _C._unique(input, dim, consecutive, bool(inverse), bool(counts))
    return results if inverse or counts else results[0]


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements or slices, always sorted; if asked, which each of the input's is, and their counts."""
    return _distinct(input, dim, False, return_inverse, return_counts)


def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """unique() that merges only neighbours."""
    return _distinct(input, dim, True, return_inverse, return_counts)


def _subscripts(numbers: Sequence[Any]) -> str:
    letters = string.ascii_uppercase + string.ascii_lowercase
    if not all(number is ... or 0 <= number < len(letters) for number in numbers):
        raise ValueError(f"einsum(): subscripts must lie in [0, 52), not {list(numbers)}")
    return "".join("..." if number is ... else letters[number] for number in numbers)


def _einsum(*args: Any) -> Tensor:
    if len(args) < 2:
        raise ValueError("einsum(): expected an equation and at least one operand")
    return _C._einsum(args[0], args[1:])


def einsum(*args: Any) -> Tensor:
    """Sums products of the operands as an equation such as 'ij,jk->ik' says, or as lists of numbers after each do."""
    if len(args) > 1 and isinstance(args[0], str):
        args = args[0], *_spread(args[1:])
    elif len(args) > 1:
        result = f"->{_subscripts(args[-1])}" if len(args) % 2 else ""
        args = ",".join(map(_subscripts, args[1::2])) + result, *args[:-1:2]
    return cast("Tensor", call(einsum, _einsum, args, {}))  # modes and tracers see this one spelling


vars(einsum)["_is_entry"] = True


def tensordot(a: Tensor, b: Tensor, dims: Any = 2, out: Tensor | None = None) -> Tensor:
    """Contracts the last `dims` dimensions of a with the first of b, or two lists of dimensions."""
    if isinstance(dims, Tensor):
        dims = dims.item() if dims.numel() == 1 else dims.tolist()
    if isinstance(dims, int):
        if dims < 0:
            raise RuntimeError(f"tensordot: dims must not be negative, but is {dims}")
        dims = list(range(-dims, 0)), list(range(dims))
    return _C._tensordot(a, b, dims[0], dims[1], out=out)


def result_type(tensor: Tensor | float, other: Tensor | float) -> _types.dtype:
    """The dtype that arithmetic on the two would have."""
    operands = [
        item.new_empty([1] * item.ndim, device="meta") if isinstance(item, Tensor) else item for item in (tensor, other)
    ]
    return _C.add(*operands).dtype


def broadcast_shapes(*shapes: int | Sequence[int]) -> _types.Size:
    """The shape that all of these broadcast to."""
    return sum((_C.empty(shape, device="meta") for shape in shapes), _C.empty((), device="meta")).shape


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, expanded to one shape."""
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(tensor.expand(shape) for tensor in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """For each vector a view that repeats it over the others' dimensions; 'xy' swaps the first two of those."""
    vectors = _spread(tensors)
    if indexing not in (None, "ij", "xy"):
        raise RuntimeError(f"meshgrid: indexing must be 'ij' or 'xy', not {indexing!r}")
    if len({(vector.dtype, vector.device) for vector in vectors}) != 1 or any(vector.ndim > 1 for vector in vectors):
        raise RuntimeError("meshgrid: expected one or more vectors of one dtype on one device")
    shape = [vector.numel() for vector in vectors]
    grids = [
        v.reshape([n if i == dim else 1 for i, n in enumerate(shape)]).expand(shape) for dim, v in enumerate(vectors)
    ]
    return tuple(grid.transpose(0, 1) if indexing == "xy" and len(shape) > 1 else grid for grid in grids)


def cartesian_prod(*tensors: Tensor) -> Tensor:
    """A row for each way to take one element of each vector."""
    if any(tensor.ndim != 1 for tensor in tensors):
        raise RuntimeError("cartesian_prod: expected vectors")
    return tensors[0] if len(tensors) == 1 else _C.stack([grid.flatten() for grid in meshgrid(tensors)], 1)


def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """A row for each way to choose r elements of a vector."""
    if input.ndim != 1 or r < 0:
        raise RuntimeError("combinations: expected a vector and r >= 0")
    choose: Any = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    places = list(itertools.chain.from_iterable(choose(range(len(input)), r)))
    return input[places].view(len(places) // r, r) if r else input.new_empty(0)


def _at_least(ndim: int) -> Callable[..., Any]:
    def widen(tensor: Tensor) -> Tensor:
        while tensor.ndim < ndim:
            tensor = tensor.unsqueeze(-1 if tensor.ndim == 2 else 0)
        return tensor

    def atleast(*tensors: Any) -> Any:
        """Views of the tensors with dimensions of size 1 added until they have that many."""
        if len(tensors) == 1 and isinstance(tensors[0], Tensor):
            return widen(tensors[0])
        return tuple(map(widen, _spread(tensors)))

    atleast.__name__ = atleast.__qualname__ = f"atleast_{ndim}d"
    return atleast


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))


def _listed(tensors: Sequence[Tensor]) -> Sequence[Tensor]:
    if isinstance(tensors, Tensor):
        raise TypeError("the argument must be tuple of Tensors, not Tensor")
    return tensors


def _joined(tensors: Sequence[Tensor], dim: int, out: Tensor | None) -> Tensor:
    if not tensors:
        raise RuntimeError("expected a non-empty list of tensors")
    return _C.cat(tensors, dim, out=out)


def hstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins vectors end to end, and anything larger along its second dimension."""
    parts = atleast_1d(_listed(tensors))
    return _joined(parts, int(len(parts) > 0 and parts[0].ndim > 1), out)


def vstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along the first dimension, with vectors as rows."""
    return _joined(atleast_2d(_listed(tensors)), 0, out)


row_stack = vstack


def dstack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along the third dimension."""
    return _joined(atleast_3d(_listed(tensors)), 2, out)


def column_stack(tensors: Sequence[Tensor], *, out: Tensor | None = None) -> Tensor:
    """Joins tensors along the second dimension, with vectors as columns."""
    return _joined(
        [tensor.reshape(tensor.numel(), 1) if tensor.ndim < 2 else tensor for tensor in _listed(tensors)], 1, out
    )


def block_diag(*tensors: Tensor) -> Tensor:
    """A matrix with these along its diagonal, and zeros elsewhere."""
    blocks = atleast_2d(tensors)
    if any(block.ndim > 2 for block in blocks):
        raise RuntimeError("block_diag: the blocks can have at most two dimensions")
    edges = [0, *itertools.accumulate(block.shape[1] for block in blocks)]
    rows = [_C.constant_pad_nd(block, (edges[i], edges[-1] - edges[i + 1])) for i, block in enumerate(blocks)]
    return _C.cat(rows) if rows else _C.empty(1, 0)


def tensor_split(input: Tensor, indices_or_sections: Any, dim: int = 0) -> tuple[Tensor, ...]:
    """Views of so many nearly equal pieces, or of the pieces between some indices."""
    if isinstance(indices_or_sections, Tensor) and (
        indices_or_sections.dtype != _types.DTYPES["int64"] or indices_or_sections.ndim > 1
    ):
        raise RuntimeError("tensor_split: a tensor of indices must be int64, with at most one dimension")
    cuts = indices_or_sections.tolist() if isinstance(indices_or_sections, Tensor) else indices_or_sections
    if input.ndim == 0 or (isinstance(cuts, int) and cuts <= 0):
        raise RuntimeError("tensor_split: expected a tensor with dimensions, and a positive number of sections")
    size = input.size(dim)
    if isinstance(cuts, int):
        pieces = input.split_with_sizes([size // cuts + (i < size % cuts) for i in range(cuts)], dim)
        return tuple(piece.view_as(piece) for piece in pieces)  # a node each, so that no hook is given None
    before = (slice(None),) * (dim % input.ndim)
    return tuple(input[(*before, slice(start, end))] for start, end in itertools.pairwise([0, *cuts, size]))


def _split_evenly(name: str, input: Tensor, sections: Any, dim: int) -> tuple[Tensor, ...]:
    if input.ndim <= dim or (isinstance(sections, int) and (sections <= 0 or input.shape[dim] % sections)):
        raise RuntimeError(f"{name}: dimension {dim} of shape {tuple(input.shape)} does not divide into {sections}")
    return tensor_split(input, sections, dim)


def hsplit(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """Undoes hstack()."""
    return _split_evenly("hsplit", input, indices_or_sections, int(input.ndim > 1))


def vsplit(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """Undoes vstack()."""
    return _split_evenly("vsplit", input, indices_or_sections, int(input.ndim < 2))


def dsplit(input: Tensor, indices_or_sections: Any) -> tuple[Tensor, ...]:
    """Undoes dstack()."""
    return _split_evenly("dsplit", input, indices_or_sections, 2)


def _flipped(input: Tensor, dim: int) -> Tensor:
    if input.ndim <= dim:
        raise RuntimeError(f"shape {tuple(input.shape)} has no dimension {dim} to flip")
    return input.flip(dim)


def flipud(input: Tensor) -> Tensor:
    """A copy with the rows in reverse order."""
    return _flipped(input, 0)


def fliplr(input: Tensor) -> Tensor:
    """A copy with the columns in reverse order."""
    return _flipped(input, 1)


def tril_indices(row: int, col: int, offset: int = 0, *, dtype: Any = None, device: Any = None) -> Tensor:
    """The rows and the columns of what tril() keeps."""
    return _C.stack(_C.where(_C.ones(row, col, device=device).tril(offset))).to(dtype)


def triu_indices(row: int, col: int, offset: int = 0, *, dtype: Any = None, device: Any = None) -> Tensor:
    """The rows and the columns of what triu() keeps."""
    return _C.stack(_C.where(_C.ones(row, col, device=device).triu(offset))).to(dtype)


def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """The coordinates that flat positions have in a shape."""
    if not all(isinstance(size, int) for size in _spread((shape,))):
        raise TypeError(f"unravel_index: expected a shape of ints, not {shape}")
    if min(_spread((shape,)), default=0) < 0:
        raise ValueError(f"unravel_index: shape {shape} has a negative size")
    model = _C.empty(shape, dtype=_types.DTYPES["uint8"], device="meta")
    if indices.is_floating_point():
        raise TypeError(f"unravel_index: expected integer indices, not {indices.dtype}")
    return tuple(indices.long() // stride % size for size, stride in zip(model.shape, model.stride()))


def gradient(input: Tensor, *, spacing: Any = 1, dim: Any = None, edge_order: int = 1) -> tuple[Tensor, ...]:
    """The slopes along each dimension of samples that lie a number apart, or at the points of a vector for each."""
    dims = range(input.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
    spacings = spacing if isinstance(spacing, (list, tuple)) else [1 if spacing is None else spacing] * len(dims)
    slopes = tuple(_C._gradient(input, points, each, edge_order) for each, points in zip(dims, spacings))
    if len(spacings) != len(dims) or len({each % input.ndim for each in dims}) != len(dims):
        raise RuntimeError(f"gradient: expected distinct dimensions and a spacing for each, got {list(dims)}")
    return slopes


def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    """nonzero() cut or padded to so many rows."""
    if size < 0:
        raise RuntimeError(f"nonzero_static: size must not be negative, but is {size}")
    rows = input.argwhere()[:size]
    return _C.cat([rows, rows.new_full((size - len(rows), input.ndim), fill_value)])


def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """A copy with values stored at, or added to, positions of the flattened tensor."""
    if index.dtype is not _types.DTYPES["int64"]:
        raise RuntimeError(f"put: expected int64 positions, not {index.dtype}")
    if index.numel() != source.numel():
        raise IndexError(f"put: there are {index.numel()} positions for {source.numel()} values")
    return input.flatten().index_put([index.flatten()], source.flatten(), accumulate).view(input.shape)


def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """A row for each element of a vector, with N of its powers."""
    if x.ndim != 1 or (N or 0) < 0:
        raise RuntimeError(f"vander: expected a vector and N >= 0, got shape {tuple(x.shape)} and N={N}")
    powers = x[:, None] ** _C.arange(len(x) if N is None else N, device=x.device)
    return powers if increasing else powers.flip(1)


def _scattered(input: Tensor, src: Tensor, view_of: Callable[[Tensor], Tensor]) -> Tensor:
    result = input.clone()
    view = view_of(result)
    if view.shape != src.shape:
        raise RuntimeError(f"src must have the shape {tuple(view.shape)} of what it replaces, not {tuple(src.shape)}")
    view.copy_(src)
    return result


def slice_scatter(
    input: Tensor, src: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """A copy with a slice replaced."""
    return _scattered(input, src, lambda x: x.transpose(0, dim)[start:end:step].transpose(0, dim))


def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """A copy with what select() gives replaced."""
    return _scattered(input, src, lambda x: x.select(dim, index))


def diagonal_scatter(input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A copy with a diagonal replaced."""
    return _scattered(input, src, lambda x: x.diagonal(offset, dim1, dim2))


def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """What narrow() gives, in memory of its own. The input may be sparse."""
    if not -input.ndim <= dim < input.ndim:
        raise RuntimeError(f"narrow_copy: shape {tuple(input.shape)} has no dimension {dim}")
    if input.is_sparse:
        if not 0 <= start <= start + length <= input.shape[dim]:
            raise RuntimeError(
                f"narrow_copy: {length} from {start} on do not lie in dimension {dim} of a sparse tensor"
            )
        return input.index_select(dim, _C.arange(start, start + length, device=input.device))
    return input.narrow(dim, start, length).clone(memory_format=_types.contiguous_format)


def _copying(view: str) -> Callable[..., Any]:
    def copy(input: Tensor, *args: Any, **keywords: Any) -> Any:
        views = getattr(input.contiguous() if view == "view" else input, view)(*args, **keywords)
        copies = [x.clone(memory_format=_types.contiguous_format) for x in _spread((views,))]
        return copies[0] if isinstance(views, Tensor) else tuple(copies)

    copy.__name__ = copy.__qualname__ = f"{view}_copy"
    copy.__doc__ = f"What {view}() gives, in memory of its own."
    return copy


as_strided_copy, diagonal_copy, expand_copy = map(_copying, ("as_strided", "diagonal", "expand"))
permute_copy, select_copy, split_copy = map(_copying, ("permute", "select", "split"))
split_with_sizes_copy, squeeze_copy, t_copy = map(_copying, ("split_with_sizes", "squeeze", "t"))
transpose_copy, unbind_copy, unfold_copy = map(_copying, ("transpose", "unbind", "unfold"))
unsqueeze_copy, view_copy, alias_copy = map(_copying, ("unsqueeze", "view", "contiguous"))


make_entries(globals(), [name for name in __all__ if name != "broadcast_shapes"])


class FunctionalMethods:
    """Those of the above that are methods of Tensor too."""

    nonzero, nonzero_static, unique, unique_consecutive = nonzero, nonzero_static, unique, unique_consecutive
    tensor_split, hsplit, vsplit, dsplit = tensor_split, hsplit, vsplit, dsplit
    flipud, fliplr, narrow_copy, put = flipud, fliplr, narrow_copy, put
    slice_scatter, select_scatter, diagonal_scatter = slice_scatter, select_scatter, diagonal_scatter

    def put_(self: Any, index: Tensor, source: Tensor, accumulate: bool = False) -> Any:
        """Does put() in place."""
        return self.copy_(put(self, index, source, accumulate))


extend_tensor(vars(FunctionalMethods))
