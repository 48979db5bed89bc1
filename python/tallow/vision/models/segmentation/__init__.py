"""Models that score every class at every pixel. They return a dict, with (N, classes, H, W) under "out"."""

from tallow.vision.models.segmentation.deeplabv3 import *  # noqa: F403
from tallow.vision.models.segmentation.fcn import *  # noqa: F403
from tallow.vision.models.segmentation.lraspp import *  # noqa: F403
