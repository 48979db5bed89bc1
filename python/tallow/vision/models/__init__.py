"""Image classifiers whose parameters have torchvision's names, so that its published weights load."""

from tallow.vision.models._api import Weights as Weights
from tallow.vision.models._api import WeightsEnum as WeightsEnum
from tallow.vision.models.resnet import *  # noqa: F403
