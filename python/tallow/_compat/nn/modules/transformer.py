"""What copies of PyTorch's transformer layers import from beside them."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.nn.modules.transformer import Transformer

_generate_square_subsequent_mask = Transformer.generate_square_subsequent_mask


def _get_seq_len(src: Tensor, batch_first: bool) -> int:
    return src.shape[int(batch_first and src.ndim > 2)]


def _detect_is_causal_mask(mask: Tensor | None, is_causal: bool | None = None, size: int | None = None) -> bool:
    if is_causal is not None or mask is None:
        return bool(is_causal)
    return mask.equal(_generate_square_subsequent_mask(size or mask.shape[-2], mask.device, mask.dtype))
