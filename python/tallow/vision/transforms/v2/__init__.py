"""Transforms of whole samples: an image and its masks get the same draw, and labels pass through."""

from tallow.vision.transforms import AutoAugmentPolicy as AutoAugmentPolicy
from tallow.vision.transforms import InterpolationMode as InterpolationMode
from tallow.vision.transforms.v2 import functional as functional
from tallow.vision.transforms.v2._sample import Transform as Transform
from tallow.vision.transforms.v2._transforms import *  # noqa: F403
