"""Models, data sets and transforms for images: Tallow's torchvision."""

from tallow.vision import datasets, io, models, ops, transforms, tv_tensors, utils

__all__ = ["datasets", "get_image_backend", "io", "models", "ops", "transforms", "tv_tensors", "utils"]
__version__ = "0.28.0+tallow"


def get_image_backend() -> str:
    """Names the library that reads images, which is always Pillow."""
    return "PIL"
