"""The bases of data pipes, which libraries subclass. None of PyTorch's own pipes is built."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from tallow.utils.data.dataset import Dataset, IterableDataset

_Sample = TypeVar("_Sample", covariant=True)


class IterDataPipe(IterableDataset[_Sample]):
    """A stream that is a stage of a pipeline."""


class MapDataPipe(Dataset[_Sample]):
    """A data set that is a stage of a pipeline."""


def functional_datapipe(name: str) -> Callable[[type], type]:
    """A decorator that makes a stage a method, of this name, of all pipes of its kind."""

    def register(stage: type) -> type:
        def method(*args: Any, **keywords: Any) -> Any:
            return stage(*args, **keywords)

        setattr(IterDataPipe if issubclass(stage, IterDataPipe) else MapDataPipe, name, method)
        return stage

    return register
