"""Augmentations that pick from one set of operations, each with a scale of magnitudes."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from enum import Enum
from typing import Any

from tallow import _core, distributions
from tallow.vision.transforms import functional as F
from tallow.vision.transforms._base import Arguments, ImageTransform, below
from tallow.vision.transforms._convert import is_pillow, top_value
from tallow.vision.transforms._geometry import BILINEAR, NEAREST

__all__ = ["AugMix", "AutoAugment", "AutoAugmentPolicy", "RandAugment", "TrivialAugmentWide"]

_MOVES = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
_ENHANCEMENTS = {"Brightness": "brightness", "Color": "saturation", "Contrast": "contrast", "Sharpness": "sharpness"}
_TONES = ("Posterize", "Solarize", "AutoContrast", "Equalize")
_OPERATIONS = ("Identity", *_MOVES, *_ENHANCEMENTS, *_TONES)

# The policies that Cubuk et al. (2019) published: pairs of "operation, tenths of probability, level of magnitude".
_POLICIES = {
    "imagenet": """
        Posterize 4 8 Rotate 6 9, Solarize 6 5 AutoContrast 6 0, Equalize 8 0 Equalize 6 0,
        Posterize 6 7 Posterize 6 6, Equalize 4 0 Solarize 2 4, Equalize 4 0 Rotate 8 8, Solarize 6 3 Equalize 6 0,
        Posterize 8 5 Equalize 10 0, Rotate 2 3 Solarize 6 8, Equalize 6 0 Posterize 4 6, Rotate 8 8 Color 4 0,
        Rotate 4 9 Equalize 6 0, Equalize 0 0 Equalize 8 0, Invert 6 0 Equalize 10 0, Color 6 4 Contrast 10 8,
        Rotate 8 8 Color 10 2, Color 8 8 Solarize 8 7, Sharpness 4 7 Invert 6 0, ShearX 6 5 Equalize 10 0,
        Color 4 0 Equalize 6 0, Equalize 4 0 Solarize 2 4, Solarize 6 5 AutoContrast 6 0, Invert 6 0 Equalize 10 0,
        Color 6 4 Contrast 10 8, Equalize 8 0 Equalize 6 0""",
    "cifar10": """
        Invert 1 0 Contrast 2 6, Rotate 7 2 TranslateX 3 9, Sharpness 8 1 Sharpness 9 3, ShearY 5 8 TranslateY 7 9,
        AutoContrast 5 0 Equalize 9 0, ShearY 2 7 Posterize 3 7, Color 4 3 Brightness 6 7,
        Sharpness 3 9 Brightness 7 9, Equalize 6 0 Equalize 5 0, Contrast 6 7 Sharpness 6 5,
        Color 7 7 TranslateX 5 8, Equalize 3 0 AutoContrast 4 0, TranslateY 4 3 Sharpness 2 6,
        Brightness 9 6 Color 2 8, Solarize 5 2 Invert 0 0, Equalize 2 0 AutoContrast 6 0, Equalize 2 0 Equalize 6 0,
        Color 9 9 Equalize 6 0, AutoContrast 8 0 Solarize 2 8, Brightness 1 3 Color 7 0,
        Solarize 4 5 AutoContrast 9 0, TranslateY 9 9 TranslateY 7 9, AutoContrast 9 0 Solarize 8 3,
        Equalize 8 0 Invert 1 0, TranslateY 7 9 AutoContrast 9 0""",
    "svhn": """
        ShearX 9 4 Invert 2 0, ShearY 9 8 Invert 7 0, Equalize 6 0 Solarize 6 6, Invert 9 0 Equalize 6 0,
        Equalize 6 0 Rotate 9 3, ShearX 9 4 AutoContrast 8 0, ShearY 9 8 Invert 4 0, ShearY 9 5 Solarize 2 6,
        Invert 9 0 AutoContrast 8 0, Equalize 6 0 Rotate 9 3, ShearX 9 4 Solarize 3 3, ShearY 8 8 Invert 7 0,
        Equalize 9 0 TranslateY 6 6, Invert 9 0 Equalize 6 0, Contrast 3 3 Rotate 8 4, Invert 8 0 TranslateY 0 2,
        ShearY 7 6 Solarize 4 8, Invert 6 0 Rotate 8 4, ShearY 3 7 TranslateX 9 3, ShearX 1 6 Invert 6 0,
        Solarize 7 2 TranslateY 6 7, ShearY 8 4 Invert 8 0, ShearX 7 9 TranslateY 8 3, ShearY 8 5 AutoContrast 7 0,
        ShearX 7 2 Invert 1 0""",
}


class AutoAugmentPolicy(Enum):
    """The data set on which a policy was learned."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


