"""The old name of `torch.func`. PyTorch installs a package of this name, which must not be found in its place."""

import functools
import warnings
from collections.abc import Callable

import torch
from torch._functorch.make_functional import FunctionalModule as FunctionalModule
from torch._functorch.make_functional import FunctionalModuleWithBuffers as FunctionalModuleWithBuffers
from torch._functorch.make_functional import combine_state_for_ensemble as combine_state_for_ensemble
from torch._functorch.make_functional import make_functional as make_functional
from torch._functorch.make_functional import make_functional_with_buffers as make_functional_with_buffers


def _deprecated(transform: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(transform)
    def call(*args: object, **keywords: object) -> object:
        name = transform.__name__
        warnings.warn(f"functorch.{name} is deprecated; use torch.func.{name}", FutureWarning, stacklevel=2)
        return transform(*args, **keywords)

    return call


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    found = getattr(torch.func, name)
    return _deprecated(found) if name in torch.func.__all__ else found
