"""Dividing a data set among the processes of one training run."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, TypeVar

from tallow import distributed
from tallow.random import Generator
from tallow.utils.data.sampler import Sampler, _batch_count, _permutation

_Index = TypeVar("_Index", covariant=True)


class DistributedSampler(Sampler[_Index]):
    """One rank's share of an order that all ranks agree on. Shares are evened out by repeating or dropping indices."""

    def __init__(
        self,
        dataset: Any,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        self.num_replicas: int = distributed.get_world_size() if num_replicas is None else num_replicas
        self.rank: int = distributed.get_rank() if rank is None else rank
        if not 0 <= self.rank < self.num_replicas:
            raise ValueError(f"Invalid rank {self.rank} for {self.num_replicas} replicas")
        self.dataset, self.shuffle, self.seed, self.drop_last = dataset, shuffle, seed, drop_last
        self.epoch = 0
        self.num_samples = _batch_count(len(dataset), self.num_replicas, drop_last)
        self.total_size = self.num_samples * self.num_replicas

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the next pass; without it every pass has the same one."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[Any]:
        size = len(self.dataset)
        generator = Generator().manual_seed(self.seed + self.epoch)
        order = _permutation(size, generator) if self.shuffle else range(size)
        return itertools.islice(itertools.cycle(order), self.rank, self.total_size, self.num_replicas)

    def __len__(self) -> int:
        return self.num_samples