@functools.cache
def _pairs(policy: AutoAugmentPolicy) -> list[Any]:
    """Returns pairs of (operation, probability, level); the level is None where an operation has none."""

    def step(name: str, tenths: str, level: str) -> tuple[str, float, int | None]:
        return name, int(tenths) / 10, None if name in ("AutoContrast", "Equalize", "Invert") else int(level)

    return [(step(*words[:3]), step(*words[3:])) for words in map(str.split, _POLICIES[policy.value].split(","))]


def operate(img: Any, steps: list[tuple[str, float]], interpolation: Any, fill: Any, F: Any = F) -> Any:
    """Applies operations with their magnitudes, by the classic functions or by those of v2."""
    warp = {"interpolation": interpolation, "fill": fill}
    for name, amount in steps:
        along = [amount, 0.0] if name.endswith("X") else [0.0, amount]
        if name.startswith("Shear"):
            img = F.affine(img, 0, [0, 0], 1, [math.degrees(math.atan(part)) for part in along], center=[0, 0], **warp)
        elif name.startswith("Translate"):
            img = F.affine(img, 0, [int(part) for part in along], 1, 0, **warp)
        elif name == "Rotate":
            img = F.rotate(img, amount, **warp)
        elif name in _ENHANCEMENTS:
            img = getattr(F, f"adjust_{_ENHANCEMENTS[name]}")(img, 1 + amount)
        elif name == "Posterize":
            img = F.posterize(img, int(amount))
        elif name == "Solarize":
            img = F.solarize(img, amount if is_pillow(img) else amount / 255 * top_value(img.dtype))
        elif name != "Identity":
            img = getattr(F, name.lower())(img)
    return img


class _Augment(ImageTransform):
    _function: Callable[..., Any] = operate
    _passed = ("interpolation", "fill")
    _white = 255  # v2 counts to 1, which rounds some thresholds the other way
    _shear, _degrees, _enhancement, _bits = 0.3, 30.0, 0.9, (8, 4)  # at the highest level; bits: kept at first, lost

    def __init__(self, interpolation: Any, fill: Any, **settings: Any) -> None:
        super().__init__(**settings, interpolation=interpolation, fill=fill)

    def _shift(self, length: int) -> float:
        return 150 / 331 * length

    def _is_negative(self) -> bool:
        return bool(below(2))

    def _step(self, img: Any, name: str, level: Any, bins: int, negative: Any = None) -> tuple[str, float]:
        """Returns an operation with its magnitude. A level or sign that is None is drawn, if the operation has one."""
        _, height, width = F.get_dimensions(img)
        signed = dict(zip(_MOVES, (self._shear, self._shear, self._shift(width), self._shift(height), self._degrees)))
        signed |= dict.fromkeys(_ENHANCEMENTS, self._enhancement)
        if name not in (*signed, "Posterize", "Solarize"):
            return name, 0.0
        level = self._level(bins) if level is None else level
        if name == "Posterize":
            return name, self._bits[0] - round(level / ((bins - 1) / self._bits[1]))
        if name == "Solarize":
            return name, float(_core.linspace(self._white, 0, bins)[level]) * 255 / self._white
        amount = float(_core.linspace(0, signed[name], bins)[level])
        return name, -amount if (self._is_negative() if negative is None else negative) else amount

    def _level(self, bins: int) -> int:
        return below(bins)


