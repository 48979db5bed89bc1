"""Rules for convolution, pooling, normalisation, resampling, attention and recurrence."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow.onnx._table import OPSET, RULES, Op, fixed, listed, refused, rule, typed


def _batched(input: Tensor, dims: int, translate: Callable[[Tensor], Op]) -> Op:
    """ONNX's layers need a batch."""
    return translate(input) if input.ndim == dims + 2 else Op("Squeeze", translate(input[None]), axes=[0])


def _convolution(
    kind: str, input: Tensor, weight: Tensor, bias: Any, dtype: _core.dtype, padding: Any, **how: Any
) -> Op:
    dims = weight.ndim - 2
    kernel, dilations = fixed(weight.shape[2:]), fixed(how["dilation"], dims)
    if padding == "same":
        totals = [gap * (size - 1) for size, gap in zip(kernel, dilations)]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    else:
        pads = fixed(0 if isinstance(padding, str) else padding, dims) * 2
    settings: dict[str, Any] = {
        "dilations": dilations,
        "pads": pads,
        "strides": fixed(how["stride"], dims),
        "group": int(how["groups"]),
    }
    if kind == "ConvTranspose":
        settings["output_padding"] = fixed(how["output_padding"], dims)
    weights = weight.to(dtype), None if bias is None else bias.to(dtype)
    return _batched(input.to(dtype), dims, lambda x: Op(kind, x, *weights, kernel_shape=kernel, **settings))


for _dims in (1, 2, 3):
    RULES[f"conv{_dims}d"] = functools.partial(_convolution, "Conv")
    RULES[f"conv_transpose{_dims}d"] = functools.partial(_convolution, "ConvTranspose")


# Pooling


def _pool(
    kind: str, dims: int, input: Tensor, kernel_size: Any, stride: Any, padding: Any, ceil_mode: bool, **more: Any
) -> Op:
    kernel = fixed(kernel_size, dims)
    strides = fixed([] if stride is None else stride, dims) or kernel
    settings: dict[str, Any] = {
        "kernel_shape": kernel,
        "strides": strides,
        "pads": fixed(padding, dims) * 2,
        "ceil_mode": int(ceil_mode),
    }
    return _batched(input, dims, lambda x: Op(kind, x, **settings, **more))


@rule("max_pool")
def _max_pool(dims: int, dilation: Any, **how: Any) -> Op:
    return _pool("MaxPool", dims, dilations=fixed(dilation, dims), **how)


@rule("max_pool_with_indices")
def _max_pool_with_indices(dims: int, input: Tensor, **how: Any) -> tuple[Op, Op]:
    values = _max_pool(dims, input=input, **how)
    if values.kind != "MaxPool":
        return values, refused("the indices of max_pool with no batch")
    values.results = 2
    return values[0], Op("Mod", values[1], math.prod(input.shape[2:]))  # ONNX counts over the whole tensor


@rule("avg_pool")
def _avg_pool(count_include_pad: bool, divisor: int | None, **how: Any) -> Op:
    if divisor is not None:
        raise NotImplementedError("with divisor_override")
    count_include_pad = count_include_pad and any(fixed(how["padding"]))
    if count_include_pad and how["ceil_mode"] and OPSET.get() < 19:  # what lies past the padding would count too
        raise NotImplementedError("with ceil_mode and padding, before opset 19")
    return _pool("AveragePool", count_include_pad=int(count_include_pad), **how)


def _adaptive_windows(input: Tensor, dim: int, count: Any) -> Any:
    """For each window along a dimension, which elements it has."""
    size = input.size(dim)
    places, windows = _C.arange(size, device=input.device), _C.arange(count, device=input.device)[:, None]
    return ((places + 1) * count > windows * size) & (places * count < (windows + 1) * size)


def _is_global(input: Tensor, dims: int, output_size: Any) -> bool:
    return input.ndim == dims + 2 and all(type(size) is int and size == 1 for size in listed(output_size))


