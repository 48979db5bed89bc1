"""The classic functions that v2 has replaced by `to_image` and `get_size`."""

from tallow.vision.transforms.functional import get_image_size, to_tensor

__all__ = ["get_image_size", "to_tensor"]