class AutoAugment(_Augment):
    """Applies one of the 25 pairs of operations of a learned policy."""

    def __init__(
        self, policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET, interpolation: Any = NEAREST, fill: Any = None
    ) -> None:
        super().__init__(interpolation, fill, policy=AutoAugmentPolicy(policy))

    def __getstate__(self) -> dict[str, Any]:
        """torchvision's two AutoAugments keep their table in the object."""
        table = _pairs(self.policy)
        return {**super().__getstate__(), "policies": table, "_policies": table}

    def _pair(self) -> Any:
        pairs = _pairs(self.policy)
        return pairs[below(len(pairs))]

    def _draw(self, img: Any) -> Arguments:
        drawn = zip(self._pair(), _core.rand(2), _core.randint(2, (2,)).tolist())
        return {"steps": [self._step(img, name, level, 10, not sign) for (name, p, level), u, sign in drawn if u <= p]}


class RandAugment(_Augment):
    """Applies some operations chosen at random, all at one level of magnitude (Cubuk et al. 2020)."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: Any = NEAREST,
        fill: Any = None,
    ) -> None:
        super().__init__(
            interpolation, fill, num_ops=num_ops, magnitude=magnitude, num_magnitude_bins=num_magnitude_bins
        )

    def _draw(self, img: Any) -> Arguments:
        names = (_OPERATIONS[below(len(_OPERATIONS))] for _ in range(self.num_ops))
        return {"steps": [self._step(img, name, self.magnitude, self.num_magnitude_bins) for name in names]}


class TrivialAugmentWide(_Augment):
    """Applies one operation chosen at random, at a random level of a wide scale (Müller and Hutter 2021)."""

    _shear, _degrees, _enhancement, _bits = 0.99, 135.0, 0.99, (8, 6)

    def __init__(self, num_magnitude_bins: int = 31, interpolation: Any = NEAREST, fill: Any = None) -> None:
        super().__init__(interpolation, fill, num_magnitude_bins=num_magnitude_bins)

    def _shift(self, length: int) -> float:
        return 32

    def _draw(self, img: Any) -> Arguments:
        return {"steps": [self._step(img, _OPERATIONS[below(len(_OPERATIONS))], None, self.num_magnitude_bins)]}


def mix(img: Any, chains: list[Any], weights: list[float], interpolation: Any, fill: Any, F: Any = F) -> Any:
    """Returns the weighted sum of what chains of operations make of an image."""
    pixels = F.pil_to_tensor(img) if is_pillow(img) else img
    versions = (operate(pixels, steps, interpolation, fill, F) for steps in chains)
    mixed: Any = sum(weight * version for weight, version in zip(weights, versions))
    return F.to_pil_image(mixed.to(pixels.dtype)) if is_pillow(img) else mixed.to(pixels.dtype)


class AugMix(_Augment):
    """Blends an image with several copies that went through random chains of operations (Hendrycks et al. 2019)."""

    _function, _bits = mix, (4, 4)

    def __init__(
        self,
        severity: int = 3,
        mixture_width: int = 3,
        chain_depth: int = -1,
        alpha: float = 1.0,
        all_ops: bool = True,
        interpolation: Any = BILINEAR,
        fill: Any = None,
    ) -> None:
        if not 1 <= severity <= 10:
            raise ValueError(f"severity must be from 1 to 10, not {severity}")
        super().__init__(interpolation, fill, severity=severity, mixture_width=mixture_width, chain_depth=chain_depth)
        self.alpha, self.all_ops, self._PARAMETER_MAX = alpha, all_ops, 10

    def _shift(self, length: int) -> float:
        return length / 3

    def _level(self, bins: int) -> int:
        return below(self.severity)

    def _draw(self, img: Any) -> Arguments:
        names, dirichlet = (*_MOVES, *_TONES, *(_ENHANCEMENTS if self.all_ops else ())), distributions.Dirichlet
        (kept, rest), shares = (
            dirichlet(_core.full((n,), float(self.alpha))).sample() for n in (2, self.mixture_width)
        )
        depths = (self.chain_depth if self.chain_depth > 0 else 1 + below(3) for _ in range(self.mixture_width))
        chains = [[self._step(img, names[below(len(names))], None, 10) for _ in range(depth)] for depth in depths]
        return {"chains": [[], *chains], "weights": [float(kept), *(shares * rest).tolist()]}
