"""The loader, which turns a data set into a sequence of batches."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from tallow import cuda
from tallow._caller import warn
from tallow.random import Generator
from tallow.utils.data._utils.collate import default_collate as default_collate
from tallow.utils.data._utils.collate import default_convert as default_convert
from tallow.utils.data._utils.fetch import Recipe, _DatasetKind
from tallow.utils.data._utils.pin_memory import pin_memory as _pin
from tallow.utils.data._utils.worker import get_worker_info as get_worker_info
from tallow.utils.data.dataset import Dataset as Dataset
from tallow.utils.data.dataset import IterableDataset
from tallow.utils.data.sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler, _batch_count, _draw_seed

_Sample = TypeVar("_Sample", covariant=True)

# The samplers were made from these, so a change would have no effect.
_FIXED = frozenset({"dataset", "batch_size", "sampler", "batch_sampler", "drop_last", "persistent_workers"})


class _InfiniteConstantSampler(Sampler[None]):
    """The sampler of a stream, which has no indices and ends by itself."""

    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


class _BaseDataLoaderIter:
    """One pass over a loader. Libraries subclass these and read their attributes, so the names are PyTorch's."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        self._recipe, self._index_sampler = Recipe.of(loader), loader._index_sampler
        self._dataset_kind, self._dataset, self._auto_collation, self._collate_fn, self._drop_last = self._recipe
        self._num_workers, self._pin_memory = loader.num_workers, bool(loader.pin_memory) and cuda.is_available()
        self._timeout, self._persistent_workers = loader.timeout, loader.persistent_workers
        self._shared_seed = None
        _BaseDataLoaderIter._reset(self, loader)
        self._base_seed = _draw_seed(loader.generator)  # with no worker to use it too, so that the stream is the same

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        self._sampler_iter, self._num_yielded = iter(self._index_sampler), 0
        self._IterableDataset_len_called = loader._IterableDataset_len_called

    def _next_index(self) -> Any:
        return next(self._sampler_iter)

    def _next_data(self) -> Any:
        raise NotImplementedError

    def __iter__(self) -> _BaseDataLoaderIter:
        return self

    def __len__(self) -> int:
        return len(self._index_sampler)

    def __next__(self) -> Any:
        batch = self._next_data()
        self._num_yielded += 1
        if (promised := self._IterableDataset_len_called) is not None and self._num_yielded > promised:
            warn(
                f"DataLoader: the IterableDataset has a length of {promised}, but has given more. Each worker runs "
                "all of it, unless it takes its own share by get_worker_info()"
            )
        return batch


class _SingleProcessDataLoaderIter(_BaseDataLoaderIter):
    """Makes each batch when it is asked for, in this process."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        _refuse("with num_workers=0", timeout=loader.timeout)
        super().__init__(loader)
        self._dataset_fetcher = _DatasetKind.create_fetcher(*self._recipe)

    def _next_data(self) -> Any:
        batch = self._dataset_fetcher.fetch(self._next_index())
        return _pin(batch) if self._pin_memory else batch


class _MultiProcessingDataLoaderIter(_BaseDataLoaderIter):
    """Takes batches from worker processes."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        from tallow.utils.data._utils.pool import Pool

        super().__init__(loader)
        self._pool = Pool(loader, self._base_seed, self._pin_memory)
        self._workers = self._pool.processes
        self._pool.restart(self._sampler_iter)

    def _reset(self, loader: DataLoader[Any], first_iter: bool = False) -> None:
        super()._reset(loader)
        self._pool.restart(self._sampler_iter)

    def _next_data(self) -> Any:
        return self._pool.take()

    def _shutdown_workers(self) -> None:
        self._pool.close()


def _refuse(context: str, **given: object) -> None:
    """Raises if any of the options was given."""
    if names := [name for name, is_given in given.items() if is_given]:
        raise ValueError(f"DataLoader: {' and '.join(names)} cannot be used {context}")


