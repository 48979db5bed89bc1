"""Less common functions and methods that only arrange other ops, or say how a tensor lies in memory."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import creation, entrance, methods
from tallow._core.storage import _LEGACY_TYPES, UntypedStorage

__all__ = ["as_strided_scatter", "chain_matmul", "empty_permuted", "from_file", "histogram", "histogramdd"]

_Histogram, _Histogramdd = (_types.result_type(name, "hist bin_edges") for name in ("histogram", "histogramdd"))


def histogram(
    input: Tensor,
    bins: Tensor | int = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
    out: tuple[Tensor, Tensor] | None = None,
) -> Any:
    """How many elements, or how much of their weight, lie in each bin; and the edges of the bins.

    `bins` is the edges, or a count of equal bins over `range`, which by default is that of the elements.
    """
    if isinstance(bins, Tensor) and range is not None:
        raise TypeError("histogram(): a range cannot go with a tensor of edges")
    weights = weight if weight is None or weight.shape != input.shape else weight.flatten()
    counts, (edges,) = histogramdd(input.reshape(input.numel(), 1), [bins], range, weights, density)
    if out and {each.dtype for each in out} != {input.dtype}:
        raise RuntimeError(f"histogram: both of out must have the input's dtype, {input.dtype}")
    return _Histogram(map(_C._store, out, (counts, edges)) if out else (counts, edges))


def histogramdd(
    input: Tensor,
    bins: Any,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Any:
    """histogram() of points whose coordinates lie along the last dimension. `range` has two bounds for each."""
    if input.ndim < 2:
        raise RuntimeError(f"histogramdd: expected points with at least 2 dimensions, got shape {tuple(input.shape)}")
    columns = input.unbind(-1)
    bins = bins if isinstance(bins, Sequence) else [bins] * len(columns)
    bounds = [None] * 2 * len(columns) if range is None else range
    if len(bins) != len(columns) or len(bounds) != 2 * len(columns):
        raise RuntimeError(
            f"histogramdd: expected bins, and two bounds in range, for each of {len(columns)} dimensions"
        )
    edges = tuple(
        each.detach().clone() if isinstance(each, Tensor) else _C._bin_edges(column, each, low, high)
        for column, each, low, high in zip(columns, bins, bounds[::2], bounds[1::2])
    )
    return _Histogramdd((_C._histogram(input, edges, weight, bool(density)), edges))


def as_strided_scatter(
    input: Tensor, src: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A copy with what as_strided() gives replaced."""
    if tuple(src.shape) != tuple(size):
        raise RuntimeError(f"src must have the shape {tuple(size)} of what it replaces, not {tuple(src.shape)}")
    memory = input.as_strided([input._storage_nbytes() // input.element_size()], [1], 0).clone()
    result = memory.as_strided(input.shape, input.stride(), input.storage_offset())
    result.as_strided(size, stride, storage_offset).copy_(src)
    return result


def chain_matmul(*matrices: Tensor, out: Tensor | None = None) -> Tensor:
    """The product of several matrices, each time of the two neighbours that give the smallest."""
    if not matrices or any(matrix.ndim != 2 for matrix in matrices):
        raise RuntimeError("chain_matmul: expected one or more matrices, each with 2 dimensions")
    left = [*matrices] if len(matrices) > 1 else [matrices[0].clone()]
    while len(left) > 1:
        at = min(range(len(left) - 1), key=lambda i: len(left[i]) * left[i + 1].shape[1])
        left[at : at + 2] = [left[at].mm(left[at + 1])]
    return left[0] if out is None else _C._store(out, left[0])


def empty_permuted(size: Sequence[int], physical_layout: Sequence[int], **options: Any) -> Tensor:
    """empty() whose dimensions lie in memory in that order, the slowest first."""
    if sorted(physical_layout) != list(range(len(size))):
        raise RuntimeError(f"empty_permuted: {tuple(physical_layout)} is not an order of {len(size)} dimensions")
    model = _C.empty([size[dim] for dim in physical_layout], device="meta")
    return _C.empty_strided(size, [model.stride(physical_layout.index(dim)) for dim in range(len(size))], **options)


def from_file(
    filename: str,
    shared: bool | None = None,
    size: int | None = 0,
    *,
    dtype: _types.dtype | None = None,
    device: creation.DeviceLike = None,
    pin_memory: bool = False,
) -> Tensor:
    """A vector of so many elements that maps the start of a file. If `shared`, writes reach the file."""
    if pin_memory or _types.device(device or "cpu").type != "cpu":
        raise RuntimeError("from_file: a file is mapped on the CPU, in memory that is not pinned")
    dtype = dtype or _C.get_default_dtype()
    return UntypedStorage.from_file(filename, bool(shared), (size or 0) * dtype.itemsize)._as_tensor(dtype)


entrance.make_entries(globals(), __all__)


class ArrangingMethods:
    """The namespace that holds them."""

    as_strided_scatter, histogram = as_strided_scatter, histogram
    const_data_ptr = Tensor.data_ptr
    is_ipu = is_xla = is_mtia = is_maia = is_vulkan = False

    def dim_order(self: Tensor, *, ambiguity_check: bool | list[_types.memory_format] = False) -> tuple[int, ...]:
        """The dimensions as they lie in memory, the slowest first. Sizes of 1 and equal strides make that ambiguous.

        `ambiguity_check` refuses such a tensor, unless it lists memory formats of which the tensor has exactly one.
        """
        if not isinstance(ambiguity_check, bool) and not (
            isinstance(ambiguity_check, list)
            and all(isinstance(each, _types.memory_format) for each in ambiguity_check)
        ):
            raise TypeError("ambiguity_check must be a bool or a list of memory formats")
        formats = ambiguity_check if isinstance(ambiguity_check, list) else []
        is_ambiguous = 1 in self.shape or len(set(self.stride())) < self.ndim
        is_settled = sum(self.is_contiguous(memory_format=each) for each in formats) == 1
        if ambiguity_check is not False and is_ambiguous and not is_settled:
            raise RuntimeError("The tensor does not have unique dim order, nor exactly one of the formats given")
        if self.ndim in (4, 5) and self.stride(1) == 1 < self.stride(-1) and self.movedim(1, -1).is_contiguous():
            return (0, *range(2, self.ndim), 1)
        return tuple(sorted(range(self.ndim), key=lambda dim: (-self.stride(dim), -self.size(dim))))

    def is_set_to(self: Tensor, tensor: Tensor) -> bool:
        """Whether the two are the same view of one storage."""
        views = [(each._storage_id(), each.storage_offset(), each.shape, each.stride()) for each in (self, tensor)]
        return views[0] == views[1] and self._storage_nbytes() > 0

    def map_(self: Tensor, tensor: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
        """Replaces each element with what a Python function makes of it and of its match in another tensor."""
        return _mapped(self, callable, tensor)

    def map2_(self: Tensor, x: Tensor, y: Tensor, callable: Callable[[Any, Any, Any], Any]) -> Tensor:
        """map_() with two other tensors."""
        return _mapped(self, callable, x, y)

    def storage_type(self: Tensor) -> Any:
        """The old class of storages of this dtype."""
        return _LEGACY_TYPES[self.dtype]


def _mapped(target: Tensor, function: Callable[..., Any], *others: Tensor) -> Tensor:
    if any(_C._takes_grad(each) for each in (target, *others)):
        raise RuntimeError("a Python function cannot be mapped over tensors that require grad; use detach()")
    columns = [each.expand(target.shape).flatten().tolist() for each in (target, *others)]
    return target.copy_(target.new_tensor(list(map(function, *columns))).view(target.shape))


methods.extend_tensor(vars(ArrangingMethods))
