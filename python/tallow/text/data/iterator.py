"""Iterators over batches. They shuffle as torchtext's do, so `random.seed` gives its order."""

from __future__ import annotations

import math
from collections import abc
from typing import Any

from tallow.text.data.batch import Batch
from tallow.text.data.utils import RandomShuffler

_Function = abc.Callable[..., Any] | None
_POOLED_BATCHES = 100


def batch(data: abc.Iterable[Any], batch_size: int, batch_size_fn: _Function = None) -> abc.Iterator[list[Any]]:
    """Yields lists of up to `batch_size`, counted in examples or by `batch_size_fn(new, count, size_so_far)`."""
    measure = batch_size_fn or (lambda new, count, size: count)
    group: list[Any] = []
    size = 0
    for example in data:
        size = measure(example, len(group) + 1, size)
        if size > batch_size:
            if group:
                yield group
            group, size = [example], measure(example, 1, 0)
        elif size == batch_size:
            yield [*group, example]
            group, size = [], 0
        else:
            group.append(example)
    if group:
        yield group


def pool(
    data: abc.Iterable[Any],
    batch_size: int,
    key: _Function,
    batch_size_fn: _Function = None,
    random_shuffler: _Function = None,
    shuffle: bool = False,
    sort_within_batch: bool = False,
) -> abc.Iterator[list[Any]]:
    """Yields lists from a hundred batches' worth of examples at a time, which may be sorted, and then shuffled."""
    shuffler = random_shuffler or RandomShuffler()
    for chunk in batch(data, batch_size * _POOLED_BATCHES, batch_size_fn):
        groups = list(batch(_sorted(chunk, key) if sort_within_batch else chunk, batch_size, batch_size_fn))
        yield from shuffler(groups) if shuffle else groups


def _sorted(examples: abc.Iterable[Any], key: _Function, reverse: bool = False) -> list[Any]:
    if key is None:
        raise TypeError(
            "sorting examples needs sort_key, such as lambda example: len(example.text); or give sort=False"
        )
    return sorted(examples, key=key, reverse=reverse)


class Iterator:
    """Batches of a data set: by default shuffled for training, and otherwise sorted by `sort_key`."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        sort_key: _Function = None,
        device: Any = None,
        batch_size_fn: _Function = None,
        train: bool = True,
        repeat: bool = False,
        shuffle: bool | None = None,
        sort: bool | None = None,
        sort_within_batch: bool | None = None,
    ) -> None:
        if batch_size < 1:
            raise ValueError(f"batch_size must be positive, not {batch_size}")
        self.dataset, self.batch_size, self.batch_size_fn = dataset, batch_size, batch_size_fn
        self.train, self.repeat, self.sort_key = train, repeat, sort_key or dataset.sort_key
        self.shuffle, self.sort = train if shuffle is None else shuffle, not train if sort is None else sort
        self.sort_within_batch = self.sort if sort_within_batch is None else sort_within_batch
        self.device = None if isinstance(device, int) else device  # a number has meant the CPU since torchtext 0.3
        self.random_shuffler = RandomShuffler()
        self.iterations, self._iterations_this_epoch, self._resuming = 0, 0, False
        self._random_state_this_epoch = self.random_shuffler.random_state

    @classmethod
    def splits(cls, datasets: abc.Sequence[Any], batch_sizes: Any = None, **kwargs: Any) -> tuple[Any, ...]:
        """Makes an iterator for each data set, of which the first is for training."""
        sizes = batch_sizes or [kwargs.pop("batch_size")] * len(datasets)
        return tuple(
            cls(part, batch_size=sizes[place], train=place == 0, **kwargs) for place, part in enumerate(datasets)
        )

    def data(self) -> Any:
        """Returns the examples in the order of the next epoch."""
        if self.sort:
            return _sorted(self.dataset, self.sort_key)
        return self.random_shuffler(list(self.dataset)) if self.shuffle else self.dataset

    def create_batches(self) -> None:
        """Sets `batches` to the lists of examples of the next epoch."""
        self.batches: Any = batch(self.data(), self.batch_size, self.batch_size_fn)

    def init_epoch(self) -> None:
        """Starts an epoch, or goes back into the one that `load_state_dict` described."""
        if not self._resuming:
            self._random_state_this_epoch, self._iterations_this_epoch = self.random_shuffler.random_state, 0
        self.random_shuffler.random_state, self._resuming = self._random_state_this_epoch, False
        self.create_batches()
        if not self.repeat:
            self.iterations = 0

    @property
    def epoch(self) -> int:
        """How many whole epochs `iterations` amounts to."""
        return self.iterations // len(self)

    def __len__(self) -> int:
        if self.batch_size_fn is not None:
            raise NotImplementedError("with batch_size_fn, the number of batches is not known in advance")
        return math.ceil(len(self.dataset) / self.batch_size)

    def __iter__(self) -> abc.Iterator[Batch]:
        while True:
            self.init_epoch()
            for place, group in enumerate(self.batches):
                if place >= self._iterations_this_epoch:
                    self.iterations += 1
                    self._iterations_this_epoch += 1
                    if self.sort_within_batch:  # the longest first, as packing wants
                        group = group[::-1] if self.sort else _sorted(group, self.sort_key, reverse=True)
                    yield Batch(group, self.dataset, self.device)
            if not self.repeat or not self._iterations_this_epoch:
                return

    def state_dict(self) -> dict[str, Any]:
        """Describes how far the iterator has got."""
        return {
            "iterations": self.iterations,
            "iterations_this_epoch": self._iterations_this_epoch,
            "random_state_this_epoch": self._random_state_this_epoch,
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Has the next loop go on from where `state_dict` was called."""
        self.iterations, self._iterations_this_epoch = state_dict["iterations"], state_dict["iterations_this_epoch"]
        self._random_state_this_epoch, self._resuming = state_dict["random_state_this_epoch"], True


class BucketIterator(Iterator):
    """With `sort_within_batch`, batches examples of like length together, so that little is padding."""

    def create_batches(self) -> None:
        if self.sort:
            super().create_batches()
        else:
            order = self.random_shuffler, self.shuffle, self.sort_within_batch
            self.batches = pool(self.data(), self.batch_size, self.sort_key, self.batch_size_fn, *order)


class BPTTIterator(Iterator):
    """Cuts one long text into `batch_size` streams, and yields `text` with `target`, which is one token ahead."""

    def __init__(self, dataset: Any, batch_size: int, bptt_len: int, **kwargs: Any) -> None:
        super().__init__(dataset, batch_size, **kwargs)
        self.bptt_len = bptt_len

    def __len__(self) -> int:
        return math.ceil((len(self.dataset[0].text) / self.batch_size - 1) / self.bptt_len)

    def __iter__(self) -> abc.Iterator[Batch]:
        field, tokens = self.dataset.fields["text"], self.dataset[0].text
        tokens = tokens + [field.pad_token] * (-len(tokens) % self.batch_size)
        streams = field.numericalize([tokens], device=self.device).view(self.batch_size, -1)
        while True:
            for start in range(0, streams.shape[1] - 1, self.bptt_len):
                self.iterations += 1
                window = streams[:, start : start + self.bptt_len + 1]
                text, target = (
                    (part if field.batch_first else part.t()).contiguous() for part in (window[:, :-1], window[:, 1:])
                )
                yield Batch.fromvars(self.dataset, self.batch_size, text=text, target=target)
            if not self.repeat or streams.shape[1] < 2:
                return
