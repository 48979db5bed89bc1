"""Models, data sets and transforms for images: Tallow's torchvision."""

from tallow.vision import datasets, models, transforms

__all__ = ["datasets", "models", "transforms"]
__version__ = "0.28.0+tallow"