class DataLoader(Generic[_Sample]):
    """Iterates over a data set in batches, which `num_workers` other processes can prepare ahead."""

    _IterableDataset_len_called: int | None = None  # the length of a stream, once it has been asked
    __initialized = False  # libraries that patch a loader clear this flag, under this name

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        for name, value in {"num_workers": num_workers, "timeout": timeout}.items():
            if value < 0:
                raise ValueError(f"DataLoader: {name} cannot be negative, got {value}")
        if prefetch_factor is not None and prefetch_factor < 1:
            raise ValueError(f"DataLoader: prefetch_factor must be at least 1, got {prefetch_factor}")
        if num_workers == 0:
            _refuse(
                "with num_workers=0",
                prefetch_factor=prefetch_factor,
                persistent_workers=persistent_workers,
                multiprocessing_context=multiprocessing_context,
            )
        self.dataset, self.generator = dataset, generator
        self._IterableDataset_len_called = None  # PyTorch reads it in a loader that it unpickles
        self._dataset_kind = _DatasetKind.Iterable if isinstance(dataset, IterableDataset) else _DatasetKind.Map
        self.num_workers, self.timeout, self.worker_init_fn = num_workers, timeout, worker_init_fn
        self.prefetch_factor = (prefetch_factor or 2) if num_workers else None
        self.persistent_workers, self.in_order = persistent_workers, in_order
        self.pin_memory, self.pin_memory_device = pin_memory, pin_memory_device
        self.multiprocessing_context = multiprocessing_context
        self._choose_samplers(batch_size, shuffle, sampler, batch_sampler, drop_last)
        self.collate_fn = collate_fn or (default_convert if self.batch_sampler is None else default_collate)
        self._iterator: Any = None  # kept from epoch to epoch if the workers persist
        self.__initialized = True
        self.check_worker_number_rationality()

    def _choose_samplers(self, size: int | None, shuffle: Any, sampler: Any, batches: Any, drop_last: bool) -> None:
        has_sampler = sampler is not None
        if isinstance(self.dataset, IterableDataset):
            _refuse("with an IterableDataset", shuffle=shuffle, sampler=has_sampler, batch_sampler=batches is not None)
            sampler = _InfiniteConstantSampler()
        elif has_sampler:
            _refuse("with a sampler", shuffle=shuffle)
        else:
            sampler = (
                RandomSampler(self.dataset, generator=self.generator) if shuffle else SequentialSampler(self.dataset)
            )
        if batches is not None:
            _refuse(
                "with a batch_sampler", batch_size=size != 1, shuffle=shuffle, sampler=has_sampler, drop_last=drop_last
            )
            size = None
        elif size is None:
            _refuse("with batch_size=None", drop_last=drop_last)
        else:
            batches = BatchSampler(sampler, size, drop_last)
        self.batch_size, self.sampler, self.batch_sampler, self.drop_last = size, sampler, batches, drop_last

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and self.__initialized:
            raise ValueError(f"{name} should not be set after a {type(self).__name__} is initialized; make a new one")
        if name == "multiprocessing_context" and isinstance(value, str):
            from tallow import multiprocessing  # here, as it is slow to import

            value = multiprocessing.get_context(value)
        if name == "multiprocessing_context" and value is not None and not hasattr(value, "Process"):
            raise TypeError(f"DataLoader: {name} must be a context or the name of a start method, got {value!r}")
        super().__setattr__(name, value)

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        samples = self._IterableDataset_len_called = len(self.dataset)  # type: ignore[arg-type]
        return samples if self.batch_size is None else _batch_count(samples, self.batch_size, self.drop_last)

    @property
    def _auto_collation(self) -> bool:
        return self.batch_sampler is not None

    def check_worker_number_rationality(self) -> None:
        """Warns of more workers than cores."""
        if self.num_workers > (cores := len(os.sched_getaffinity(0))):
            warn(f"This DataLoader will create {self.num_workers} workers for {cores} cores, which may slow it down")

    def _get_iterator(self) -> _BaseDataLoaderIter:
        return (_MultiProcessingDataLoaderIter if self.num_workers else _SingleProcessDataLoaderIter)(self)

    def __iter__(self) -> _BaseDataLoaderIter:
        if not (self.persistent_workers and self.num_workers):
            return self._get_iterator()
        if self._iterator is not None and self._iterator._pool.usable:
            self._iterator._reset(self)
        else:
            self._iterator = self._get_iterator()
        return self._iterator  # type: ignore[no-any-return]
