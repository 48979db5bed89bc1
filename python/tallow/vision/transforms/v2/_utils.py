"""Questions about a sample, which is asked them as the flat list of what it holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from PIL import Image

from tallow._C import Tensor
from tallow.vision import tv_tensors
from tallow.vision.transforms.v2.functional import get_dimensions, get_size, is_pure_tensor

__all__ = [
    "check_type",
    "get_bounding_boxes",
    "get_keypoints",
    "has_all",
    "has_any",
    "is_pure_tensor",
    "query_chw",
    "query_size",
]

IMAGES = (is_pure_tensor, tv_tensors.Image, Image.Image)
ANNOTATIONS = (tv_tensors.Mask, tv_tensors.BoundingBoxes, tv_tensors.KeyPoints)


def check_type(obj: Any, types_or_checks: tuple[Any, ...]) -> bool:
    """Whether an object is of one of the types, or passes one of the functions."""
    return any(isinstance(obj, check) if isinstance(check, type) else check(obj) for check in types_or_checks)


def has_any(flat_inputs: list[Any], *types_or_checks: Any) -> bool:
    """Whether the sample holds one of these kinds."""
    return any(check_type(item, types_or_checks) for item in flat_inputs)


def has_all(flat_inputs: list[Any], *types_or_checks: Any) -> bool:
    """Whether the sample holds each of these kinds."""
    return all(has_any(flat_inputs, check) for check in types_or_checks)


def _first(flat_inputs: list[Any], kind: type) -> Any:
    for item in flat_inputs:
        if isinstance(item, kind):
            return item
    raise ValueError(f"the sample holds no {kind.__name__}")


def get_bounding_boxes(flat_inputs: list[Any]) -> Any:
    """Returns the sample's boxes."""
    return _first(flat_inputs, tv_tensors.BoundingBoxes)


def get_keypoints(flat_inputs: list[Any]) -> Any:
    """Returns the sample's key points."""
    return _first(flat_inputs, tv_tensors.KeyPoints)


def _agreed(flat_inputs: list[Any], kinds: tuple[Any, ...], measure: Callable[[Any], list[int]]) -> Any:
    sizes = {tuple(measure(item)) for item in flat_inputs if check_type(item, kinds)}
    if not sizes:
        raise TypeError("found no image in the sample; ToImage converts arrays")
    if len(sizes) > 1:
        raise ValueError(f"the parts of a sample must have one size, not {' and '.join(map(str, sorted(sizes)))}")
    return sizes.pop()


def query_chw(flat_inputs: list[Any]) -> Any:
    """Returns the (channels, height, width) that the sample's images share."""
    return _agreed(flat_inputs, IMAGES, get_dimensions)


def query_size(flat_inputs: list[Any]) -> Any:
    """Returns the (height, width) that the sample's images, masks and canvases share."""
    return _agreed(flat_inputs, IMAGES + ANNOTATIONS, get_size)


def _setup_fill_arg(fill: Any) -> dict[Any, Any]:
    """Returns fills by type, given those or one for all."""
    fills = fill if isinstance(fill, dict) else {"others": fill}
    return {kind: list(value) if isinstance(value, tuple) else value for kind, value in fills.items()}


def _get_fill(fill_dict: dict[Any, Any], inpt_type: type) -> Any:
    return fill_dict.get(inpt_type, fill_dict.get("others"))


def _find_labels_default_heuristic(inputs: Any) -> Any:
    """Finds labels as a sample's second part, or in a dict that is the sample or that part."""
    part = inputs[1] if isinstance(inputs, list | tuple) and len(inputs) > 1 else inputs
    if isinstance(part, Tensor) and is_pure_tensor(part) and part is not inputs:
        return part
    keys = [key for key in part if "label" in str(key).lower()] if isinstance(part, Mapping) else []
    if not keys:
        raise ValueError("found no labels as the sample's second part, nor in a dict there; give labels_getter")
    return part[min(keys, key=lambda key: key.lower() != "labels")]


def _no_labels(inputs: Any) -> None:
    return None


def _parse_labels_getter(labels_getter: Any) -> Callable[[Any], Any]:
    if callable(labels_getter):
        return labels_getter  # type: ignore[no-any-return]
    if labels_getter not in ("default", None):
        raise ValueError(f"labels_getter must be 'default', a function or None, not {labels_getter!r}")
    return _find_labels_default_heuristic if labels_getter else _no_labels
