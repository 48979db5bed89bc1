"""The sizes of things, and the formats and limits of boxes and points."""

from __future__ import annotations

from typing import Any

from tallow._C import Tensor
from tallow.vision.transforms import _convert
from tallow.vision.transforms.v2.functional import _outlines
from tallow.vision.tv_tensors import BoundingBoxes, BoundingBoxFormat, KeyPoints, TVTensor, Video, wrap
from tallow.vision.tv_tensors._bounding_boxes import checked_clamping_mode
from tallow.vision.tv_tensors._tv_tensor import plain


def get_dimensions(inpt: Any) -> list[int]:
    """Returns [channels, height, width] of an image or a video."""
    if isinstance(inpt, BoundingBoxes | KeyPoints):
        raise TypeError(f"{type(inpt).__name__} have no channels; get_size gives their canvas")
    return _convert.get_dimensions(plain(inpt))


def get_num_channels(inpt: Any) -> int:
    """Returns how many channels an image or a video has."""
    return get_dimensions(inpt)[0]


def get_size(inpt: Any) -> list[int]:
    """Returns [height, width] of an image, a mask, or the canvas of boxes or points."""
    return list(inpt.canvas_size) if isinstance(inpt, BoundingBoxes | KeyPoints) else get_dimensions(inpt)[1:]


def get_num_frames(inpt: Any) -> int:
    """Returns the length of a video (..., T, C, H, W)."""
    if not isinstance(inpt, Tensor) or (isinstance(inpt, TVTensor) and not isinstance(inpt, Video)):
        raise TypeError(f"get_num_frames takes a video, not {type(inpt).__name__}")
    return inpt.shape[-4]


get_dimensions_image = get_dimensions_video = get_dimensions
get_num_channels_image = get_num_channels_video = get_image_num_channels = get_num_channels
get_size_image = get_size_video = get_size_mask = get_size_bounding_boxes = get_size_keypoints = get_size
get_num_frames_video = get_num_frames


def described(inpt: Any, kind: type, **given: Any) -> list[Any]:
    """Returns attributes of boxes or points: their own, or for a plain tensor those that were given."""
    names = " and ".join(given)
    if isinstance(inpt, kind):
        if any(value is not None for value in given.values()):
            raise ValueError(f"{kind.__name__} know their {names}, which must not be given as well")
        return [getattr(inpt, name.removeprefix("old_")) for name in given]
    if not isinstance(inpt, Tensor) or isinstance(inpt, TVTensor):
        raise TypeError(f"expected {kind.__name__} or a plain tensor, not {type(inpt).__name__}")
    if any(value is None for value in given.values()):
        raise ValueError(f"a plain tensor needs its {names} to be given")
    return list(given.values())


def like(result: Tensor, inpt: Tensor, **changes: Any) -> Any:
    """Gives a result the kind of its input, if that has one."""
    return wrap(result, like=inpt, **changes) if isinstance(inpt, TVTensor) else result


def convert_bounding_box_format(
    inpt: Tensor, old_format: Any = None, new_format: Any = None, inplace: bool = False
) -> Any:
    """Returns boxes in another format; a plain tensor needs `old_format`."""
    if new_format is None:
        raise TypeError("convert_bounding_box_format needs new_format")
    (old_format,) = described(inpt, BoundingBoxes, old_format=old_format)
    result = _outlines.converted(plain(inpt), old_format, new_format)
    if inplace and result.shape == inpt.shape and BoundingBoxFormat(old_format) != BoundingBoxFormat(new_format):
        result = plain(inpt).copy_(result)
    return like(result, inpt, format=BoundingBoxFormat(new_format))


def clamp_bounding_boxes(
    inpt: Tensor, format: Any = None, canvas_size: Any = None, clamping_mode: str | None = "auto"
) -> Any:
    """Cuts boxes down to their canvas; "auto" is their own mode, and "soft" for a plain tensor."""
    format, canvas_size = described(inpt, BoundingBoxes, format=format, canvas_size=canvas_size)
    mode = getattr(inpt, "clamping_mode", "soft") if clamping_mode == "auto" else checked_clamping_mode(clamping_mode)
    return like(_outlines.clamped(plain(inpt), format, canvas_size, mode), inpt)


def clamp_keypoints(inpt: Tensor, canvas_size: Any = None) -> Any:
    """Moves points that lie outside the canvas to its nearest pixel."""
    ((height, width),) = described(inpt, KeyPoints, canvas_size=canvas_size)
    points = plain(inpt)
    return like(points.clamp(min=0).minimum(points.new_tensor([width - 1, height - 1])), inpt)
