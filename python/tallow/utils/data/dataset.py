"""Data sets, and ways to combine and divide them."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from tallow import _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.random import Generator

_Sample = TypeVar("_Sample", covariant=True)


def _samples_at(dataset: Any, indices: Any) -> Any:
    """Fetches several samples, in one call if the data set offers that."""
    fetch_all = getattr(dataset, "__getitems__", None)
    return fetch_all(indices) if fetch_all else [dataset[index] for index in indices]


def _common_length(parts: Iterable[Any], what: str, error: type[Exception]) -> int:
    lengths = [len(part) for part in parts]
    if len(set(lengths)) > 1:
        raise error(f"Size mismatch between {what}: their lengths are {lengths}")
    return lengths[0] if lengths else 0


class Dataset(Generic[_Sample]):
    """Samples looked up by key. A subclass defines `__getitem__`, and usually `__len__`."""

    def __getitem__(self, index: Any) -> _Sample:
        raise NotImplementedError(f"{type(self).__name__} does not define __getitem__")

    def __add__(self, other: Any) -> Dataset[_Sample]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[_Sample], Iterable[_Sample]):
    """A stream of samples. A subclass defines `__iter__`; each of a loader's workers runs its own copy."""

    def __add__(self, other: Any) -> Dataset[_Sample]:
        return ChainDataset([self, other])


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample i is the tuple of each tensor's row i."""

    def __init__(self, *tensors: Tensor) -> None:
        _common_length(tensors, "tensors", AssertionError)
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple([tensor[index] for tensor in self.tensors])

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Sample i is a tuple, or with keywords a dict, of each data set's sample i."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset takes one or more data sets, either all by position or all by keyword")
        self.datasets = args or kwargs
        self._length = _common_length(args or kwargs.values(), "datasets", ValueError)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(self.datasets, dict):
            return {name: dataset[index] for name, dataset in self.datasets.items()}
        return tuple(dataset[index] for dataset in self.datasets)

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        parts = self.datasets.values() if isinstance(self.datasets, dict) else self.datasets
        rows = zip(*(_samples_at(part, indices) for part in parts), strict=True)
        return [dict(zip(self.datasets, row)) for row in rows] if isinstance(self.datasets, dict) else list(rows)

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[_Sample]):
    """Several data sets, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("ConcatDataset needs at least one data set")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset; ChainDataset does")
        self.cumulative_sizes = self.cumsum(self.datasets)

    @staticmethod
    def cumsum(sequence: Iterable[Any]) -> list[int]:
        """Returns the running total of the items' lengths."""
        return list(itertools.accumulate(map(len, sequence)))

    def __getitem__(self, idx: int) -> Any:
        if not -len(self) <= idx < len(self):
            raise (ValueError if idx < 0 else IndexError)(f"index {idx} is out of range for {len(self)} samples")
        position = idx % len(self)
        part = bisect.bisect(self.cumulative_sizes, position)
        return self.datasets[part][position - self.cumulative_sizes[part - 1] if part else position]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[Any]):
    """Several streams, one after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def _streams(self) -> Iterator[Any]:
        for dataset in self.datasets:
            if not isinstance(dataset, IterableDataset):
                raise AssertionError(f"ChainDataset only supports IterableDataset, not {type(dataset).__name__}")
            yield dataset

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._streams())

    def __len__(self) -> int:
        return sum(map(len, self._streams()))


class Subset(Dataset[_Sample]):
    """The samples of a data set at the given indices."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, idx: Any) -> Any:
        return self.dataset[[self.indices[i] for i in idx] if isinstance(idx, list) else self.indices[idx]]

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:  # a subclass's own lookup must not be skipped
            return [self[index] for index in indices]
        return _samples_at(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def _counts(fractions: Sequence[float], total: int) -> list[int]:
    """Rounds each share down, and deals what is left over to the first ones."""
    if not all(0 <= fraction <= 1 for fraction in fractions):
        raise ValueError(f"random_split: fractions must lie between 0 and 1, got {list(fractions)}")
    counts = [math.floor(total * fraction) for fraction in fractions]
    for extra in range(total - sum(counts)):
        counts[extra % len(counts)] += 1
    if 0 in counts:
        warn(f"random_split: part {counts.index(0)} is empty")
    return counts


def random_split(dataset: Any, lengths: Sequence[Any], generator: Generator | None = None) -> list[Subset[Any]]:
    """Divides a data set at random into parts of the given sizes, or of fractions that add up to 1."""
    total = len(dataset)
    if math.isclose(sum(lengths), 1):
        lengths = _counts(lengths, total)
    if sum(lengths) != total or min(lengths, default=0) < 0:
        raise ValueError(f"random_split: lengths {list(lengths)} do not divide a data set of {total} samples")
    order = _core.randperm(total, generator=generator, device="cpu").tolist()
    bounds = itertools.pairwise([0, *itertools.accumulate(lengths)])
    return [Subset(dataset, order[start:stop]) for start, stop in bounds]
