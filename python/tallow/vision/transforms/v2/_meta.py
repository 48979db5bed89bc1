"""Transforms of the format and the limits of boxes and points."""

from __future__ import annotations

from typing import Any

from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import Transform
from tallow.vision.tv_tensors import BoundingBoxes, KeyPoints, wrap
from tallow.vision.tv_tensors._bounding_boxes import checked_clamping_mode

__all__ = ["ClampBoundingBoxes", "ClampKeyPoints", "ConvertBoundingBoxFormat", "SetClampingMode"]


class ConvertBoundingBoxFormat(Transform):
    """Gives boxes another format."""

    _transformed_types = (BoundingBoxes,)

    def __init__(self, format: Any) -> None:
        super().__init__()
        self.format = format

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.convert_bounding_box_format(inpt, new_format=self.format)


class ClampBoundingBoxes(Transform):
    """Cuts boxes down to their canvas."""

    _transformed_types = (BoundingBoxes,)

    def __init__(self, clamping_mode: str | None = "auto") -> None:
        super().__init__()
        self.clamping_mode = clamping_mode

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.clamp_bounding_boxes(inpt, clamping_mode=self.clamping_mode)


class ClampKeyPoints(Transform):
    """Moves points that lie outside the canvas to its nearest pixel."""

    _transformed_types = (KeyPoints,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return F.clamp_keypoints(inpt)


class SetClampingMode(Transform):
    """Says how later transforms clamp the boxes."""

    _transformed_types = (BoundingBoxes,)

    def __init__(self, clamping_mode: str | None) -> None:
        super().__init__()
        self.clamping_mode = checked_clamping_mode(clamping_mode)

    def transform(self, inpt: Any, params: Any) -> Any:
        return wrap(inpt.clone(), like=inpt, clamping_mode=self.clamping_mode)
