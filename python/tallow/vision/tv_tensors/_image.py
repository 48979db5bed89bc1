"""Images."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.vision.tv_tensors._tv_tensor import TVTensor


class Image(TVTensor):
    """An image, or a batch of them: (..., C, H, W)."""

    @classmethod
    def _shaped(cls, tensor: Tensor) -> Tensor:
        if tensor.ndim < 2:
            raise ValueError(f"{cls.__name__} has the shape (..., H, W), not {tuple(tensor.shape)}")
        return tensor[None] if tensor.ndim == 2 else tensor
