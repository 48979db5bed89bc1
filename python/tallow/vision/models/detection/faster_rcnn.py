"""Boxes and classes from proposed regions (Ren et al. 2015); V2 has the heavier heads of Li et al. (2021)."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import Any

from tallow import nn
from tallow._C import Tensor
from tallow.vision import ops
from tallow.vision.models._api import Backbone, define_on
from tallow.vision.models._utils import Layer, initialize
from tallow.vision.models.detection import _utils, backbone_utils
from tallow.vision.models.detection._utils import on_coco
from tallow.vision.models.detection.anchor_utils import AnchorGenerator
from tallow.vision.models.detection.generalized_rcnn import GeneralizedRCNN
from tallow.vision.models.detection.roi_heads import RoIHeads
from tallow.vision.models.detection.rpn import RegionProposalNetwork, RPNHead
from tallow.vision.models.detection.transform import GeneralizedRCNNTransform
from tallow.vision.models.mobilenetv3 import mobilenet_v3_large
from tallow.vision.models.resnet import resnet50
from tallow.vision.ops.misc import Conv2dNormActivation, FrozenBatchNorm2d

__all__ = [
    "FasterRCNN",
    "FasterRCNN_MobileNet_V3_Large_320_FPN_Weights",
    "FasterRCNN_MobileNet_V3_Large_FPN_Weights",
    "FasterRCNN_ResNet50_FPN_V2_Weights",
    "FasterRCNN_ResNet50_FPN_Weights",
    "fasterrcnn_mobilenet_v3_large_320_fpn",
    "fasterrcnn_mobilenet_v3_large_fpn",
    "fasterrcnn_resnet50_fpn",
    "fasterrcnn_resnet50_fpn_v2",
]

_SIDES, _RATIOS = (32, 64, 128, 256, 512), (0.5, 1.0, 2.0)


def pooler(size: int) -> nn.Module:
    """Returns the usual pooler, of the pyramid's four finest levels."""
    return ops.MultiScaleRoIAlign(["0", "1", "2", "3"], size, 2)


class TwoMLPHead(nn.Module):
    """Two linear layers on a region's flattened features."""

    def __init__(self, in_channels: int, representation_size: int) -> None:
        super().__init__()
        self.fc6, self.fc7 = (nn.Linear(inputs, representation_size) for inputs in (in_channels, representation_size))

    def forward(self, x: Tensor) -> Any:
        return self.fc7(self.fc6(x.flatten(1)).relu()).relu()


class FastRCNNConvFCHead(nn.Sequential):
    """Convolutions and then linear layers, of the given widths, on a region's features (C, H, W)."""

    def __init__(
        self,
        input_size: tuple[int, int, int],
        conv_layers: list[int],
        fc_layers: list[int],
        norm_layer: Layer | None = None,
    ) -> None:
        widths = [input_size[0], *conv_layers]
        super().__init__(
            *(Conv2dNormActivation(*pair, norm_layer=norm_layer) for pair in pairwise(widths)), nn.Flatten()
        )
        for pair in pairwise([widths[-1] * input_size[1] * input_size[2], *fc_layers]):
            self.extend([nn.Linear(*pair), nn.ReLU(inplace=True)])
        initialize(self, linear=None)


class FastRCNNPredictor(nn.Module):
    """Gives a region a score and a box's code for each class."""

    def __init__(self, in_channels: int, num_classes: int) -> None:
        super().__init__()
        self.cls_score, self.bbox_pred = nn.Linear(in_channels, num_classes), nn.Linear(in_channels, 4 * num_classes)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return self.cls_score(x.flatten(1)), self.bbox_pred(x.flatten(1))


