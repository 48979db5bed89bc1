"""How a v2 transform finds the images in a sample, which may be any nest of tuples, lists and dicts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PIL import Image

from tallow import _core, nn
from tallow._C import Tensor
from tallow.vision import tv_tensors
from tallow.vision.transforms._base import Arguments, ImageTransform, Sometimes, listed_settings
from tallow.vision.transforms.v2 import _utils
from tallow.vision.transforms.v2.functional._utils import _get_kernel, is_pure_tensor


def one_sample(inputs: tuple[Any, ...]) -> Any:
    """Several arguments count as one tuple."""
    return inputs[0] if len(inputs) == 1 else inputs


def map_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """Returns a nest of the same shape, holding the function's results."""
    if isinstance(nest, dict):
        result = nest.copy()
        result.update({key: map_leaves(function, value) for key, value in nest.items()})
        return result
    if isinstance(nest, list | tuple):
        return getattr(nest, "_make", type(nest))([map_leaves(function, value) for value in nest])
    return function(nest)


def leaves(nest: Any) -> list[Any]:
    """Lists what a nest holds."""
    found: list[Any] = []
    map_leaves(found.append, nest)
    return found


class Transform(nn.Module):
    """The base of v2: `make_params` draws once for a sample, and `transform` changes each of its parts.

    A plain tensor counts as an image only if it is the first, and no Pillow image or `tv_tensors.Image` is there.
    """

    _transformed_types: tuple[Any, ...] = (Tensor, Image.Image)

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        """Refuses a sample that this transform cannot handle."""

    def make_params(self, flat_inputs: list[Any]) -> Any:
        """Returns what `transform` needs; None leaves the sample as it is."""
        return {}

    def transform(self, inpt: Any, params: Any) -> Any:
        """Returns one changed item."""
        raise NotImplementedError(f"{type(self).__name__} does not define transform")

    def _happens(self) -> bool:
        return True

    def _call_kernel(self, functional: Callable[..., Any], inpt: Any, *args: Any, **kwargs: Any) -> Any:
        """Calls a function of v2, unless that has no kernel for this kind of item."""
        return _get_kernel(functional, type(inpt), allow_passthrough=True)(inpt, *args, **kwargs)

    def _needs_transform_list(self, flat_inputs: list[Any]) -> list[bool]:
        plain = [place for place, item in enumerate(flat_inputs) if is_pure_tensor(item)]
        passed = plain if _utils.has_any(flat_inputs, tv_tensors.Image, Image.Image) else plain[1:]
        kinds = self._transformed_types
        return [_utils.check_type(item, kinds) and place not in passed for place, item in enumerate(flat_inputs)]

    def forward(self, *inputs: Any) -> Any:
        sample = one_sample(inputs)
        items = leaves(sample)
        self.check_inputs(items)
        if not self._happens():
            return sample
        chosen = self._needs_transform_list(items)
        params = self.make_params([item for item, wanted in zip(items, chosen) if wanted])
        if params is None:
            return sample
        turns = iter(chosen)
        return map_leaves(lambda item: self.transform(item, params) if next(turns) else item, sample)

    def extra_repr(self) -> str:
        return listed_settings(self)


class _RandomApplyTransform(Sometimes, Transform):
    """A transform that happens with the probability `p`."""

    def forward(self, *inputs: Any) -> Any:
        return Transform.forward(self, *inputs)


class ByFunction(Transform, ImageTransform):
    """Applies `_function` to each part of a sample, with the attributes in `_passed` and what `_draw` chooses.

    So a classic transform becomes one of v2 by taking this base, and naming the function of v2.
    """

    _looks_at = ""  # what `_draw` asks of its image: nothing, the "size" or the "channels" too
    _fill_types = ImageTransform._fill_types | dict

    def _happens(self) -> bool:
        return super(Transform, self)._happens()

    def make_params(self, flat_inputs: list[Any]) -> Any:
        if not self._looks_at:
            return self._draw(None)
        shape = (_utils.query_size if self._looks_at == "size" else _utils.query_chw)(flat_inputs)
        return self._draw(_core.empty(shape, device="meta"))

    def _given(self, fill: Any) -> Any:
        return fill

    def _settings(self, inpt: Any) -> Arguments:
        settings = {name: getattr(self, name) for name in self._passed}
        if "fill" in settings:
            settings["fill"] = _utils._get_fill(_utils._setup_fill_arg(self.fill), type(inpt))
        return settings

    def transform(self, inpt: Any, params: Any) -> Any:
        return self._call_kernel(type(self)._function, inpt, **self._settings(inpt), **params)

    def __getstate__(self) -> dict[str, Any]:
        """Adds what torchvision's class works out beforehand, so that it can run what is saved."""
        state = dict(super().__getstate__())
        if "fill" in state:
            state["_fill"] = _utils._setup_fill_arg(self.fill)
        if "ratio" in state:
            state["_log_ratio"] = _core.tensor(self.ratio, device="cpu").log()
        return state
