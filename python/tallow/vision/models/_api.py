"""Published weights, and the arguments that every model's builder shares."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple, TypeVar

import tallow
from tallow import nn

_Model = TypeVar("_Model", bound=nn.Module)
_IMAGENET_CLASSES = 1000


class Weights(NamedTuple):
    """One published file of weights, and the image sizes at which it was evaluated."""

    url: str
    resize_size: int
    crop_size: int


def published(file: str, resize_size: int = 256, crop_size: int = 224) -> Weights:
    """Describes a file that the PyTorch project publishes."""
    return Weights(f"https://download.pytorch.org/models/{file}", resize_size, crop_size)


class WeightsEnum(Enum):
    """The weights published for one model."""

    @classmethod
    def verify(cls, obj: Any) -> Any:
        """Returns the member that `obj` is or names; None stays None."""
        if isinstance(obj, str):
            return cls[obj.removeprefix(f"{cls.__name__}.")]
        if obj is not None and not isinstance(obj, cls):
            raise TypeError(f"weights must be one of {cls.__name__}, its name or None, not {obj!r}")
        return obj

    @property
    def url(self) -> str:
        """Where the file is published."""
        return str(self.value.url)

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Loads the file through the cache folder."""
        return tallow.hub.load_state_dict_from_url(self.url, *args, **kwargs)

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


def builder(name: str, choices: type[WeightsEnum], make: Callable[..., _Model], about: str) -> Callable[..., _Model]:
    """Returns the function `name`, which passes its options to `make` and loads the weights asked for."""

    def build(pretrained: Any = None, progress: bool = True, *, weights: Any = None, **options: Any) -> _Model:
        if pretrained:  # the older spelling; callers also pass weights in its place
            if weights is not None:
                raise ValueError(f"{name}: give either weights or pretrained, not both")
            weights = pretrained if isinstance(pretrained, str | WeightsEnum) else "IMAGENET1K_V1"
        weights = choices.verify(weights)
        if weights is not None and options.get("num_classes", _IMAGENET_CLASSES) != _IMAGENET_CLASSES:
            raise ValueError(f"{weights!r} has {_IMAGENET_CLASSES} classes, but num_classes={options['num_classes']}")
        model = make(**options)
        if weights is not None:
            model.load_state_dict(weights.get_state_dict(progress=progress, check_hash=True))
        return model

    build.__name__ = build.__qualname__ = name
    build.__module__, build.__doc__ = choices.__module__, about
    return build
