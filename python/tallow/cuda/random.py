"""The GPUs' default generators. Seeding them starts no GPU, and needs none."""

from __future__ import annotations

from collections.abc import Iterable

from tallow._C import Tensor
from tallow.cuda._devices import GPU, device_count, gpu
from tallow.random import Generator

__all__ = [
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "manual_seed",
    "manual_seed_all",
    "seed",
    "set_rng_state",
    "set_rng_state_all",
]

_MOST_GPUS = 30


def manual_seed(seed: int) -> None:
    """Seeds the current GPU's generator."""
    Generator._default(gpu(None)).manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    """Seeds every GPU's generator."""
    for index in range(_MOST_GPUS):
        Generator._default(index).manual_seed(int(seed))


def seed() -> None:
    """Seeds the current GPU's generator from the system."""
    Generator._default(gpu(None)).seed()


def initial_seed() -> int:
    """The latest seed of the current GPU's generator."""
    return Generator._default(gpu(None)).initial_seed()


def get_rng_state(device: GPU = "cuda") -> Tensor:
    """The state of a GPU's generator."""
    return Generator._default(gpu(device)).get_state()


def set_rng_state(new_state: Tensor, device: GPU = "cuda") -> None:
    """Restores the state of a GPU's generator."""
    Generator._default(gpu(device)).set_state(new_state)


def get_rng_state_all() -> list[Tensor]:
    """get_rng_state() of each GPU."""
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """set_rng_state() of each GPU."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
