"""Published weights, and the arguments that every model's builder shares."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from enum import Enum
from fnmatch import fnmatch
from functools import partial
from typing import Any, NamedTuple, NoReturn, TypeVar

from tallow import hub, nn
from tallow.vision.transforms._presets import ImageClassification

_Model = TypeVar("_Model", bound=nn.Module)
_IMAGENET_CLASSES = 1000
SITE = "https://download.pytorch.org/models/"
_ABOUT = "Builds {}, with published weights if they are asked for."
_MODELS: dict[str, tuple[Callable[..., Any], type[WeightsEnum]]] = {}


class _File(NamedTuple):
    url: str = ""
    transforms: Callable[..., nn.Module] = nn.Identity
    options: dict[str, Any] = {}
    meta: dict[str, Any] = {}


class Weights(_File):
    """One published file of weights, how its images were prepared, and the options of the model that it fits."""


def published(
    file: str, resize_size: int = 256, crop_size: int = 224, options: dict[str, Any] | None = None, **preparation: Any
) -> Weights:
    """Describes a classifier's file that the PyTorch project publishes."""
    transforms = partial(ImageClassification, resize_size=resize_size, crop_size=crop_size, **preparation)
    return Weights(SITE + file, transforms, options or {})


class _Meta(dict[str, Any]):
    def __missing__(self, key: str) -> NoReturn:
        raise NotImplementedError(f"Tallow does not ship meta[{key!r}] of these weights, only {list(self) or 'none'}")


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
        """What is known of the weights: for detection and segmentation, the names of the categories."""
        return _Meta(self.value.meta)

    @classmethod
    def _missing_(cls, value: object) -> Any:
        """torchvision saves a member as its Weights, whose fields arrive here as attributes."""
        return next((member for member in cls if member.url == getattr(value, "__dict__", {}).get("url")), None)

    def get_state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """Loads the file through the cache folder."""
        return hub.load_state_dict_from_url(self.url, *args, **kwargs)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return getattr, (type(self), self.name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"


# Python 3.12 would state a signature that lacks `value=`, which the call takes on every release.
WeightsEnum.__signature__ = None  # type: ignore[attr-defined]


def _asked_for(choices: type[WeightsEnum], weights: Any, pretrained: Any) -> Any:
    """`pretrained` is the older spelling: True means the first weights, and callers also pass weights in its place."""
    if pretrained and weights is not None:
        raise ValueError(f"give either weights or pretrained, not both {weights!r} and {pretrained!r}")
    if pretrained and not isinstance(pretrained, str | WeightsEnum):
        return next((member for member in choices if member.name.endswith("_V1")), None)
    return choices.verify(pretrained or weights)


def _made(make: Callable[..., _Model], weights: Any, progress: bool, options: dict[str, Any]) -> _Model:
    if weights is None:
        return make(**options)
    for option, value in {"num_classes": _IMAGENET_CLASSES, **weights.value.options}.items():
        if options.setdefault(option, value) != value:
            raise ValueError(f"{weights!r} needs {option}={value}, but {option}={options[option]}")
    model = make(**options)
    state = weights.get_state_dict(progress=progress, check_hash=True)
    model.load_state_dict(getattr(model, "_from_published", lambda state: state)(state))
    return model


def builder(name: str, choices: type[WeightsEnum], make: Callable[..., _Model], about: str) -> Callable[..., _Model]:
    """Returns the function `name`, which passes its options to `make` and loads the weights asked for."""

    def build(pretrained: Any = None, progress: bool = True, *, weights: Any = None, **options: Any) -> _Model:
        return _made(make, _asked_for(choices, weights, pretrained), progress, options)

    return _registered(build, name, choices, about)


def _registered(
    build: Callable[..., _Model], name: str, choices: type[WeightsEnum], about: str
) -> Callable[..., _Model]:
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
    choices = _choices(title, members)
    return builder(title.lower(), choices, make, _ABOUT.format(title)), choices


def _choices(title: str, members: dict[str, Weights]) -> Any:
    module = sys._getframe(2).f_globals["__name__"]  # which defines the model
    choices: Any = WeightsEnum(f"{title}_Weights", members, module=module)  # type: ignore[call-arg]
    choices.__doc__ = f"The published weights of {title}."
    return choices


class Backbone(NamedTuple):
    """The classifier that a detector or a segmenter is built on."""

    builder: Callable[..., Any]
    weights: WeightsEnum | None  # its own
    is_trained: bool  # by those, or by the whole model's
    progress: bool

    def __call__(self, **options: Any) -> Any:
        return self.builder(weights=self.weights, progress=self.progress, **options)


def define_on(
    classifier: Callable[..., Any], usual: str | None, title: str, make: Callable[..., _Model], **files: Weights
) -> tuple[Callable[..., _Model], Any]:
    """As `define`, for a model whose `make` first takes a Backbone; `usual` names that one's default weights."""
    choices, backbones = _choices(title, files | {"DEFAULT": list(files.values())[-1]}), get_model_weights(classifier)

    def build(
        pretrained: Any = None,
        progress: bool = True,
        num_classes: int | None = None,
        *,
        weights: Any = None,
        weights_backbone: Any = usual,
        pretrained_backbone: bool | None = None,
        **options: Any,
    ) -> _Model:
        weights = _asked_for(choices, weights, pretrained)
        if pretrained_backbone is not None:
            weights_backbone = (usual or "IMAGENET1K_V1") if pretrained_backbone else None
        own = backbones.verify(weights_backbone) if weights is None else None
        options = {name: value for name, value in {"num_classes": num_classes, **options}.items() if value is not None}
        backbone = Backbone(classifier, own, weights is not None or own is not None, progress)
        usual_classes = {"num_classes": choices.DEFAULT.value.options["num_classes"]}
        return _made(partial(make, backbone), weights, progress, usual_classes | options)

    return _registered(build, title.lower(), choices, _ABOUT.format(title)), choices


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
    names = (name for name in _MODELS if module is None or name in vars(module))
    chosen = (name for name in names if any(fnmatch(name, pattern) for pattern in wanted))
    return sorted(name for name in chosen if not any(fnmatch(name, pattern) for pattern in unwanted))
