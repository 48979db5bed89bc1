"""The transforms of v2. Most are the classic ones, applied to a whole sample with one draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from tallow import _core, distributions, nn
from tallow._C import Tensor
from tallow.vision import transforms as classic
from tallow.vision.transforms import _base, _convert
from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._sample import FromClassic, Transform, by_kind, leaves, map_leaves, one_sample
from tallow.vision.tv_tensors import Mask, TVTensor

__all__ = [
    "RGB",
    "AugMix",
    "AutoAugment",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ConvertImageDtype",
    "CutMix",
    "ElasticTransform",
    "FiveCrop",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "Identity",
    "Lambda",
    "LinearTransformation",
    "MixUp",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomOrder",
    "RandomPerspective",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "TenCrop",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToPureTensor",
    "ToTensor",
    "TrivialAugmentWide",
]

_Steps = Sequence[Callable[..., Any]]


def _for_samples(base: type, **overrides: Any) -> Any:
    return type(base.__name__, (FromClassic, base), {"__module__": __name__, "__doc__": base.__doc__, **overrides})


# Where v2 takes other draws from the generator than the classic transform does:
def _corner(*spare: int) -> tuple[int, ...]:
    return tuple(_base.below(room + 1) if room else 0 for room in spare)


def _is_negative(self: Any) -> bool:
    return bool(_core.rand(()) <= 0.5)


def _pair_in_turn(self: Any, img: Any) -> _base.Arguments:
    return {"steps": [self._step(img, name, level, 10) for name, p, level in self._pair() if _core.rand(()) <= p]}


_AUGMENT = {"_is_negative": _is_negative, "_white": 1}
AugMix = _for_samples(classic.AugMix, **_AUGMENT)
AutoAugment = _for_samples(classic.AutoAugment, _draw=_pair_in_turn, **_AUGMENT)
RandAugment = _for_samples(classic.RandAugment, **_AUGMENT)
RandomCrop = _for_samples(classic.RandomCrop, _corner=staticmethod(_corner))
TrivialAugmentWide = _for_samples(classic.TrivialAugmentWide, **_AUGMENT)

CenterCrop = _for_samples(classic.CenterCrop)
ColorJitter = _for_samples(classic.ColorJitter)
ConvertImageDtype = _for_samples(classic.ConvertImageDtype)
ElasticTransform = _for_samples(classic.ElasticTransform)
FiveCrop = _for_samples(classic.FiveCrop)
GaussianBlur = _for_samples(classic.GaussianBlur)
Grayscale = _for_samples(classic.Grayscale)
LinearTransformation = _for_samples(classic.LinearTransformation)
Normalize = _for_samples(classic.Normalize)
Pad = _for_samples(classic.Pad)
RandomAdjustSharpness = _for_samples(classic.RandomAdjustSharpness)
RandomAffine = _for_samples(classic.RandomAffine)
RandomAutocontrast = _for_samples(classic.RandomAutocontrast)
RandomEqualize = _for_samples(classic.RandomEqualize)
RandomErasing = _for_samples(classic.RandomErasing)
RandomGrayscale = _for_samples(classic.RandomGrayscale)
RandomHorizontalFlip = _for_samples(classic.RandomHorizontalFlip)
RandomInvert = _for_samples(classic.RandomInvert)
RandomPerspective = _for_samples(classic.RandomPerspective)
RandomPosterize = _for_samples(classic.RandomPosterize)
RandomResizedCrop = _for_samples(classic.RandomResizedCrop)
RandomRotation = _for_samples(classic.RandomRotation)
RandomSolarize = _for_samples(classic.RandomSolarize)
RandomVerticalFlip = _for_samples(classic.RandomVerticalFlip)
Resize = _for_samples(classic.Resize)
TenCrop = _for_samples(classic.TenCrop)


class Compose(Transform):
    """Applies transforms one after another."""

    def __init__(self, transforms: _Steps) -> None:
        super().__init__()
        self.transforms = transforms

    def _chosen(self) -> _Steps:
        return self.transforms

    def forward(self, *inputs: Any) -> Any:
        sample = one_sample(inputs)
        for step in self._chosen():
            sample = step(*sample) if len(inputs) > 1 else step(sample)
        return sample

    def extra_repr(self) -> str:
        return "\n".join(f"    {step}" for step in self.transforms)


class RandomApply(Compose):
    """Applies all of some transforms with the probability p, and otherwise none."""

    def __init__(self, transforms: _Steps, p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = p

    def _chosen(self) -> _Steps:
        return self.transforms if _core.rand(1) < self.p else ()


class RandomChoice(Compose):
    """Applies one transform, picked with the weights p."""

    def __init__(self, transforms: _Steps, p: Sequence[float] | None = None) -> None:
        if p is not None and len(p) != len(transforms):
            raise ValueError(f"there are {len(transforms)} transforms, but {len(p)} weights")
        super().__init__(transforms)
        self.p = [weight / sum(p) for weight in p] if p else [1 / len(transforms)] * len(transforms)

    def _chosen(self) -> _Steps:
        return [self.transforms[int(_core.multinomial(_core.tensor(self.p), 1))]]


class RandomOrder(Compose):
    """Applies transforms in a random order."""

    def _chosen(self) -> _Steps:
        return [self.transforms[place] for place in _core.randperm(len(self.transforms)).tolist()]


class Identity(Transform):
    """Changes nothing."""

    def transform(self, inpt: Any, params: Any) -> Any:
        return inpt


class Lambda(Transform):
    """Applies a function to the items of some types, or to all."""

    _transformed_types = (object,)

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd, self.types = lambd, types or (object,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt


class ToImage(Transform):
    """Turns Pillow images, arrays and tensors into `tv_tensors.Image`, keeping their values."""

    _transformed_types = (Tensor, Image.Image, np.ndarray)

    def transform(self, inpt: Any, params: Any) -> Any:
        return inpt if isinstance(inpt, TVTensor) else F.to_image(inpt)


class ToTensor(Transform):
    """Turns Pillow images and (H, W, C) arrays into (C, H, W) tensors; bytes become floats from 0 to 1."""

    _transformed_types = (Image.Image, np.ndarray)

    def transform(self, inpt: Any, params: Any) -> Any:
        return _convert.to_tensor(inpt)


class PILToTensor(Transform):
    """Turns Pillow images into (C, H, W) tensors of the same values."""

    _transformed_types = (Image.Image,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return _convert.pil_to_tensor(inpt)


class ToPILImage(Transform):
    """Turns (C, H, W) tensors and (H, W, C) arrays into Pillow images."""

    _transformed_types = (Tensor, np.ndarray)

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def transform(self, inpt: Any, params: Any) -> Any:
        return inpt if isinstance(inpt, Mask) else _convert.to_pil_image(inpt, self.mode)


class ToPureTensor(Transform):
    """Turns `tv_tensors` into plain tensors."""

    _transformed_types = (TVTensor,)

    def transform(self, inpt: Any, params: Any) -> Any:
        return inpt.as_subclass(Tensor)


class ToDtype(Transform):
    """Changes the type of images, or of each kind of tensor as a dict says; `scale` changes an image's range too."""

    _transformed_types = (Tensor,)

    def __init__(self, dtype: Any, scale: bool = False) -> None:
        super().__init__()
        self.dtype, self.scale = dtype, scale

    def transform(self, inpt: Any, params: Any) -> Any:
        dtype = None if isinstance(inpt, Mask) and not isinstance(self.dtype, dict) else by_kind(self.dtype, inpt)
        return inpt if dtype is None else F.to_dtype(inpt, dtype, self.scale)


