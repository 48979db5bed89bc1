"""Both MobileNets, under the name that older programs import."""

from tallow.vision.models.mobilenetv2 import *  # noqa: F403
from tallow.vision.models.mobilenetv3 import *  # noqa: F403
