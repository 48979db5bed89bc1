"""Boxes, masks, points and optical flow, drawn for people to look at."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from tallow import _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.vision.transforms.functional import convert_image_dtype, pil_to_tensor, to_pil_image

_STEPS = (2**25 - 1, 2**15 - 1, 2**21 - 1)  # from one object's default colour to the next
_FILL_ALPHA = 100
# The colour wheel of Baker et al. (2011): each pure hue, and the steps from it to the next.
_WHEEL = [((1, 0, 0), 15), ((1, 1, 0), 6), ((0, 1, 0), 4), ((0, 1, 1), 11), ((0, 0, 1), 13), ((1, 0, 1), 6)]


def _check_image(image: Tensor, channels: tuple[int, ...]) -> None:
    if not isinstance(image, Tensor):
        raise TypeError(f"drawing takes a tensor, not {type(image).__name__}")
    if not (image.dtype == _core.uint8 or image.is_floating_point()):
        raise ValueError(f"drawing takes an image of bytes or floats, not of {image.dtype}")
    if image.ndim != 3 or len(image) not in channels:
        raise ValueError(f"drawing takes one image (C, H, W) with C in {channels}, not {tuple(image.shape)}")


def _colours(colors: Any, count: int) -> list[tuple[int, ...]]:
    """Returns each object's (red, green, blue), given a list, one for all or None."""
    if colors is None:
        return [tuple(index * step % 255 for step in _STEPS) for index in range(count)]
    if not (isinstance(colors, str | list) or (isinstance(colors, tuple) and len(colors) == 3)):
        raise ValueError(f"colors must be a name, a tuple (red, green, blue) or a list of those, not {colors!r}")
    if isinstance(colors, list) and len(colors) < count:
        raise ValueError(f"there are {count} objects to draw, but {len(colors)} colors")
    listed = colors if isinstance(colors, list) else [colors] * count
    return [ImageColor.getrgb(colour) if isinstance(colour, str) else tuple(colour) for colour in listed]


def _canvas(image: Tensor) -> Image.Image:
    return to_pil_image(convert_image_dtype(image, _core.uint8).expand(3, -1, -1))


def draw_bounding_boxes(
    image: Tensor,
    boxes: Tensor,
    labels: list[str] | None = None,
    colors: Any = None,
    fill: bool | None = False,
    width: int = 1,
    font: str | None = None,
    font_size: int | None = None,
    label_colors: Any = None,
    label_background_colors: Any = None,
    fill_labels: bool = False,
) -> Tensor:
    """Returns an RGB copy, on the CPU, with boxes (x1, y1, x2, y2), or the four corners of rotated ones."""
    _check_image(image, (1, 3))
    if boxes.shape[-1] == 4 and (boxes[:, :2] > boxes[:, 2:]).any():
        raise ValueError("boxes are drawn from (x1, y1, x2, y2), but some end before they start; see ops.box_convert")
    if len(boxes) == 0:
        warn("there are no boxes, so none was drawn")
        return image
    if labels is not None and len(labels) != len(boxes):
        raise ValueError(f"there are {len(boxes)} boxes, but {len(labels)} labels")
    if font is None and font_size is not None:
        warn("font_size has no effect without font")
    typeface = ImageFont.load_default() if font is None else ImageFont.truetype(font, font_size or 10)
    outlines = _colours(colors, len(boxes))
    inks = _colours(label_colors or "black", len(boxes)) if label_colors or fill_labels else outlines
    papers = _colours(label_background_colors, len(boxes)) if label_background_colors else outlines

    canvas = _canvas(image)
    draw = ImageDraw.Draw(canvas, "RGBA" if fill else None)
    for index, box in enumerate(boxes.long().tolist()):
        shape: Any = draw.rectangle if len(box) == 4 else draw.polygon
        shape(box, width=width, outline=outlines[index], fill=(*outlines[index], _FILL_ALPHA) if fill else None)
        if labels is not None and labels[index] is not None:
            place = box[0] + width + 1, box[1] + width + 1
            if fill_labels:
                left, top, right, bottom = draw.textbbox(place, labels[index], typeface)
                draw.rectangle((left - 1, top - 1, right + 1, bottom + 1), papers[index])
            draw.text(place, labels[index], inks[index], typeface)
    return convert_image_dtype(pil_to_tensor(canvas), image.dtype)


