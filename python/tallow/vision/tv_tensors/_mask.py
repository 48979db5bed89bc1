"""Masks."""

from tallow.vision.tv_tensors._tv_tensor import TVTensor


class Mask(TVTensor):
    """Labels for each pixel, (..., H, W), which move with their image but are never blended or recoloured."""
