"""Attention."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._C import nn_scaled_dot_product_attention as scaled_dot_product_attention

__all__ = ["multi_head_attention_forward", "scaled_dot_product_attention"]


def _additive(mask: Tensor, name: str, shapes: Sequence[tuple[int, ...]], dtype: _core.dtype) -> Tensor:
    """A mask as numbers to add to the scores. Here True means that a key is hidden."""
    if mask.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise RuntimeError(f"multi-head attention: {name} should have shape {wanted}, got {tuple(mask.shape)}")
    if mask.is_floating_point():
        return mask
    if mask.dtype != _core.bool:
        raise AssertionError(f"multi-head attention: {name} must be bool or floating point, got {mask.dtype}")
    return _core.zeros_like(mask, dtype=dtype).masked_fill(mask, -math.inf)


def _joined_masks(
    attn_mask: Tensor | None, padding: Tensor | None, scores: tuple[int, int, int, int], dtype: _core.dtype
) -> Tensor | None:
    """Both masks as one that broadcasts to the scores, which are (batch, heads, queries, keys)."""
    batch, heads, queries, keys = scores
    if attn_mask is not None:
        attn_mask = _additive(attn_mask, "attn_mask", [(queries, keys), (batch * heads, queries, keys)], dtype)
        if attn_mask.dim() == 3:
            attn_mask = attn_mask.reshape(scores)
    if padding is None:
        return attn_mask
    padding = _additive(padding, "key_padding_mask", [(batch, keys)], dtype)[:, None, None]
    return padding if attn_mask is None else attn_mask + padding


def _project(
    inputs: tuple[Tensor, Tensor, Tensor], packed: Tensor | None, separate: Sequence[Any], bias: Tensor | None
) -> Sequence[Tensor]:
    """Queries, keys and values. Self-attention takes one matrix product for all three."""
    if packed is not None and inputs[0] is inputs[1] is inputs[2]:
        return _C.nn_linear(inputs[0], packed, bias).chunk(3, -1)
    weights = separate if packed is None else packed.chunk(3)
    biases = (None,) * 3 if bias is None else bias.chunk(3)
    return [_C.nn_linear(*operands) for operands in zip(inputs, weights, biases)]


def _split_heads(x: Tensor, heads: int) -> Tensor:
    """(length, batch, features) as (batch, heads, length, features of a head)."""
    return x.view(*x.shape[:2], heads, x.shape[2] // heads).permute(1, 2, 0, 3)


def _check_inputs(query: Tensor, key: Tensor, value: Tensor, features: int, heads: int) -> None:
    if query.dim() not in (2, 3) or key.dim() != query.dim() or key.shape[:-1] != value.shape[:-1]:
        shapes = ", ".join(str(tuple(x.shape)) for x in (query, key, value))
        raise AssertionError(f"multi-head attention: query, key and value do not fit together: {shapes}")
    if query.shape[1:-1] != key.shape[1:-1]:
        raise RuntimeError(f"multi-head attention: a batch of {query.shape[1]} queries has {key.shape[1]} keys")
    if query.shape[-1] != features or features % heads:
        raise AssertionError(
            f"multi-head attention: expected {features} features in {heads} heads, got {query.shape[-1]}"
        )


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    static_k: Tensor | None = None,
    static_v: Tensor | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `MultiheadAttention` computes, on (length, batch, features) or (length, features)."""
    _check_inputs(query, key, value, embed_dim_to_check, num_heads)
    if is_causal and attn_mask is None:
        raise RuntimeError("multi-head attention: is_causal only says what attn_mask is, so attn_mask must be given")
    packed, separate = (
        None if use_separate_proj_weight else in_proj_weight,
        (q_proj_weight, k_proj_weight, v_proj_weight),
    )
    projected, batched = _project((query, key, value), packed, separate, in_proj_bias), query.dim() == 3
    if not batched:
        projected = [x.unsqueeze(1) for x in projected]
        key_padding_mask = None if key_padding_mask is None else key_padding_mask.unsqueeze(0)
    q, k, v = (_split_heads(x, num_heads) for x in projected)
    batch, _, queries, width = q.shape
    k = k if static_k is None else static_k.reshape(batch, num_heads, -1, width)
    v = v if static_v is None else static_v.reshape(batch, num_heads, -1, width)

    is_causal = is_causal and key_padding_mask is None and not need_weights
    mask = _joined_masks(
        None if is_causal else attn_mask, key_padding_mask, (batch, num_heads, queries, k.shape[2]), q.dtype
    )
    extras = [] if bias_k is None or bias_v is None else [(bias_k, bias_v)]
    if add_zero_attn:
        extras.append((q.new_zeros(embed_dim_to_check),) * 2)
    for extra in extras:  # one more key and value, which every query may see
        k, v = (
            _core.cat([x, row.view(num_heads, 1, width).expand(batch, -1, -1, -1)], 2) for x, row in zip((k, v), extra)
        )
        mask = None if mask is None else _C.nn_pad(mask, (0, 1))

    dropout_p, weights = dropout_p if training else 0.0, None
    if need_weights:
        scores = (q * width**-0.5) @ k.transpose(-2, -1)
        weights = _C.nn_dropout((scores if mask is None else scores + mask).softmax(-1), dropout_p)
        mixed = weights @ v
        weights = weights.mean(1) if average_attn_weights else weights
    else:
        mixed = scaled_dot_product_attention(q, k, v, mask, dropout_p, is_causal)
    output = _C.nn_linear(mixed.permute(2, 0, 1, 3).reshape(query.shape), out_proj_weight, out_proj_bias)
    return output, weights if batched or weights is None else weights.squeeze(0)
