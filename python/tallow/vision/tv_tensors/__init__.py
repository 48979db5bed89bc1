"""Tensors that tell the v2 transforms what they hold. Arithmetic on them gives plain tensors."""

from tallow.vision._paths import save_under
from tallow.vision.tv_tensors._bounding_boxes import BoundingBoxes, BoundingBoxFormat, is_rotated_bounding_format
from tallow.vision.tv_tensors._image import Image
from tallow.vision.tv_tensors._keypoints import KeyPoints
from tallow.vision.tv_tensors._mask import Mask
from tallow.vision.tv_tensors._torch_function_helpers import set_return_type
from tallow.vision.tv_tensors._tv_tensor import TVTensor, wrap
from tallow.vision.tv_tensors._video import Video

__all__ = [
    "BoundingBoxFormat",
    "BoundingBoxes",
    "Image",
    "KeyPoints",
    "Mask",
    "TVTensor",
    "Video",
    "is_rotated_bounding_format",
    "set_return_type",
    "wrap",
]

save_under(__name__, "wrap")
