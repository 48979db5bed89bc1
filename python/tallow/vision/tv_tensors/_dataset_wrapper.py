"""Data sets whose targets are given the kinds that v2's transforms look for."""

from __future__ import annotations

import copy
import importlib
from collections.abc import Collection
from typing import Any

from tallow import _core
from tallow.utils.data import Dataset
from tallow.vision import ops
from tallow.vision.datasets.cifar import CIFAR10
from tallow.vision.datasets.coco import CocoCaptions, CocoDetection
from tallow.vision.datasets.fakedata import FakeData
from tallow.vision.datasets.folder import DatasetFolder
from tallow.vision.datasets.mnist import MNIST
from tallow.vision.tv_tensors._bounding_boxes import BoundingBoxes
from tallow.vision.tv_tensors._mask import Mask

_LABELLED = (CIFAR10, DatasetFolder, FakeData, MNIST)
_COCO_KEYS = {"image_id", "boxes", "labels", "masks", "area", "bbox", "category_id", "iscrowd", "segmentation"}


def _coco_mask(segmentation: Any, height: int, width: int) -> Any:
    """A segmentation is a list of polygons, or run lengths that are listed or compressed."""
    tools = importlib.import_module("pycocotools.mask")
    if isinstance(segmentation, list):
        segmentation = tools.merge(tools.frPyObjects(segmentation, height, width))
    elif isinstance(segmentation["counts"], list):
        segmentation = tools.frPyObjects(segmentation, height, width)
    return _core.tensor(tools.decode(segmentation))


def _coco_target(objects: list[dict[str, Any]], image_id: int, size: Any, keys: Collection[str]) -> dict[str, Any]:
    target: dict[str, Any] = {"image_id": image_id} if "image_id" in keys else {}
    if "boxes" in keys:
        boxes = _core.tensor([each["bbox"] for each in objects], dtype=_core.float32).view(-1, 4)
        target["boxes"] = BoundingBoxes(ops.box_convert(boxes, "xywh", "xyxy"), format="XYXY", canvas_size=size)
    if "masks" in keys:
        masks = [_coco_mask(each["segmentation"], *size) for each in objects]
        target["masks"] = Mask(_core.stack(masks) if masks else _core.zeros(0, *size, dtype=_core.uint8))
    if "labels" in keys:
        target["labels"] = _core.tensor([each["category_id"] for each in objects], dtype=_core.int64)
    return target | {key: [each[key] for each in objects] for key in keys if key not in target}


class VisionDatasetTVTensorWrapper(Dataset[Any]):
    """Converts a data set's targets before its `transforms` see them. Other attributes are the data set's."""

    def __init__(self, dataset: Any, target_keys: Collection[str]) -> None:
        self._dataset, self._target_keys, self.transforms = copy.copy(dataset), target_keys, dataset.transforms
        self._dataset.transform = self._dataset.target_transform = self._dataset.transforms = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._dataset, name)

    def __getitem__(self, index: int) -> Any:
        image, target = self._dataset[index]
        target = _coco_target(target, self._dataset.ids[index], (image.height, image.width), self._target_keys)
        return (image, target) if self.transforms is None else self.transforms(image, target)

    def __len__(self) -> int:
        return len(self._dataset)


def wrap_dataset_for_transforms_v2(dataset: Any, target_keys: Any = None) -> Any:
    """Gives CocoDetection's targets as dicts of tensors: "image_id", "boxes" and "labels", other keys, or "all".

    A data set of labelled images needs no change, and is returned as it is.
    """
    if isinstance(dataset, _LABELLED) and target_keys is None:
        return dataset
    if not isinstance(dataset, CocoDetection) or isinstance(dataset, CocoCaptions):
        raise TypeError(f"only CocoDetection's targets can be converted, not those of {type(dataset).__name__}")
    keys = sorted(_COCO_KEYS) if target_keys == "all" else target_keys or ("image_id", "boxes", "labels")
    if unknown := set(keys) - _COCO_KEYS:
        raise ValueError(f"target_keys must be among {sorted(_COCO_KEYS)}, but hold {sorted(unknown)}")
    return VisionDatasetTVTensorWrapper(dataset, keys)