class FasterRCNN(GeneralizedRCNN):
    """Builds the usual parts, where none are given, around a backbone with `out_channels`.

    `num_classes` counts the background, which is class 0. Further keywords go to GeneralizedRCNNTransform.
    """

    def __init__(
        self,
        backbone: nn.Module,
        num_classes: int | None = None,
        min_size: Any = 800,
        max_size: int = 1333,
        image_mean: Any = None,
        image_std: Any = None,
        rpn_anchor_generator: AnchorGenerator | None = None,
        rpn_head: nn.Module | None = None,
        rpn_pre_nms_top_n_train: int = 2000,
        rpn_pre_nms_top_n_test: int = 1000,
        rpn_post_nms_top_n_train: int = 2000,
        rpn_post_nms_top_n_test: int = 1000,
        rpn_nms_thresh: float = 0.7,
        rpn_fg_iou_thresh: float = 0.7,
        rpn_bg_iou_thresh: float = 0.3,
        rpn_batch_size_per_image: int = 256,
        rpn_positive_fraction: float = 0.5,
        rpn_score_thresh: float = 0.0,
        box_roi_pool: nn.Module | None = None,
        box_head: nn.Module | None = None,
        box_predictor: nn.Module | None = None,
        box_score_thresh: float = 0.05,
        box_nms_thresh: float = 0.5,
        box_detections_per_img: int = 100,
        box_fg_iou_thresh: float = 0.5,
        box_bg_iou_thresh: float = 0.5,
        box_batch_size_per_image: int = 512,
        box_positive_fraction: float = 0.25,
        bbox_reg_weights: Any = None,
        **kwargs: Any,
    ) -> None:
        if (num_classes is None) == (box_predictor is None):
            raise ValueError("give either num_classes or box_predictor")
        width, anchors = _utils.channels_of(backbone), rpn_anchor_generator or AnchorGenerator(_SIDES, _RATIOS)
        rpn = RegionProposalNetwork(
            anchors,
            rpn_head or RPNHead(width, anchors.num_anchors_per_location()[0]),
            *(rpn_fg_iou_thresh, rpn_bg_iou_thresh, rpn_batch_size_per_image, rpn_positive_fraction),
            {"training": rpn_pre_nms_top_n_train, "testing": rpn_pre_nms_top_n_test},
            {"training": rpn_post_nms_top_n_train, "testing": rpn_post_nms_top_n_test},
            *(rpn_nms_thresh, rpn_score_thresh),
        )
        pool = box_roi_pool or pooler(7)
        heads = RoIHeads(
            pool,
            box_head or TwoMLPHead(width * pool.output_size[0] ** 2, 1024),
            box_predictor or FastRCNNPredictor(1024, num_classes or 0),
            *(box_fg_iou_thresh, box_bg_iou_thresh, box_batch_size_per_image, box_positive_fraction),
            *(bbox_reg_weights, box_score_thresh, box_nms_thresh, box_detections_per_img),
        )
        transform = GeneralizedRCNNTransform(min_size, max_size, image_mean, image_std, **kwargs)
        super().__init__(backbone, rpn, heads, transform)


def on_resnet(model: Layer, backbone: Backbone, **options: Any) -> nn.Module:
    """Builds an R-CNN on a ResNet's pyramid."""
    pyramid = backbone_utils.resnet_pyramid(backbone, options)
    return model(pyramid, **options)


def second_parts(backbone: Backbone, options: dict[str, Any]) -> dict[str, Any]:
    """Returns the parts of V2, which has batch norms throughout."""
    pyramid = backbone_utils.resnet_pyramid(backbone, options, frozen=False, norm_layer=nn.BatchNorm2d)
    proposer = RPNHead(pyramid.out_channels, len(_RATIOS), conv_depth=2)
    head = FastRCNNConvFCHead((pyramid.out_channels, 7, 7), [256] * 4, [1024], nn.BatchNorm2d)
    return {"backbone": pyramid, "rpn_head": proposer, "box_head": head}


def _second(backbone: Backbone, **options: Any) -> FasterRCNN:
    parts = second_parts(backbone, options)
    return FasterRCNN(**parts, **options)


def _on_mobilenet(backbone: Backbone, trainable_backbone_layers: int | None = None, **options: Any) -> FasterRCNN:
    trainable = backbone_utils._validate_trainable_layers(backbone.is_trained, trainable_backbone_layers, 6, 3)
    body = backbone(norm_layer=FrozenBatchNorm2d if backbone.is_trained else nn.BatchNorm2d)
    usual: dict[str, Any] = {"rpn_anchor_generator": AnchorGenerator((_SIDES,) * 3, _RATIOS), "rpn_score_thresh": 0.05}
    return FasterRCNN(backbone_utils._mobilenet_extractor(body, True, trainable), **usual | options)


fasterrcnn_resnet50_fpn, FasterRCNN_ResNet50_FPN_Weights = define_on(
    resnet50,
    "IMAGENET1K_V1",
    "FasterRCNN_ResNet50_FPN",
    partial(on_resnet, FasterRCNN),
    COCO_V1=on_coco("fasterrcnn_resnet50_fpn_coco-258fb6c6", _frozen_eps=0.0),
)
fasterrcnn_resnet50_fpn_v2, FasterRCNN_ResNet50_FPN_V2_Weights = define_on(
    resnet50, None, "FasterRCNN_ResNet50_FPN_V2", _second, COCO_V1=on_coco("fasterrcnn_resnet50_fpn_v2_coco-dd69338a")
)
fasterrcnn_mobilenet_v3_large_fpn, FasterRCNN_MobileNet_V3_Large_FPN_Weights = define_on(
    mobilenet_v3_large,
    "IMAGENET1K_V1",
    "FasterRCNN_MobileNet_V3_Large_FPN",
    _on_mobilenet,
    COCO_V1=on_coco("fasterrcnn_mobilenet_v3_large_fpn-fb6a3cc7"),
)
fasterrcnn_mobilenet_v3_large_320_fpn, FasterRCNN_MobileNet_V3_Large_320_FPN_Weights = define_on(
    mobilenet_v3_large,
    "IMAGENET1K_V1",
    "FasterRCNN_MobileNet_V3_Large_320_FPN",
    partial(_on_mobilenet, min_size=320, max_size=640, rpn_pre_nms_top_n_test=150, rpn_post_nms_top_n_test=150),
    COCO_V1=on_coco("fasterrcnn_mobilenet_v3_large_320_fpn-907ea3f9"),
)