def draw_segmentation_masks(image: Tensor, masks: Tensor, alpha: float = 0.8, colors: Any = None) -> Tensor:
    """Returns an RGB image under boolean masks (H, W) or (N, H, W), as opaque as `alpha`; overlaps are black."""
    _check_image(image, (3,))
    if masks.ndim not in (2, 3) or masks.dtype != _core.bool or masks.shape[-2:] != image.shape[-2:]:
        raise ValueError(f"masks must be bool and as large as the image, not {tuple(masks.shape)} of {masks.dtype}")
    masks = masks[None] if masks.ndim == 2 else masks
    if len(masks) == 0:
        warn("there are no masks, so none was drawn")
        return image
    painted = image.detach()
    for mask, colour in zip(masks, _colours(colors, len(masks))):
        paint = convert_image_dtype(_core.tensor(colour, dtype=_core.uint8, device=image.device), image.dtype)
        painted = _core.where(mask, paint.view(3, 1, 1), painted)
    return (image * (1 - alpha) + painted.masked_fill(masks.sum(0) > 1, 0) * alpha).to(image.dtype)


def draw_keypoints(
    image: Tensor,
    keypoints: Tensor,
    connectivity: list[tuple[int, int]] | None = None,
    colors: Any = None,
    radius: int = 2,
    width: int = 3,
    visibility: Tensor | None = None,
) -> Tensor:
    """Returns a copy, on the CPU, with points (instances, K, 2), and lines between the connected ones that show."""
    _check_image(image, (3,))
    if keypoints.ndim != 3:
        raise ValueError(f"keypoints have the shape (instances, K, 2), not {tuple(keypoints.shape)}")
    shown = _core.ones(keypoints.shape[:2]) if visibility is None else visibility
    shown = shown.squeeze(-1) if shown.ndim == 3 else shown
    if shown.shape != keypoints.shape[:2]:
        raise ValueError(f"visibility must have the shape {tuple(keypoints.shape[:2])}, not {tuple(shown.shape)}")
    canvas = _canvas(image)
    draw = ImageDraw.Draw(canvas)
    for points, visible in zip(keypoints[..., :2].long().tolist(), shown.bool().tolist()):
        for x, y in (point for point, shows in zip(points, visible) if shows):
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), colors, None, 0)
        for start, end in connectivity or ():
            if visible[start] and visible[end]:
                draw.line([*points[start], *points[end]], width=width)
    return convert_image_dtype(pil_to_tensor(canvas), image.dtype)


def _wheel() -> Any:
    ends = [hue for hue, _ in _WHEEL[1:] + _WHEEL[:1]]
    return np.concatenate(
        [
            255 * np.array(hue) + np.outer(255 * np.arange(steps) // steps, np.subtract(end, hue))
            for (hue, steps), end in zip(_WHEEL, ends)
        ]
    )


def flow_to_image(flow: Tensor) -> Tensor:
    """Shows motion (2, H, W) or (N, 2, H, W) in RGB bytes: the hue tells its direction, and paleness how slow it is."""
    if flow.dtype != _core.float32 or flow.ndim not in (3, 4) or flow.shape[-3] != 2:
        raise ValueError(f"flow is float32 of shape (2, H, W) or (N, 2, H, W), not {tuple(flow.shape)} of {flow.dtype}")
    x, y = flow.detach().unbind(-3)
    speed = (x.square() + y.square()).sqrt()
    speed = (speed / (speed.max() + _core.finfo(flow.dtype).eps))[..., None]
    wheel = flow.new_tensor(_wheel().tolist()) / 255
    place = (_core.atan2(-y, -x) / math.pi + 1) / 2 * (len(wheel) - 1)
    before, fraction = place.floor().long(), (place - place.floor())[..., None]
    hue = (1 - fraction) * wheel[before] + fraction * wheel[(before + 1) % len(wheel)]
    return (255 * (1 - speed * (1 - hue))).floor().byte().movedim(-1, -3).contiguous()
