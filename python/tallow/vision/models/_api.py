"""Published weights, and the arguments that every model's builder shares."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from enum import Enum
from fnmatch import fnmatch
from functools import partial
from typing import Any, NamedTuple, TypeVar

from tallow import hub, nn
from tallow.vision.transforms._presets import ImageClassification

_Model = TypeVar("_Model", bound=nn.Module)
_IMAGENET_CLASSES = 1000
_MODELS: dict[str, tuple[Callable[..., Any], type[WeightsEnum]]] = {}


class Weights(NamedTuple):
    """One published file of weights, how its images were prepared, and the options of the model that it fits."""

    url: str
    transforms: Callable[..., nn.Module]
    options: dict[str, Any]


def published(
    file: str, resize_size: int = 256, crop_size: int = 224, options: dict[str, Any] | None = None, **preparation: Any
) -> Weights:
    """Describes a file that the PyTorch project publishes."""
    transforms = partial(ImageClassification, resize_size=resize_size, crop_size=crop_size, **preparation)
    return Weights(f"https://download.pytorch.org/models/{file}", transforms, options or {})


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

    @property
    def transforms(self) -> Any:
        """Makes, when called, the transform that prepares an image for these weights."""
        return self.value.transforms

    @property
    def meta(self) -> Any:
        """Not built."""
        raise NotImplementedError(f"{self!r}.meta: Tallow does not ship the names of the classes or the scores")

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Loads the file through the cache folder."""
        return hub.load_state_dict_from_url(self.url, *args, **kwargs)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return getattr, (type(self), self.name)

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
        if weights is None:
            return make(**options)
        for option, value in {"num_classes": _IMAGENET_CLASSES, **weights.value.options}.items():
            if options.setdefault(option, value) != value:
                raise ValueError(f"{weights!r} needs {option}={value}, but {option}={options[option]}")
        model = make(**options)
        state = weights.get_state_dict(progress=progress, check_hash=True)
        model.load_state_dict(getattr(model, "_from_published", lambda state: state)(state))
        return model

    build.__name__ = build.__qualname__ = name
    build.__module__, build.__doc__ = choices.__module__, about
    _MODELS[name] = build, choices
    return build


def define(
    title: str, make: Callable[..., _Model], first: Weights | None = None, default: str = "", **others: Weights
) -> tuple[Callable[..., _Model], Any]:
    """Returns a model's builder and its weights: `first` is IMAGENET1K_V1, and the others get the same prefix."""
    files = ({"V1": first} if first else {}) | others
    members = {f"IMAGENET1K_{key}": file for key, file in files.items()}
    members["DEFAULT"] = files[default or ("V2" if "V2" in files else "V1")]
    module = sys._getframe(1).f_globals["__name__"]
    choices: Any = WeightsEnum(f"{title}_Weights", members, module=module)  # type: ignore[call-arg]
    choices.__doc__ = f"The published weights of {title}."
    return builder(
        title.lower(), choices, make, f"Builds {title}, with published weights if they are asked for."
    ), choices


def _entry(name: str) -> tuple[Callable[..., Any], type[WeightsEnum]]:
    if name.lower() not in _MODELS:
        raise ValueError(f"Unknown model {name}; list_models() names those that Tallow has")
    return _MODELS[name.lower()]


def get_model_builder(name: str) -> Callable[..., Any]:
    """Returns the function that builds a model."""
    return _entry(name)[0]


def get_model(name: str, **config: Any) -> Any:
    """Builds a model by its name."""
    return get_model_builder(name)(**config)


def get_model_weights(name: Any) -> type[WeightsEnum]:
    """Returns the published weights of a model, given its name or its builder."""
    return _entry(name if isinstance(name, str) else name.__name__)[1]


def get_weight(name: str) -> WeightsEnum:
    """Returns weights by their full name, such as "ResNet50_Weights.DEFAULT"."""
    title, _, member = name.partition(".")
    return get_model_weights(title.removesuffix("_Weights"))[member]


def list_models(
    module: Any = None, include: Iterable[str] | str | None = None, exclude: Iterable[str] | str | None = None
) -> list[str]:
    """Names the models, all of them or those that match shell patterns."""
    wanted, unwanted = ([kind] if isinstance(kind, str) else list(kind) for kind in (include or "*", exclude or ()))
    names = _MODELS if module is None or module.__name__ == __package__ else ()
    chosen = (name for name in names if any(fnmatch(name, pattern) for pattern in wanted))
    return sorted(name for name in chosen if not any(fnmatch(name, pattern) for pattern in unwanted))
