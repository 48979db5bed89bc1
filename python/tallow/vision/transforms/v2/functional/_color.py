"""Changes of colour and tone. Unlike the classic ones, these take tensors of any dtype."""

from __future__ import annotations

from typing import Any

from PIL import Image

from tallow import _core
from tallow.vision.transforms import _color
from tallow.vision.transforms import functional as classic
from tallow.vision.transforms._convert import as_floats, is_pillow, top_value
from tallow.vision.transforms.v2.functional._utils import for_kinds


def rgb_to_grayscale_image(img: Any, num_output_channels: int = 1) -> Any:
    """Returns the luminance, in one channel or three equal ones."""
    grey = classic.rgb_to_grayscale(img, num_output_channels)
    return grey if is_pillow(grey) else grey.contiguous()


def grayscale_to_rgb_image(inpt: Any) -> Any:
    """Repeats a single channel three times."""
    if is_pillow(inpt):
        return inpt.convert("RGB")
    return inpt if classic.get_image_num_channels(inpt) >= 3 else inpt.repeat(*[1] * (inpt.ndim - 3), 3, 1, 1)


def adjust_sharpness_image(img: Any, sharpness_factor: float) -> Any:
    """Scales the distance from a smoothed copy; the outermost pixels stay. Bytes round as in Pillow."""
    if is_pillow(img) or img.is_floating_point() or min(img.shape[-2:]) < 3 or sharpness_factor < 0:
        return classic.adjust_sharpness(img, sharpness_factor)
    values, smooth = as_floats(img), as_floats(_color.smoothed(img))
    return (values + (smooth - values) * (1 - sharpness_factor)).clamp(0, top_value(img.dtype)).to(img.dtype)


def posterize_image(img: Any, bits: int) -> Any:
    """Keeps the highest bits of each value."""
    if not isinstance(bits, int) or not 0 <= bits <= 8:
        raise TypeError(f"bits must be a whole number from 0 to 8, not {bits!r}")
    if is_pillow(img):
        return classic.posterize(img, bits)
    if img.is_floating_point():
        return (img * 2**bits).floor().clamp(0, 2**bits - 1) / 2**bits
    top = top_value(img.dtype)
    return img & (top - (top >> bits))


def equalize_image(img: Any) -> Any:
    """Flattens the histogram of each channel, in 256 levels."""
    if is_pillow(img):
        return classic.equalize(img)
    return classic.convert_image_dtype(classic.equalize(classic.convert_image_dtype(img, _core.uint8)), img.dtype)


def permute_channels_image(inpt: Any, permutation: Any) -> Any:
    """Returns the image whose channel i is the input's channel permutation[i]."""
    order = [int(channel) for channel in permutation]
    if sorted(order) != list(range(classic.get_image_num_channels(inpt))):
        raise ValueError(f"{order} is no permutation of {classic.get_image_num_channels(inpt)} channels")
    if is_pillow(inpt):
        return Image.merge(inpt.mode, [inpt.getchannel(channel) for channel in order])
    return inpt[..., order, :, :]


adjust_brightness_image = adjust_brightness_video = classic.adjust_brightness
adjust_contrast_image = adjust_contrast_video = classic.adjust_contrast
adjust_gamma_image = adjust_gamma_video = classic.adjust_gamma
adjust_hue_image = adjust_hue_video = classic.adjust_hue
adjust_saturation_image = adjust_saturation_video = classic.adjust_saturation
autocontrast_image = autocontrast_video = classic.autocontrast
invert_image = invert_video = classic.invert
solarize_image = solarize_video = classic.solarize
adjust_sharpness_video, equalize_video = adjust_sharpness_image, equalize_image
permute_channels_video, posterize_video = permute_channels_image, posterize_image

adjust_brightness = for_kinds("adjust_brightness", adjust_brightness_image)
adjust_contrast = for_kinds("adjust_contrast", adjust_contrast_image)
adjust_gamma = for_kinds("adjust_gamma", adjust_gamma_image)
adjust_hue = for_kinds("adjust_hue", adjust_hue_image)
adjust_saturation = for_kinds("adjust_saturation", adjust_saturation_image)
adjust_sharpness = for_kinds("adjust_sharpness", adjust_sharpness_image)
autocontrast = for_kinds("autocontrast", autocontrast_image)
equalize = for_kinds("equalize", equalize_image)
grayscale_to_rgb = for_kinds("grayscale_to_rgb", grayscale_to_rgb_image)
invert = for_kinds("invert", invert_image)
permute_channels = for_kinds("permute_channels", permute_channels_image)
posterize = for_kinds("posterize", posterize_image)
rgb_to_grayscale = to_grayscale = for_kinds("rgb_to_grayscale", rgb_to_grayscale_image)
solarize = for_kinds("solarize", solarize_image)
