"""Detectors that propose regions, and then look at each."""

from __future__ import annotations

from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision.models.detection._detector import Detector
from tallow.vision.models.detection._utils import Sample
from tallow.vision.models.detection.image_list import ImageList


class GeneralizedRCNN(Detector):
    """Runs a transform, a backbone, a network that proposes regions, and the heads for those."""

    def __init__(self, backbone: nn.Module, rpn: nn.Module, roi_heads: nn.Module, transform: nn.Module) -> None:
        super().__init__()
        self.transform, self.backbone, self.rpn, self.roi_heads = transform, backbone, rpn, roi_heads

    def _detect(self, images: ImageList, levels: dict[str, Tensor], targets: Any) -> tuple[list[Sample], Sample]:
        proposals, proposal_losses = self.rpn(images, levels, targets)
        detections, losses = self.roi_heads(levels, proposals, images.image_sizes, targets)
        return detections, losses | proposal_losses
