"""Rules for making, converting, viewing, joining and indexing tensors."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core.symbolic import Symbolic, sym_min
from tallow.onnx._table import LAST, OPSET, RULES, Op, axis, fixed, listed, number, rule, typed

# Making and converting


@rule(
    "to type_as cpu cuda double float half bfloat16 long int short char byte bool contiguous clone detach data positive"
)
def _convert(input: Tensor, dtype: _core.dtype, other: Tensor | None = None) -> Any:
    return input if input.dtype == dtype else Op("Cast", input, to=dtype)


@rule("scalar_tensor")
def _scalar(s: Any, dtype: _core.dtype) -> Op:
    return Op("Cast", s, to=dtype)


@rule("tensor")
def _tensor(data: Any, dtype: _core.dtype) -> Tensor:
    if isinstance(data, list | tuple):
        parts = [_tensor(item, dtype).cpu() for item in data]
        return _C.stack([part.reshape(()) if isinstance(item, Tensor) else part for item, part in zip(data, parts)])
    return typed(data, dtype)


def _filling(default: int | None, like: bool = False) -> Any:
    def translate(dtype: _core.dtype, input: Any = None, size: Any = None, fill_value: Any = default) -> Op:
        return Op("Expand", typed(fill_value, dtype), Op("Shape", input) if like else listed(size))

    return translate


for _name, _value in {"empty": 0, "zeros": 0, "ones": 1, "full": None}.items():
    RULES.update({_name: _filling(_value), f"new_{_name}": _filling(_value), f"{_name}_like": _filling(_value, True)})


@rule("fill")
def _fill(input: Tensor, value: Any) -> Op:
    return Op("Expand", typed(value, input.dtype), Op("Shape", input))


RULES.update(
    zero=lambda input: _fill(input, 0),
    copy=lambda input, other: _fill(input, other),
    rand=lambda size, dtype: _C.rand_like(_C.zeros(size, dtype=dtype)),
    randn=lambda size, dtype: _C.randn_like(_C.zeros(size, dtype=dtype)),
    rand_like=lambda input, dtype: Op("RandomUniformLike", input, dtype=dtype),
    randn_like=lambda input, dtype: Op("RandomNormalLike", input, dtype=dtype),
    eye=lambda n, m, dtype: (_C.arange(n)[:, None] == _C.arange(n if m is None else m)).to(dtype),
    one_hot=lambda input, num_classes: (
        input[..., None] == _C.arange(input.max() + 1 if num_classes == -1 else num_classes, device=input.device)
    ),
)


@rule("arange")
def _arange(end: Any, dtype: _core.dtype, start: Any = 0, step: Any = 1) -> Op:
    is_real = any(x.is_floating_point() if isinstance(x, Tensor) else isinstance(x, float) for x in (start, end, step))
    wide = _core.float64 if is_real else _core.int64
    result = Op("Range", *(typed(x, wide) for x in (start, end, step)))
    return result if dtype == wide else Op("Cast", result, to=dtype)


@rule("linspace")
def _linspace(start: Any, end: Any, steps: Any) -> Any:
    places = _C.arange(steps, dtype=_core.float64)
    return places / typed(steps - 1, _core.float64).clamp(min=1) * (end - start) + start


# Views


@rule("view reshape")
def _reshape(input: Tensor, size: Any = None, shape: Any = None) -> Op:
    if size is None and shape is None:
        raise NotImplementedError("to another dtype")
    sizes = listed(size if shape is None else shape)
    may_be_empty = any(isinstance(n, Symbolic | Tensor) or n == 0 for n in sizes)
    return Op("Reshape", input, sizes, **{"allowzero": 1} if may_be_empty and OPSET.get() >= 14 else {})


@rule("flatten")
def _flatten(input: Tensor, start_dim: int, end_dim: int) -> Any:
    start, end = axis(start_dim, input), axis(end_dim, input) + 1
    if start == 1 and end == input.ndim:
        return Op("Flatten", input, axis=1)
    shape = input.shape
    return input.reshape(*shape[:start], math.prod(shape[start:end]), *shape[end:])


@rule("unflatten")
def _unflatten(input: Tensor, dim: int, sizes: Any) -> Tensor:
    dim = axis(dim, input)
    return input.reshape(*input.shape[:dim], *listed(sizes), *input.shape[dim + 1 :])


@rule("squeeze")
def _squeeze(input: Tensor, dim: Any) -> Any:
    dims = range(input.ndim) if dim is None or not input.ndim else fixed(dim)
    axes = [axis(each, input) for each in dims if input.size(each) == 1]
    return Op("Squeeze", input, axes=axes) if axes else input


@rule("permute")
def _permute(input: Tensor, dims: Any) -> Any:
    return Op("Transpose", input, perm=[axis(dim, input) for dim in listed(dims)]) if input.ndim > 1 else input


@rule("transpose")
def _transpose(input: Tensor, dim0: int, dim1: int) -> Any:
    swapped = {axis(dim0, input): dim1, axis(dim1, input): dim0}
    return _permute(input, [swapped.get(dim, dim) for dim in range(input.ndim)])


@rule("movedim")
def _movedim(input: Tensor, source: Any, destination: Any) -> Any:
    moved = {axis(to, input): axis(dim, input) for dim, to in zip(listed(source), listed(destination))}
    others = (dim for dim in range(input.ndim) if dim not in moved.values())
    return _permute(input, [moved[dim] if dim in moved else next(others) for dim in range(input.ndim)])


@rule("expand broadcast_to")
def _expand(input: Tensor, size: Any) -> Op:
    return Op("Expand", input, [1 if type(n) is int and n == -1 else n for n in listed(size)])


@rule("repeat tile")
def _repeat(input: Tensor, repeats: Any = None, dims: Any = None) -> Op:
    counts = listed(repeats if dims is None else dims)
    return Op("Tile", input[(None,) * (len(counts) - input.ndim)], [1] * (input.ndim - len(counts)) + counts)


@rule("repeat_interleave")
def _repeat_interleave(input: Tensor, repeats: Any, dim: int | None, output_size: Any) -> Tensor:
    input, dim = (input.flatten(), 0) if dim is None else (input, axis(dim, input))
    if isinstance(repeats, Tensor) and repeats.ndim:
        ends = repeats.expand(input.size(dim)).cumsum(0)
        return input.index_select(dim, (_C.arange(ends[-1], device=ends.device)[:, None] >= ends).sum(1))
    sizes = [number(repeats) if each == dim + 1 else -1 for each in range(input.ndim + 1)]
    return input.unsqueeze(dim + 1).expand(sizes).flatten(dim, dim + 1)


@rule("narrow")
def _narrow(input: Tensor, dim: int, start: Any, length: Any) -> Op:
    start = number(start)
    start = start + input.size(dim) if start < 0 else start
    return Op("Slice", input, [start], [start + length], [dim])


def _pieces(input: Tensor, sizes: Sequence[Any], dim: int) -> list[Op]:
    edges = itertools.pairwise([0, *itertools.accumulate(sizes)])
    return [Op("Slice", input, [start], [end], [dim]) for start, end in edges]


@rule("split split_with_sizes")
def _split(dim: int, **named: Any) -> list[Op]:
    input, sizes = named.values()  # whose names differ from form to form
    if not isinstance(sizes, Sequence):
        sizes = [sizes] * max(int((input.size(dim) + sizes - 1) // sizes), 1)
    return _pieces(input, sizes, dim)


@rule("flip")
def _flip(input: Tensor, dims: Any) -> Op:
    dims = fixed(dims)
    return Op("Slice", input, [-1] * len(dims), [-LAST] * len(dims), dims, [-1] * len(dims))


@rule("roll")
def _roll(input: Tensor, shifts: Any, dims: Any) -> Any:
    if not dims and dims != 0:
        return input.flatten().roll(shifts, 0).reshape_as(input)
    result: Any = input
    for shift, dim in zip(listed(shifts), fixed(dims)):
        cut = -shift % input.size(dim)
        result = Op(
            "Concat", Op("Slice", result, [cut], [LAST], [dim]), Op("Slice", result, [0], [cut], [dim]), axis=dim
        )
    return result


@rule("cat")
def _cat(tensors: Sequence[Tensor], dim: int, dtype: _core.dtype) -> Op:
    rank = max(tensor.ndim for tensor in tensors)  # an empty vector may stand among any others
    return Op("Concat", *(tensor.to(dtype) for tensor in tensors if tensor.ndim == rank), axis=int(dim))


def _offsets(input: Tensor) -> Tensor:
    """How far above the diagonal each element of a matrix is."""
    rows, columns = (_C.arange(size, device=input.device) for size in input.shape[-2:])
    return columns - rows[:, None]


@rule("diagonal")
def _diagonal(input: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    matrices = input.movedim((dim1, dim2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    places = _C.arange(sym_min(*matrices.shape[-2:]), device=input.device)
    return matrices[..., places, places]


def _windows(input: Tensor, dimension: int, size: Any, step: Any) -> Tensor:
    starts = _C.arange(0, input.size(dimension) - size + 1, step, device=input.device)
    dim = axis(dimension, input)
    return input[(*[slice(None)] * dim, starts[:, None] + _C.arange(size, device=input.device))].movedim(dim + 1, -1)


@rule("unfold")
def _unfold(input: Tensor, **named: Any) -> Tensor:
    """The method, and the function of `nn.functional`."""
    if "step" in named:
        return _windows(input, **named)
    kernel, dilation, padding, stride = (fixed(value, 2) for value in named.values())
    input = _C.nn_pad(input, [padding[1]] * 2 + [padding[0]] * 2)
    for size, gap, step in zip(kernel, dilation, stride):
        input = _windows(input, -2, (size - 1) * gap + 1, step)[..., ::gap]
    return input.movedim((-2, -1), (-4, -3)).flatten(-2).flatten(-4, -2)


RULES.update(
    view_as=lambda input, other: input.reshape(other.shape),
    reshape_as=lambda input, other: input.reshape(other.shape),
    expand_as=lambda input, other: Op("Expand", input, Op("Shape", other)),
    ravel=lambda input: input.reshape(-1),
    unsqueeze=lambda input, dim: Op("Unsqueeze", input, axes=[axis(dim, input, 1)]),
    t=lambda input: _transpose(input, 0, -1),
    swapaxes=lambda input, axis0, axis1: _transpose(input, axis0, axis1),
    select=lambda input, dim, index: Op("Gather", input, index, axis=int(dim)),
    unbind=lambda input, dim: [Op("Gather", input, i, axis=int(dim)) for i in range(input.size(dim))],
    chunk=lambda input, chunks, dim: input.split((input.size(dim) + chunks - 1) // chunks, dim),
    stack=lambda tensors, dim: _C.cat([tensor.unsqueeze(dim) for tensor in tensors], dim),
    tril=lambda input, diagonal: input.masked_fill(_offsets(input) > diagonal, 0),
    triu=lambda input, diagonal: input.masked_fill(_offsets(input) < diagonal, 0),
)
