"""Models that find objects. They take a list of images from 0 to 1, and return losses or what they found."""

from tallow.vision.models.detection.faster_rcnn import *  # noqa: F403
from tallow.vision.models.detection.fcos import *  # noqa: F403
from tallow.vision.models.detection.keypoint_rcnn import *  # noqa: F403
from tallow.vision.models.detection.mask_rcnn import *  # noqa: F403
from tallow.vision.models.detection.retinanet import *  # noqa: F403
from tallow.vision.models.detection.ssd import *  # noqa: F403
from tallow.vision.models.detection.ssdlite import *  # noqa: F403
