"""Transforms that damage images, or blend those of a batch."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from typing import Any

from tallow import _core, distributions, nn
from tallow._C import Tensor
from tallow.vision import transforms as classic
from tallow.vision.transforms._base import Arguments, below
from tallow.vision.transforms._geometry import pair
from tallow.vision.transforms.v2 import _utils
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import ByFunction, Transform, leaves, map_leaves, one_sample
from tallow.vision.transforms.v2.functional._meta import like
from tallow.vision.tv_tensors import Video

__all__ = ["JPEG", "CutMix", "MixUp", "RandomErasing"]


class RandomErasing(ByFunction, classic.RandomErasing):
    """Covers a random rectangle with a value, or with noise if that is "random"."""

    _function, _looks_at = F.erase, "channels"

    def __getstate__(self) -> dict[str, Any]:
        """torchvision's class holds a list of values, or None for noise."""
        value = [float(self.value)] if isinstance(self.value, numbers.Real) else self.value
        return super().__getstate__() | {"value": None if isinstance(value, str) else value}


class JPEG(ByFunction):
    """Adds the faults of JPEG compression, at a quality from 1 to 100 or at one drawn from a range."""

    _function = F.jpeg

    def __init__(self, quality: int | Sequence[int]) -> None:
        low, high = pair(quality, "quality")
        if not (isinstance(low, int) and isinstance(high, int) and 1 <= low <= high <= 100):
            raise ValueError(f"quality must be a whole number from 1 to 100, or a range of them, not {quality}")
        super().__init__(quality=[low, high])

    def _draw(self, img: Any) -> Arguments:
        return {"quality": self.quality[0] + below(self.quality[1] - self.quality[0] + 1)}


class _BaseMixUpCutMix(Transform):
    """Blends each image of a batch, and its label, with the one before it."""

    def __init__(self, *, alpha: float = 1.0, num_classes: int | None = None, labels_getter: Any = "default") -> None:
        super().__init__()
        self.alpha, self.num_classes, self.labels_getter = float(alpha), num_classes, labels_getter
        _utils._parse_labels_getter(labels_getter)

    def _beta(self) -> Any:
        return distributions.Beta(_core.tensor([self.alpha]), _core.tensor([self.alpha]))

    def __getstate__(self) -> dict[str, Any]:
        """Adds what torchvision's class works out beforehand."""
        getter = _utils._parse_labels_getter(self.labels_getter)
        return {**super().__getstate__(), "_dist": self._beta(), "_labels_getter": getter}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({"labels_getter": state.get("_labels_getter"), **state})

    def _labels(self, batch: Any) -> Tensor:
        labels = _utils._parse_labels_getter(self.labels_getter)(batch)
        if not isinstance(labels, Tensor) or labels.ndim not in (1, 2) or (labels.ndim == 1 and not self.num_classes):
            raise ValueError(f"{type(self).__name__} needs a batch with labels (N, classes), or (N) and num_classes")
        if labels.ndim == 2 and self.num_classes not in (None, labels.shape[1]):
            raise ValueError(f"the labels have {labels.shape[1]} classes, but num_classes={self.num_classes}")
        return labels

    def _blender(self, share: float, height: int, width: int) -> tuple[Any, float]:
        """Returns the function that blends a batch, and the share of its own that each image keeps."""
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Any:
        batch = one_sample(inputs)
        items, labels = leaves(batch), self._labels(batch)
        if _utils.has_any(items, *_utils.ANNOTATIONS, lambda item: hasattr(item, "getbands")):
            raise ValueError(
                f"{type(self).__name__} takes batches of tensors: no Pillow images, masks, boxes or points"
            )
        items = [item for item in items if item is not labels]
        images = [item for item, wanted in zip(items, self._needs_transform_list(items)) if wanted]
        for image in images or [labels]:
            if image.ndim != 4 + isinstance(image, Video) or len(image) != len(labels):
                raise ValueError(
                    f"{len(labels)} labels need images of ({len(labels)}, C, H, W), not {tuple(image.shape)}"
                )
        blend, share = self._blender(float(self._beta().sample()), *_utils.query_size(images))
        soft = nn.functional.one_hot(labels, self.num_classes or -1) if labels.ndim == 1 else labels
        soft = soft if soft.is_floating_point() else soft.float()
        results = {id(image): like(blend(image), image) for image in images}
        results[id(labels)] = soft.roll(1, 0) * (1 - share) + soft * share
        return map_leaves(lambda item: results.get(id(item), item), batch)


class MixUp(_BaseMixUpCutMix):
    """Averages each image of a batch, and its label, with another by a random weight (Zhang et al. 2017)."""

    def _blender(self, share: float, height: int, width: int) -> tuple[Any, float]:
        return lambda images: images.roll(1, 0) * (1 - share) + images * share, share


class CutMix(_BaseMixUpCutMix):
    """Pastes into each image of a batch a rectangle of another, and mixes the labels by area (Yun et al. 2019)."""

    def _blender(self, share: float, height: int, width: int) -> tuple[Any, float]:
        def span(length: int) -> slice:
            middle, half = below(length), int((1 - share) ** 0.5 / 2 * length)
            return slice(max(middle - half, 0), min(middle + half, length))

        def paste(images: Tensor) -> Tensor:
            mixed = images.clone()
            mixed[..., rows, columns] = images[..., rows, columns].roll(1, 0)
            return mixed

        columns, rows = span(width), span(height)
        return paste, 1 - (rows.stop - rows.start) * (columns.stop - columns.start) / (height * width)
