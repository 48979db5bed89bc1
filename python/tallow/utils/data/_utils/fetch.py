"""Making one batch, in the main process or in a worker."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from tallow import _core
from tallow.utils.data._utils.collate import default_collate
from tallow.utils.data.dataset import Subset, TensorDataset, _samples_at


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


class _BaseDatasetFetcher:
    """Answers tasks. A task is a list of indices, or one index if batching is off."""

    def __init__(self, dataset: Any, auto_collation: bool, collate_fn: Callable[[Any], Any], drop_last: bool) -> None:
        self.dataset, self.auto_collation, self.collate_fn, self.drop_last = (
            dataset,
            auto_collation,
            collate_fn,
            drop_last,
        )

    def fetch(self, possibly_batched_index: Any) -> Any:
        raise NotImplementedError


class _MapDatasetFetcher(_BaseDatasetFetcher):
    def fetch(self, possibly_batched_index: Any) -> Any:
        if not self.auto_collation:
            return self.collate_fn(self.dataset[possibly_batched_index])
        if self.collate_fn is default_collate and (batch := _rows_at_once(self.dataset, possibly_batched_index)):
            return batch
        return self.collate_fn(_samples_at(self.dataset, possibly_batched_index))


class _IterableDatasetFetcher(_BaseDatasetFetcher):
    """One pass over a stream, to which only the length of a task matters. It ends with StopIteration."""

    def __init__(self, dataset: Any, auto_collation: bool, collate_fn: Callable[[Any], Any], drop_last: bool) -> None:
        super().__init__(dataset, auto_collation, collate_fn, drop_last)
        self.dataset_iter, self.ended = iter(dataset), False

    def fetch(self, possibly_batched_index: Any) -> Any:
        if not self.auto_collation:
            return self.collate_fn(next(self.dataset_iter))
        samples = [] if self.ended else list(itertools.islice(self.dataset_iter, len(possibly_batched_index)))
        self.ended = len(samples) < len(possibly_batched_index)
        if not samples or (self.ended and self.drop_last):
            raise StopIteration
        return self.collate_fn(samples)


class _DatasetKind:
    Map, Iterable = 0, 1

    @staticmethod
    def create_fetcher(
        kind: int, dataset: Any, auto_collation: bool, collate_fn: Callable[[Any], Any], drop_last: bool
    ) -> _BaseDatasetFetcher:
        fetcher = _MapDatasetFetcher if kind == _DatasetKind.Map else _IterableDatasetFetcher
        return fetcher(dataset, auto_collation, collate_fn, drop_last)


class Recipe(NamedTuple):
    """What a loader's fetchers are made from. A worker gets this, and not the loader."""

    kind: int
    dataset: Any
    auto_collation: bool
    collate_fn: Callable[[Any], Any]
    drop_last: bool

    @classmethod
    def of(cls, loader: Any) -> Recipe:
        return cls(loader._dataset_kind, loader.dataset, loader._auto_collation, loader.collate_fn, loader.drop_last)
