"""Making one batch, in the main process or in a worker."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from tallow import _core
from tallow.utils.data._utils.collate import default_collate
from tallow.utils.data.dataset import IterableDataset, Subset, TensorDataset, _samples_at
from tallow.utils.data.sampler import _batches


class Exhausted(Exception):
    """A stream has no more batches. Unlike StopIteration, a data set's own code cannot raise it by accident."""


def _rows_at_once(dataset: Any, indices: Any) -> list[_core.Tensor] | None:
    """Gives the default batch of a TensorDataset, or of a subset of one, by one gather for each tensor."""
    while type(dataset) is Subset and type(dataset.dataset) in (Subset, TensorDataset):
        dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
    if type(dataset) is not TensorDataset or type(indices) is not list or set(map(type, indices)) != {int}:
        return None
    if not all(type(tensor) is _core.Tensor for tensor in dataset.tensors):
        return None
    if min(indices) < 0 or max(indices) >= len(dataset):
        return None
    rows = _core.tensor(indices, device="cpu")
    return [tensor.index_select(0, rows.to(tensor.device)).contiguous() for tensor in dataset.tensors]


class Fetcher:
    """Answers tasks. A task is a list of indices, or one index if batching is off; a stream ignores it."""

    def __init__(self, loader: Any) -> None:
        self.dataset = loader.dataset
        self.collate: Callable[[Any], Any] = loader.collate_fn
        self.batched = loader.batch_sampler is not None
        self.batch_size, self.drop_last = loader.batch_size, loader.drop_last
        self.stream: Iterator[Any] | None = None

    def restart(self) -> None:
        """Begins an epoch."""
        if isinstance(self.dataset, IterableDataset):
            samples = iter(self.dataset)
            self.stream = _batches(samples, self.batch_size, self.drop_last) if self.batched else samples

    def fetch(self, task: Any) -> Any:
        if self.stream is not None:
            try:
                samples = next(self.stream)
            except StopIteration:
                raise Exhausted from None
            return self.collate(samples)
        if not self.batched:
            return self.collate(self.dataset[task])
        if self.collate is default_collate and (batch := _rows_at_once(self.dataset, task)):
            return batch
        return self.collate(_samples_at(self.dataset, task))
