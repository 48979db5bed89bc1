"""The old name of `torch.func`. PyTorch installs a package of this name, which must not be found in its place."""

import torch


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(torch.func, name)