@rule("adaptive_avg_pool")
def _adaptive_avg_pool(dims: int, input: Tensor, output_size: Any) -> Any:
    if _is_global(input, dims, output_size):
        return Op("GlobalAveragePool", input)
    pairs = list(zip(input.shape[-dims:], listed(output_size, dims)))
    if all(type(size) is type(count) is int and size % count == 0 for size, count in pairs):
        return _pool("AveragePool", dims, input, [size // count for size, count in pairs], None, 0, False)
    for dim, (_, count) in enumerate(pairs, -dims):
        members = _adaptive_windows(input, dim, count).to(input.dtype)
        input = (input.transpose(dim, -1) @ members.t() / members.sum(1)).transpose(dim, -1)
    return input


@rule("adaptive_max_pool")
def _adaptive_max_pool(dims: int, input: Tensor, output_size: Any) -> tuple[Any, Op]:
    indices = refused("the indices of adaptive_max_pool")
    if _is_global(input, dims, output_size):
        return Op("GlobalMaxPool", input), indices
    for dim, count in enumerate(listed(output_size, dims), -dims):
        members = _adaptive_windows(input, dim, count)
        input = _C.where(members, input.transpose(dim, -1).unsqueeze(-2), -math.inf).amax(-1).transpose(dim, -1)
    return input, indices


# Normalisation


def _affine(x: Tensor, weight: Tensor | None, bias: Tensor | None, trailing: int = 0) -> Tensor:
    index = (..., *[None] * trailing)
    x = x if weight is None else x * weight[index]
    return x if bias is None else x + bias[index]


def _standardised(x: Tensor, dims: list[int], eps: float) -> Tensor:
    x = x.float() if x.element_size() < 4 else x
    centred = x - x.mean(dims, True)
    return centred / ((centred**2).mean(dims, True) + eps).sqrt()


@rule("batch_norm")
def _batch_norm(
    input: Tensor,
    running_mean: Any,
    running_var: Any,
    weight: Any,
    bias: Any,
    training: bool,
    momentum: float,
    eps: float,
) -> Any:
    if training:
        return _affine(_standardised(input, [0, *range(2, input.ndim)], eps), weight, bias, input.ndim - 2)
    weight = _C.ones_like(running_mean) if weight is None else weight
    bias = _C.zeros_like(running_mean) if bias is None else bias
    statistics = (each.to(input.dtype) for each in (weight, bias, running_mean, running_var))
    return Op("BatchNormalization", input, *statistics, epsilon=float(eps))


@rule("instance_norm")
def _instance_norm(input: Tensor, weight: Any, bias: Any, use_input_stats: bool, eps: float, **running: Any) -> Any:
    if not use_input_stats:
        return _batch_norm(input, weight=weight, bias=bias, training=False, eps=eps, **running)
    if weight is not None and bias is not None:
        return Op("InstanceNormalization", input, weight.to(input.dtype), bias.to(input.dtype), epsilon=float(eps))
    return _affine(_standardised(input, list(range(2, input.ndim)), eps), weight, bias, input.ndim - 2)


@rule("layer_norm")
def _layer_norm(input: Tensor, normalized_shape: Any, weight: Any, bias: Any, eps: float, dtype: _core.dtype) -> Any:
    dims = list(range(-len(listed(normalized_shape)), 0))
    if OPSET.get() < 17 or weight is None:
        return _affine(_standardised(input, dims, eps), weight, bias)
    operands = (None if each is None else each.to(dtype) for each in (input, weight, bias))
    return Op("LayerNormalization", *operands, axis=dims[0], epsilon=float(eps))


@rule("rms_norm")
def _rms_norm(input: Tensor, normalized_shape: Any, weight: Tensor | None, eps: float | None) -> Tensor:
    x = input.float() if input.element_size() < 4 else input
    mean = (x**2).mean(list(range(-len(listed(normalized_shape)), 0)), True)
    return _affine(x / (mean + (_core.finfo(x.dtype).eps if eps is None else eps)).sqrt(), weight, None)


@rule("group_norm")
def _group_norm(input: Tensor, num_groups: int, weight: Any, bias: Any, eps: float) -> Tensor:
    groups = _standardised(input.reshape(input.size(0), num_groups, -1), [2], eps)
    return _affine(groups.reshape_as(input), weight, bias, input.ndim - 2)


@rule("local_response_norm")
def _local_response_norm(input: Tensor, size: int, alpha: float, beta: float, k: float) -> Tensor:
    squares = _C.nn_pad(input.square().movedim(1, -1), (size // 2, (size - 1) // 2))
    return input / (squares.unfold(-1, size, 1).mean(-1).movedim(-1, 1) * alpha + k) ** beta


# Images


@rule("pad constant_pad_nd")
def _pad(input: Tensor, pad: Any, value: Any, mode: str = "constant") -> Any:
    pads = [*pad, *[0] * (2 * input.ndim - len(pad))]
    if mode == "circular":
        for dim, before, after in zip(range(-1, -input.ndim - 1, -1), pad[::2], pad[1::2]):
            input = input.index_select(
                dim, _C.arange(-before, input.size(dim) + after, device=input.device) % input.size(dim)
            )
        return input
    filling = typed(0 if value is None else value, input.dtype) if mode == "constant" else None
    return Op("Pad", input, pads[-2::-2] + pads[::-2], filling, mode=mode.replace("replicate", "edge"))


@rule("interpolate")
def _interpolate(input: Tensor, size: Any, scales: Any, mode: str, align_corners: bool | None, antialias: bool) -> Op:
    if mode == "lanczos" or (antialias and align_corners):
        raise NotImplementedError(f"with mode={mode!r}, antialias={antialias} and align_corners={align_corners}")
    grid = "asymmetric" if mode == "nearest" else "align_corners" if align_corners else "half_pixel"
    how: dict[str, Any] = {"mode": mode.removesuffix("-exact"), "coordinate_transformation_mode": grid}
    how["nearest_mode"] = "floor" if mode == "nearest" else "round_prefer_ceil"
    if antialias:
        how |= {"antialias": 1, "exclude_outside": 1, "cubic_coeff_a": -0.5}
    absent = _core.tensor([], dtype=_core.float32) if OPSET.get() < 13 else None
    if scales is None or align_corners:
        return Op("Resize", input, absent, absent, [*input.shape[:2], *size], **how)
    return Op("Resize", input, absent, _core.tensor([1, 1, *scales], dtype=_core.float32), **how)


@rule("grid_sample")
def _grid_sample(input: Tensor, grid: Tensor, mode: str, padding_mode: str, align_corners: bool | None) -> Op:
    mode = mode.removeprefix("bi") if OPSET.get() >= 20 else mode
    return Op("GridSample", input, grid, mode=mode, padding_mode=padding_mode, align_corners=int(bool(align_corners)))


@rule("pixel_shuffle")
def _pixel_shuffle(input: Tensor, upscale_factor: int) -> Any:
    if input.ndim == 4:
        return Op("DepthToSpace", input, blocksize=int(upscale_factor), mode="CRD")
    images = _C.pixel_shuffle(input.reshape(-1, *input.shape[-3:]), upscale_factor)
    return images.reshape(*input.shape[:-3], *images.shape[1:])


@rule("pixel_unshuffle")
def _pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    blocks = input.unflatten(-1, (-1, downscale_factor)).unflatten(-3, (-1, downscale_factor))
    return blocks.movedim((-3, -1), (-4, -3)).flatten(-5, -3)


@rule("channel_shuffle")
def _channel_shuffle(input: Tensor, groups: int) -> Tensor:
    return input.unflatten(1, (groups, -1)).transpose(1, 2).flatten(1, 2)


# Sequences


@rule("scaled_dot_product_attention")
def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: Any,
    enable_gqa: bool,
) -> Tensor:
    if enable_gqa:
        key, value = (x.repeat_interleave(query.size(-3) // x.size(-3), -3) for x in (key, value))
    scores = (query * (query.size(-1) ** -0.5 if scale is None else scale)) @ key.transpose(-2, -1)
    if is_causal:
        scores = scores.masked_fill(scores.new_ones(scores.shape[-2:], dtype=_core.bool).triu(1), -math.inf)
    if attn_mask is None:
        return _C.nn_dropout(scores.softmax(-1), dropout_p) @ value
    scores = _C.where(attn_mask, scores, -math.inf) if attn_mask.dtype == _core.bool else scores + attn_mask
    sees_nothing = scores.amax(-1, True).isneginf()
    return _C.nn_dropout(scores.softmax(-1).masked_fill(sees_nothing, 0), dropout_p) @ value


_GATE_ORDERS = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}  # ONNX's, in terms of PyTorch's


@rule("recurrent")
def _recurrent(
    cell: str,
    input: Tensor,
    batch_sizes: Any,
    state: Any,
    weights: Any,
    has_biases: bool,
    layers: int,
    dropout: float,
    bidirectional: bool,
) -> list[Op]:
    ways, each, order = 1 + bidirectional, 4 if has_biases else 2, _GATE_ORDERS.get(cell, [0])
    if batch_sizes is not None or len(weights) != layers * ways * each or (dropout and layers > 1):
        raise NotImplementedError("with a packed sequence, proj_size, or dropout while training")
    how: dict[str, Any] = {
        "hidden_size": int(weights[1].size(1)),
        "direction": "bidirectional" if bidirectional else "forward",
    }
    how |= (
        {"linear_before_reset": 1} if cell == "GRU" else {"activations": ["Relu"] * ways} if cell == "RNN_RELU" else {}
    )
    count = 2 if cell == "LSTM" else 1

    def gathered(layer: int, which: int) -> Tensor:
        own = _C.stack(weights[layer * ways * each + which :: each][:ways])
        return own.unflatten(1, (len(order), -1))[:, order].flatten(1, 2)

    output: Any = input
    steps = []
    for layer in range(layers):
        bias = _C.cat([gathered(layer, 2), gathered(layer, 3)], 1) if has_biases else None
        start = [part[layer * ways : (layer + 1) * ways] for part in state]
        steps.append(
            Op(
                cell.partition("_")[0],
                output,
                gathered(layer, 0),
                gathered(layer, 1),
                bias,
                None,
                *start,
                results=1 + count,
                **how,
            )
        )
        output = Op("Reshape", Op("Transpose", steps[-1][0], perm=[0, 2, 1, 3]), [0, 0, -1])
    return [output, *(Op("Concat", *(step[1 + part] for step in steps), axis=0) for part in range(count))]


@rule("recurrent_cell")
def _recurrent_cell(
    cell: str, input: Tensor, state: Any, weight_ih: Tensor, weight_hh: Tensor, bias_ih: Any, bias_hh: Any
) -> list[Any]:
    weights = [weight for weight in (weight_ih, weight_hh, bias_ih, bias_hh) if weight is not None]
    _, *after = _recurrent(
        cell, input[None], None, [part[None] for part in state], weights, len(weights) > 2, 1, 0, False
    )
    return [Op("Squeeze", part, axes=[0]) for part in after]
