"""The old name of `torch.func`. PyTorch installs a package of this name, which must not be found in its place."""

import torch
from torch._functorch.make_functional import FunctionalModule as FunctionalModule
from torch._functorch.make_functional import FunctionalModuleWithBuffers as FunctionalModuleWithBuffers
from torch._functorch.make_functional import combine_state_for_ensemble as combine_state_for_ensemble
from torch._functorch.make_functional import make_functional as make_functional
from torch._functorch.make_functional import make_functional_with_buffers as make_functional_with_buffers


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(torch.func, name)