class RGB(FromClassic):
    """Gives grey images three channels."""

    _function = F.grayscale_to_rgb


class GaussianNoise(FromClassic):
    """Adds normal noise to images of floats from 0 to 1."""

    _function, _passed = F.gaussian_noise, ("mean", "sigma", "clip")

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        super().__init__(mean=mean, sigma=sigma, clip=clip)


class _Mix(Transform):
    """Blends each image of a batch, and its label, with the one before it."""

    def __init__(self, *, alpha: float = 1.0, num_classes: int | None = None, labels_getter: Any = "default") -> None:
        super().__init__()
        self.alpha, self.num_classes, self.labels_getter = float(alpha), num_classes, labels_getter

    def _labels(self, batch: Any) -> Tensor:
        if callable(self.labels_getter):
            labels = self.labels_getter(batch)
        else:
            labels = batch[1] if isinstance(batch, list | tuple) else batch
            if isinstance(labels, dict):
                labels = labels.get("labels", next((v for key, v in labels.items() if "label" in key.lower()), None))
        if not isinstance(labels, Tensor) or labels.ndim not in (1, 2) or (labels.ndim == 1 and not self.num_classes):
            raise ValueError(f"{type(self).__name__} needs a batch with labels (N, classes), or (N) and num_classes")
        return labels

    def _blend(self, images: Tensor, share: float) -> tuple[Tensor, float]:
        """Returns the images, and the share of its own that each has kept."""
        raise NotImplementedError

    def forward(self, *inputs: Any) -> Any:
        batch = one_sample(inputs)
        labels = self._labels(batch)
        images = next((item for item in leaves(batch) if isinstance(item, Tensor) and item is not labels), labels)
        if images.ndim != 4 or len(images) != len(labels):
            raise ValueError(f"{len(labels)} labels need images of ({len(labels)}, C, H, W), not {tuple(images.shape)}")
        alpha = _core.tensor([self.alpha])
        mixed, share = self._blend(images, float(distributions.Beta(alpha, alpha).sample()))
        soft = (nn.functional.one_hot(labels, self.num_classes or -1) if labels.ndim == 1 else labels).float()
        soft = soft.roll(1, 0) * (1 - share) + soft * share
        return map_leaves(lambda item: mixed if item is images else soft if item is labels else item, batch)


class MixUp(_Mix):
    """Averages each image of a batch, and its label, with another by a random weight (Zhang et al. 2017)."""

    def _blend(self, images: Tensor, share: float) -> tuple[Tensor, float]:
        return images.roll(1, 0) * (1 - share) + images * share, share


class CutMix(_Mix):
    """Pastes into each image of a batch a rectangle of another, and mixes the labels by area (Yun et al. 2019)."""

    def _blend(self, images: Tensor, share: float) -> tuple[Tensor, float]:
        def span(length: int) -> slice:
            middle, half = _base.below(length), int((1 - share) ** 0.5 / 2 * length)
            return slice(max(middle - half, 0), middle + half)

        columns, rows, mixed = span(images.shape[3]), span(images.shape[2]), images.clone()
        patch = images[..., rows, columns].roll(1, 0)
        mixed[..., rows, columns] = patch
        return mixed, 1 - patch.numel() / images.numel()
