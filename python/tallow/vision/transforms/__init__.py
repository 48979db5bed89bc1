"""Callables that prepare and augment images."""

from tallow.vision.transforms import functional as functional
from tallow.vision.transforms.autoaugment import *  # noqa: F403
from tallow.vision.transforms.transforms import *  # noqa: F403
