"""Faster R-CNN with key points for each object (He et al. 2017)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.vision.models._api import Weights, define_on
from tallow.vision.models._meta import _COCO_PERSON_CATEGORIES, _COCO_PERSON_KEYPOINT_NAMES
from tallow.vision.models._utils import initialize
from tallow.vision.models.detection import _utils
from tallow.vision.models.detection._utils import on_coco
from tallow.vision.models.detection.faster_rcnn import FasterRCNN, on_resnet, pooler
from tallow.vision.models.resnet import resnet50
from tallow.vision.ops.misc import Conv2dNormActivation

__all__ = ["KeypointRCNN", "KeypointRCNN_ResNet50_FPN_Weights", "keypointrcnn_resnet50_fpn"]


class KeypointRCNNHeads(nn.Sequential):
    """3x3 convolutions of the given widths."""

    def __init__(self, in_channels: int, layers: Sequence[int]) -> None:
        super().__init__()
        for pair in pairwise([in_channels, *layers]):
            self.extend(Conv2dNormActivation(*pair, norm_layer=None))
        initialize(self)


class KeypointRCNNPredictor(nn.Module):
    """Gives each key point a map of logits, four times as large as the features."""

    def __init__(self, in_channels: int, num_keypoints: int) -> None:
        super().__init__()
        self.kps_score_lowres = nn.ConvTranspose2d(in_channels, num_keypoints, 4, 2, 1)
        self.up_scale, self.out_channels = 2, num_keypoints
        initialize(self)

    def forward(self, x: Tensor) -> Any:
        return F.interpolate(self.kps_score_lowres(x), scale_factor=float(self.up_scale), mode="bilinear")


class KeypointRCNN(FasterRCNN):
    """Takes FasterRCNN's arguments. Targets and results add "keypoints" (N, K, 3): x, y and whether each is visible."""

    def __init__(
        self,
        backbone: nn.Module,
        num_classes: int | None = None,
        min_size: Any = None,
        *args: Any,
        keypoint_roi_pool: nn.Module | None = None,
        keypoint_head: nn.Module | None = None,
        keypoint_predictor: nn.Module | None = None,
        num_keypoints: int | None = None,
        **kwargs: Any,
    ) -> None:
        if num_keypoints is not None and keypoint_predictor is not None:
            raise ValueError("give either num_keypoints or keypoint_predictor")
        head = keypoint_head or KeypointRCNNHeads(_utils.channels_of(backbone), [512] * 8)
        predictor = keypoint_predictor or KeypointRCNNPredictor(512, num_keypoints or len(_COCO_PERSON_KEYPOINT_NAMES))
        super().__init__(backbone, num_classes, min_size or tuple(range(640, 801, 32)), *args, **kwargs)
        self.roi_heads.keypoint_roi_pool = keypoint_roi_pool or pooler(14)
        self.roi_heads.keypoint_head, self.roi_heads.keypoint_predictor = head, predictor


def _of_people(checksum: str, **options: Any) -> Weights:
    weights = on_coco(f"keypointrcnn_resnet50_fpn_coco-{checksum}", num_classes=2, num_keypoints=17, **options)
    return weights._replace(meta={"categories": _COCO_PERSON_CATEGORIES, "keypoint_names": _COCO_PERSON_KEYPOINT_NAMES})


keypointrcnn_resnet50_fpn, KeypointRCNN_ResNet50_FPN_Weights = define_on(
    resnet50,
    "IMAGENET1K_V1",
    "KeypointRCNN_ResNet50_FPN",
    partial(on_resnet, KeypointRCNN),
    COCO_LEGACY=_of_people("9f466800"),
    COCO_V1=_of_people("fc266e95", _frozen_eps=0.0),
)
