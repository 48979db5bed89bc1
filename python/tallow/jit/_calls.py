"""One call at the entrance, as a recorder sees it, and the functions that recorded graphs call."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._caller import warn
from tallow._core.symbolic import Symbolic, plain
from tallow.fx.node import _is_in_place, _leaves, has_side_effect, map_aggregate
from tallow.utils import _pytree

_META = _types.device("meta")
_DRAWS = re.compile(
    r"rand(n|int|perm)?(_like)?|(normal|bernoulli|uniform|random|exponential|cauchy|log_normal|geometric)_?"
    r"|multinomial|poisson|binomial|gumbel_softmax|_standard_gamma|_sample_dirichlet|\w*dropout\w*|rrelu"
)
_KEEP_VALUES = ("requires_grad_", "detach_", "share_memory_")


class TracerWarning(Warning):
    """A trace has fixed something that may differ for other inputs."""


def tensors_in(values: Any) -> list[Tensor]:
    return [item for item in _leaves(values) if isinstance(item, Tensor)]


class Call:
    """A function and its arguments. An attribute's accessors become `getattr` and `setattr`."""

    def __init__(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.name: str = getattr(function, "__name__", "")
        if self.name in ("__get__", "__set__"):
            attribute = function.__self__
            function = getattr if self.name == "__get__" else setattr
            self.name = getattr(attribute, "__name__", "")
            if vars(Tensor).get(self.name) is not attribute:
                self.name = next(name for name, member in vars(Tensor).items() if member is attribute)
            args = (args[0], self.name, *args[1:])
        self.function, self.args, self.kwargs = function, args, kwargs
        self.operands = [item for item in _leaves((args, kwargs)) if isinstance(item, Tensor | Symbolic)]

    @property
    def is_method(self) -> bool:
        return getattr(Tensor, self.name, None) is self.function and isinstance(self.args and self.args[0], Tensor)

    @property
    def draws(self) -> bool:
        return bool(_DRAWS.fullmatch(self.name))

    @functools.cached_property
    def written(self) -> list[Tensor]:
        """The tensors that the call changes."""
        is_in_place = _is_in_place(self.name) and self.name not in _KEEP_VALUES
        if (getattr(self.function, "__module__", None) or "").endswith("nn.functional"):
            is_in_place = is_in_place or bool((self.bound() or (None, self.kwargs))[1].get("inplace"))
        if is_in_place or (self.function is setattr and self.name == "data"):
            return tensors_in(self.args[0] if self.args else self.kwargs.get("input"))
        return tensors_in(self.kwargs.get("out"))

    def bound(self) -> tuple[str, dict[str, Any]] | None:
        """The name of the row in the table of ops, and all the arguments by name."""
        recorders = {item.recorder for item in self.operands if isinstance(item, Symbolic)}
        for recorder in recorders:
            recorder.is_matching = True
        try:
            return _C._bind(self.function, *self.args, **self.kwargs)
        finally:
            for recorder in recorders:
                recorder.is_matching = False

    def run(self) -> Any:
        args, kwargs = self.args, self.kwargs
        if any(isinstance(item, Symbolic) for item in self.operands):
            args, kwargs = map_aggregate((args, kwargs), plain)
        return self.function(*args, **kwargs)


def to_meta(item: Any) -> Any:
    if isinstance(item, Tensor):
        return _C.empty_strided(item.shape, item.stride(), dtype=item.dtype, device=_META)
    return plain(item)


def on_meta(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Calls an op on tensors with no data, whatever devices it names. It raises if it needs the data."""
    name = getattr(function, "__name__", "")
    if function is call_under:
        return on_meta(args[1], args[2:], kwargs)
    if name in ("cpu", "cuda", "pin_memory"):
        return args[0]

    def moved(item: Any) -> Any:
        return _META if isinstance(item, _types.device) or (name == "to" and isinstance(item, str)) else item

    with _META:
        return function(*map(moved, args), **kwargs | ({"device": _META} if "device" in kwargs else {}))


# What graphs call.


@has_side_effect
def expect(value: Any, traced: Any, place: str, is_fatal: bool) -> None:
    """The program's Python relied on a value, so the graph is known to be right only while that is the same."""
    if value != traced and (value == value or traced == traced):
        change = f"a value that was {traced!r:.80}, and is now {value!r:.80}"
        message = f"this trace may be wrong for these inputs: {place} relied on {change}"
        if is_fatal:
            raise RuntimeError(message)
        warn(message, TracerWarning)


def call_under(settings: dict[str, Any], function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function with autograd ("grad") and each kind of device's autocast as the settings say."""
    before = {kind: _C._autocast_dtype(kind) for kind in settings if kind != "grad"}
    had_grad = _C.is_grad_enabled()
    try:
        _C._set_grad_enabled(settings.get("grad", had_grad))
        for kind in before:
            _C._set_autocast(kind, settings[kind])
        return function(*args, **kwargs)
    finally:
        _C._set_grad_enabled(had_grad)
        for kind, dtype in before.items():
            _C._set_autocast(kind, dtype)


def unpack(value: Any, spec: _pytree.TreeSpec) -> list[Any]:
    """The leaves of an argument that is nested as the example was."""
    return spec.flatten_up_to(list(value) if spec.type is list else tuple(value) if spec.type is tuple else value)
