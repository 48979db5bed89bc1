"""The transforms that change the values of pixels and leave them in place."""

from __future__ import annotations

from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.vision.transforms import functional as F
from tallow.vision.transforms._base import Arguments, ImageTransform, Sometimes, interval, uniform
from tallow.vision.transforms._geometry import pair


class Normalize(ImageTransform):
    """Subtracts a mean from each channel and divides it by a standard deviation."""

    _function, _passed = F.normalize, ("mean", "std", "inplace")

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__(mean=mean, std=std, inplace=inplace)

    def forward(self, tensor: Any) -> Any:
        return super().forward(tensor)

    def extra_repr(self) -> str:
        return f"mean={self.mean}, std={self.std}"


class ConvertImageDtype(ImageTransform):
    """Changes a tensor's type and scales its values with it."""

    _function, _passed = F.convert_image_dtype, ("dtype",)

    def __init__(self, dtype: _core.dtype = _core.float32) -> None:
        super().__init__(dtype=dtype)


def _whiten(img: Tensor, transformation_matrix: Tensor, mean_vector: Tensor) -> Tensor:
    if img.shape[-3:].numel() != len(mean_vector):
        raise ValueError(f"an image of shape {tuple(img.shape)} does not have the matrix's {len(mean_vector)} values")
    return ((img.flatten(-3) - mean_vector) @ transformation_matrix).view(img.shape)


class LinearTransformation(ImageTransform):
    """Subtracts a vector from the flattened image and multiplies it by a square matrix, as whitening does."""

    _function, _passed = _whiten, ("transformation_matrix", "mean_vector")

    def __init__(self, transformation_matrix: Tensor, mean_vector: Tensor) -> None:
        if transformation_matrix.shape != (len(mean_vector),) * 2:
            raise ValueError(f"the matrix {tuple(transformation_matrix.shape)} is not square and the vector's size")
        if (transformation_matrix.dtype, transformation_matrix.device) != (mean_vector.dtype, mean_vector.device):
            raise ValueError("the matrix and the vector must have one dtype and one device")
        super().__init__(transformation_matrix=transformation_matrix, mean_vector=mean_vector)


_FACTORS = ("brightness_factor", "contrast_factor", "saturation_factor", "hue_factor")


def jitter(img: Any, fn_idx: Any, functions: Any = F, **factors: float | None) -> Any:
    """Makes the adjustments whose factors are not None, in an order."""
    for name in (_FACTORS[index] for index in fn_idx):
        if factors[name] is not None:
            img = getattr(functions, "adjust_" + name.removesuffix("_factor"))(img, factors[name])
    return img


class ColorJitter(ImageTransform):
    """Changes brightness, contrast, saturation and hue by random amounts, in a random order."""

    _function = jitter

    def __init__(self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0) -> None:
        super().__init__()
        for name, value in {"brightness": brightness, "contrast": contrast, "saturation": saturation}.items():
            bounds = interval(name, value or 0, 1, least=0)
            setattr(self, name, None if bounds == (1, 1) else bounds)
        bounds = interval("hue", hue or 0)
        if bounds[0] < -0.5 or bounds[1] > 0.5:
            raise ValueError(f"hue must stay within -0.5 and 0.5, but gives {bounds}")
        self.hue = None if bounds == (0, 0) else bounds

    @staticmethod
    def get_params(brightness: Any, contrast: Any, saturation: Any, hue: Any) -> tuple[Any, ...]:
        """Draws the order and then a factor from each range that is not None."""
        order = _core.randperm(4)
        return order, *(bounds and uniform(*bounds) for bounds in (brightness, contrast, saturation, hue))

    def _draw(self, img: Any) -> Arguments:
        order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        return {"fn_idx": order.tolist(), **dict(zip(_FACTORS, factors))}


class Grayscale(ImageTransform):
    """Keeps the luminance, in one channel or three equal ones."""

    _function, _passed = F.rgb_to_grayscale, ("num_output_channels",)

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__(num_output_channels=num_output_channels)


class RandomGrayscale(Sometimes):
    """Takes the colour out, with the probability p; the channels stay as many."""

    _function = F.rgb_to_grayscale

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _draw(self, img: Any) -> Arguments:
        return {"num_output_channels": F.get_image_num_channels(img)}


class GaussianBlur(ImageTransform):
    """Blurs with a Gaussian whose deviation is drawn from a range."""

    _function, _passed = F.gaussian_blur, ("kernel_size",)

    def __init__(self, kernel_size: Any, sigma: Any = (0.1, 2.0)) -> None:
        sizes, sigmas = pair(kernel_size, "kernel_size"), interval("sigma", pair(sigma, "sigma"))
        if any(size < 1 or size % 2 == 0 for size in sizes) or sigmas[0] <= 0:
            raise ValueError(f"kernel_size must be odd and positive and sigma positive, not {kernel_size} and {sigma}")
        super().__init__(kernel_size=sizes, sigma=sigmas)

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> float:
        """Draws the deviation."""
        return uniform(sigma_min, sigma_max)

    def _draw(self, img: Any) -> Arguments:
        return {"sigma": [self.get_params(*self.sigma)] * 2}


class RandomInvert(Sometimes):
    """Takes the negative, with the probability p."""

    _function = F.invert


class RandomAutocontrast(Sometimes):
    """Stretches each channel to the full range, with the probability p."""

    _function = F.autocontrast


class RandomEqualize(Sometimes):
    """Flattens the histogram of each channel, with the probability p."""

    _function = F.equalize


class RandomPosterize(Sometimes):
    """Keeps the highest bits of each byte, with the probability p."""

    _function, _passed = F.posterize, ("bits",)

    def __init__(self, bits: int, p: float = 0.5) -> None:
        super().__init__(p)
        self.bits = bits


class RandomSolarize(Sometimes):
    """Inverts the values from a threshold up, with the probability p."""

    _function, _passed = F.solarize, ("threshold",)

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.threshold = threshold


class RandomAdjustSharpness(Sometimes):
    """Sharpens by a factor above 1 or blurs by one below, with the probability p."""

    _function, _passed = F.adjust_sharpness, ("sharpness_factor",)

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        super().__init__(p)
        self.sharpness_factor = sharpness_factor
