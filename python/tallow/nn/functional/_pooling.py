"""Pooling. Each kind is written once, and made for 1, 2 and 3 dimensions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tallow import _C
from tallow._C import Tensor

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

Sizes = int | Sequence[int]
OutputSize = int | Sequence[int | None]
F = TypeVar("F", bound=Callable[..., Any])


def _each_rank(make: Callable[[int], F]) -> tuple[F, F, F]:
    functions = make(1), make(2), make(3)
    for dims, function in enumerate(functions, 1):
        function.__name__ = function.__qualname__ = f"{function.__name__}{dims}d"
    return functions


def _max_pool(dims: int) -> Callable[..., Any]:
    def max_pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Any:
        """The largest element of each window, and if asked its place in its plane."""
        pool = _C._max_pool_with_indices if return_indices else _C._max_pool
        return pool(dims, input, kernel_size, stride, padding, dilation, bool(ceil_mode))

    return max_pool


def _avg_pool(dims: int) -> Callable[..., Tensor]:
    def avg_pool(
        input: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        """The mean of each window."""
        return _C._avg_pool(dims, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)

    return avg_pool


def _output_size(input: Tensor, size: OutputSize) -> Sizes:
    """None keeps the input's size."""
    if not isinstance(size, Sequence):
        return size
    if len(size) >= input.ndim:
        raise ValueError(
            f"an output size of {tuple(size)} needs an input with more dimensions than {tuple(input.shape)}"
        )
    return [own if asked is None else asked for asked, own in zip(size, input.shape[-len(size) :])]


def _adaptive_max_pool(dims: int) -> Callable[..., Any]:
    def adaptive_max_pool(input: Tensor, output_size: OutputSize, return_indices: bool = False) -> Any:
        """The largest element of each window, with as many windows as the output size says."""
        both = _C._adaptive_max_pool(dims, input, _output_size(input, output_size))
        return both if return_indices else both[0]

    return adaptive_max_pool


def _adaptive_avg_pool(dims: int) -> Callable[..., Tensor]:
    def adaptive_avg_pool(input: Tensor, output_size: OutputSize) -> Tensor:
        """The mean of each window, with as many windows as the output size says."""
        return _C._adaptive_avg_pool(dims, input, _output_size(input, output_size))

    return adaptive_avg_pool


def _each(values: Any, dims: int) -> list[Any]:
    return (
        list(values)
        if isinstance(values, Sequence) and len(values) > 1
        else [*values] * dims
        if isinstance(values, Sequence)
        else [values] * dims
    )


def _lp_pool(dims: int) -> Callable[..., Tensor]:
    def lp_pool(
        input: Tensor, norm_type: float, kernel_size: Sizes, stride: Sizes | None = None, ceil_mode: bool = False
    ) -> Tensor:
        """The p-norm of each window."""
        return _C._lp_pool(dims, input, norm_type, kernel_size, stride, ceil_mode)

    return lp_pool


def _max_unpool(dims: int) -> Callable[..., Tensor]:
    def max_unpool(
        input: Tensor,
        indices: Tensor,
        kernel_size: Sizes,
        stride: Sizes | None = None,
        padding: Sizes = 0,
        output_size: Sequence[int] | None = None,
    ) -> Tensor:
        """Zeros, with the input at the places that max pooling gave."""
        strides = _each(stride or kernel_size, dims)
        geometry = zip(input.shape[-dims:], _each(kernel_size, dims), strides, _each(padding, dims))
        usual = [(n - 1) * step + kernel - 2 * border for n, kernel, step, border in geometry]
        size = usual if output_size is None else list(output_size)[-dims:]
        if any(abs(asked - own) >= step for asked, own, step in zip(size, usual, strides)):
            raise ValueError(f"output_size {output_size} must be within a stride of {usual}")
        return _C._max_unpool(input, indices, size)

    return max_unpool


def _fractional_max_pool(dims: int) -> Callable[..., Any]:
    def fractional_max_pool(
        input: Tensor,
        kernel_size: Sizes,
        output_size: Sizes | None = None,
        output_ratio: float | Sequence[float] | None = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> Any:
        """Max pooling with windows at random steps, to a size or by a ratio."""
        if output_size is None and output_ratio is None:
            raise ValueError("fractional max pooling needs an output_size or an output_ratio")
        size = output_size or [int(n * ratio) for n, ratio in zip(input.shape[-dims:], _each(output_ratio, dims))]
        if _random_samples is None:
            planes = (1, *input.shape)[-dims - 2 : -dims]
            _random_samples = _C.rand(*planes, dims, dtype=input.dtype, device=input.device)
        both = _C._fractional_max_pool(dims, input, kernel_size, size, _random_samples)
        return both if return_indices else both[0]

    return fractional_max_pool


def _with_indices(pool: Callable[..., Any], place: int) -> Callable[..., tuple[Tensor, Tensor]]:
    """`place` is that of the pooling's return_indices, which is then always true."""

    def located(*args: Any, **keywords: Any) -> Any:
        """The maxima, and their places in their planes."""
        if len(args) > place:
            return pool(*args[:place], True, *args[place + 1 :], **keywords)
        return pool(*args, **keywords | {"return_indices": True})

    located.__name__ = located.__qualname__ = f"{pool.__name__}_with_indices"
    return located


lp_pool1d, lp_pool2d, lp_pool3d = _each_rank(_lp_pool)
max_unpool1d, max_unpool2d, max_unpool3d = _each_rank(_max_unpool)
_, fractional_max_pool2d, fractional_max_pool3d = _each_rank(_fractional_max_pool)
max_pool1d, max_pool2d, max_pool3d = _each_rank(_max_pool)
avg_pool1d, avg_pool2d, avg_pool3d = _each_rank(_avg_pool)
adaptive_max_pool1d, adaptive_max_pool2d, adaptive_max_pool3d = _each_rank(_adaptive_max_pool)
adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d = _each_rank(_adaptive_avg_pool)
max_pool1d_with_indices = _with_indices(max_pool1d, 6)
max_pool2d_with_indices = _with_indices(max_pool2d, 6)
max_pool3d_with_indices = _with_indices(max_pool3d, 6)
adaptive_max_pool1d_with_indices = _with_indices(adaptive_max_pool1d, 2)
adaptive_max_pool2d_with_indices = _with_indices(adaptive_max_pool2d, 2)
adaptive_max_pool3d_with_indices = _with_indices(adaptive_max_pool3d, 2)
fractional_max_pool2d_with_indices = _with_indices(fractional_max_pool2d, 4)
fractional_max_pool3d_with_indices = _with_indices(fractional_max_pool3d, 4)
