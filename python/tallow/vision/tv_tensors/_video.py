"""Videos."""

from tallow.vision.tv_tensors._image import Image


class Video(Image):
    """Frames that are all transformed alike: (..., T, C, H, W)."""
