"""Changes of colour, tone and sharpness, of Pillow images and of tensors (..., C, H, W)."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tallow import _core
from tallow._C import Tensor
from tallow.nn import functional
from tallow.vision.transforms._convert import (
    as_batch,
    as_floats,
    convert_image_dtype,
    from_floats,
    get_dimensions,
    is_pillow,
    pil_to_tensor,
    to_pil_image,
    top_value,
)
from tallow.vision.transforms._geometry import pad, pair


def _is_grey(img: Tensor) -> bool:
    """Refuses a tensor that is neither grey nor RGB."""
    channels = get_dimensions(img)[0]
    if channels not in (1, 3):
        raise TypeError(f"expected an image of 1 or 3 channels, not one of shape {tuple(img.shape)}")
    return channels == 1


def _require_bytes(name: str, img: Tensor) -> None:
    if img.dtype != _core.uint8:
        raise TypeError(f"{name} takes a tensor of torch.uint8, not {img.dtype}")


def _not_negative(name: str, value: float) -> None:
    if value < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")


def _away_from(dull: Any, img: Tensor, factor: float) -> Tensor:
    """Returns `dull` for a factor of 0 and the image for 1, and goes on in that direction."""
    factor = float(factor)
    return (factor * img).add((1 - factor) * dull).clamp(0, top_value(img.dtype)).to(img.dtype)


def _filter(img: Tensor, kernel: Tensor) -> Tensor:
    """Convolves each plane, without padding."""
    planes = as_batch(img)
    channels = planes.shape[1]
    result = functional.conv2d(planes, kernel.to(planes).expand(channels, 1, -1, -1), groups=channels)
    return from_floats(result, img.dtype).reshape(*img.shape[:-2], *result.shape[-2:])


def rgb_to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """Returns the luminance, in one channel or three equal ones."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {num_output_channels}")
    if is_pillow(img):
        return img.convert("L") if num_output_channels == 1 else img.convert("L").convert("RGB")
    if _is_grey(img):
        grey = img.clone()
    else:
        red, green, blue = img.split(1, -3)
        grey = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return grey if num_output_channels == 1 else grey.expand(*img.shape[:-3], 3, -1, -1)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """Scales the distance from black."""
    _not_negative("brightness_factor", brightness_factor)
    if is_pillow(img):
        return ImageEnhance.Brightness(img).enhance(brightness_factor)
    return _away_from(0, img, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """Scales the distance from the image's mean grey."""
    _not_negative("contrast_factor", contrast_factor)
    if is_pillow(img):
        return ImageEnhance.Contrast(img).enhance(contrast_factor)
    return _away_from(as_floats(rgb_to_grayscale(img)).mean((-2, -1), keepdim=True), img, contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """Scales each pixel's distance from its own grey."""
    _not_negative("saturation_factor", saturation_factor)
    if is_pillow(img):
        return ImageEnhance.Color(img).enhance(saturation_factor)
    return img if _is_grey(img) else _away_from(rgb_to_grayscale(img), img, saturation_factor)


def smoothed(img: Tensor) -> Tensor:
    """Returns the copy that sharpening moves away from."""
    _is_grey(img)
    smooth = img.clone()
    smooth[..., 1:-1, 1:-1] = _filter(img, _core.tensor([[1, 1, 1], [1, 5, 1], [1, 1, 1]]) / 13)
    return smooth


def adjust_sharpness(img: Any, sharpness_factor: float) -> Any:
    """Scales the distance from a smoothed copy; the outermost pixels stay."""
    _not_negative("sharpness_factor", sharpness_factor)
    if is_pillow(img):
        return ImageEnhance.Sharpness(img).enhance(sharpness_factor)
    if min(img.shape[-2:]) < 3:
        return img
    return _away_from(smoothed(img), img, sharpness_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Turns the colour wheel by a fraction from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor must be from -0.5 to 0.5, not {hue_factor}")
    if is_pillow(img):
        if img.mode in ("L", "1", "I", "F"):
            return img
        pixels = np.array(img.convert("HSV"))
        pixels[..., 0] += np.uint8(int(hue_factor * 255) % 256)
        return Image.frombytes("HSV", img.size, pixels.tobytes()).convert(img.mode)
    if _is_grey(img):
        return img
    rgb = convert_image_dtype(img, _core.float32)
    red, green, blue = rgb.split(1, -3)
    value = rgb.amax(-3, keepdim=True)
    chroma = value - rgb.amin(-3, keepdim=True)
    sixths = _core.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = _core.where(value == red, green - blue, sixths) / _core.where(chroma == 0, 1.0, chroma)
    phase = (sixths + 6 * hue_factor + rgb.new_tensor([5, 3, 1]).view(3, 1, 1)) % 6
    return convert_image_dtype(value - chroma * _core.minimum(phase, 4 - phase).clamp(0, 1), img.dtype)


def adjust_gamma(img: Any, gamma: float, gain: float = 1) -> Any:
    """Returns gain * x ** gamma, with x from 0 to 1."""
    _not_negative("gamma", gamma)
    if is_pillow(img):
        levels = [min(255, int(255.999 * gain * (level / 255) ** gamma)) for level in range(256)]
        return img.convert("RGB").point(levels * 3).convert(img.mode)
    values = img if img.is_floating_point() else convert_image_dtype(img)
    return convert_image_dtype((gain * values**gamma).clamp(0, 1), img.dtype)


def invert(img: Any) -> Any:
    """Returns the negative."""
    return ImageOps.invert(img) if is_pillow(img) else top_value(img.dtype) - img


def posterize(img: Any, bits: int) -> Any:
    """Keeps the highest bits of each byte."""
    if not 0 <= bits <= 8:
        raise ValueError(f"bits must be from 0 to 8, not {bits}")
    if is_pillow(img):
        return ImageOps.posterize(img, bits)
    _require_bytes("posterize", img)
    return img & (256 - 2 ** (8 - bits))


def solarize(img: Any, threshold: float) -> Any:
    """Inverts the values from a threshold up."""
    if is_pillow(img):
        return ImageOps.solarize(img, threshold)  # type: ignore[arg-type]
    if threshold > top_value(img.dtype):
        raise TypeError(f"threshold={threshold} lies above the values of a {img.dtype} image")
    return _core.where(img >= threshold, invert(img), img)


def autocontrast(img: Any) -> Any:
    """Stretches each channel to the full range."""
    if is_pillow(img):
        return ImageOps.autocontrast(img)
    values, top = as_floats(img), top_value(img.dtype)
    low, high = values.amin((-2, -1), keepdim=True), values.amax((-2, -1), keepdim=True)
    return _core.where(high > low, (values - low) * (top / (high - low)), values).clamp(0, top).to(img.dtype)


def equalize(img: Any) -> Any:
    """Flattens the histogram of each channel."""
    if is_pillow(img):
        return ImageOps.equalize(img)
    _require_bytes("equalize", img)
    levels = img.reshape(-1, img.shape[-2] * img.shape[-1]).long()
    counts = levels.new_zeros(len(levels), 256).scatter_add_(1, levels, _core.ones_like(levels))
    step = (levels.shape[1] - counts.gather(1, levels.amax(1, keepdim=True))) // 255
    table = ((counts.cumsum(1) - counts + step // 2) // step.clamp(min=1)).clamp(max=255)
    return _core.where(step > 0, table.gather(1, levels), levels).to(img.dtype).view(img.shape)


def gaussian_blur(img: Any, kernel_size: Any, sigma: Any = None) -> Any:
    """Blurs with a Gaussian; sizes and deviations are (x, y), and the edges are reflected."""
    if is_pillow(img):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    sizes = pair(kernel_size, "kernel_size")
    sigmas = [0.15 * size + 0.35 for size in sizes] if sigma is None else pair(sigma, "sigma")
    if any(size < 1 or size % 2 == 0 for size in sizes) or min(sigmas) <= 0:
        raise ValueError(f"kernel_size must be odd and positive and sigma positive, not {kernel_size} and {sigma}")
    x, y = ((-0.5 * ((_core.arange(n) - n // 2) / spread) ** 2).exp() for n, spread in zip(sizes, sigmas))
    padded = pad(img, [size // 2 for size in sizes], padding_mode="reflect")
    return _filter(padded, (y / y.sum())[:, None] * (x / x.sum()))
