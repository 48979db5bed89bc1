"""Seeds and generators."""

from __future__ import annotations

import contextlib
import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

from tallow import _C, _types
from tallow._C import Tensor

__all__ = ["Generator", "default_generator", "get_rng_state", "initial_seed", "manual_seed", "seed", "set_rng_state"]


def _as_int64(seed: int) -> int:
    seed = operator.index(seed)
    if not -(2**63) <= seed < 2**64:
        raise ValueError(f"a seed must fit in 64 bits, and {seed} does not")
    return seed - 2**64 if seed >= 2**63 else seed


def _fresh_seed() -> int:
    return int.from_bytes(os.urandom(8))


class Generator:
    """A stream of random numbers for one device."""

    __module__ = "tallow"

    def __init__(self, device: _types.device | str | int | None = "cpu") -> None:
        self._handle = _C._generator_new("cpu" if device is None else device)

    @classmethod
    def _default(cls, device: _types.device | str | int) -> Self:
        generator = object.__new__(cls)
        generator._handle = _C._default_generator(device)
        return generator

    @property
    def device(self) -> _types.device:
        """The device whose tensors it can fill."""
        return _C._generator_device(self)

    def manual_seed(self, seed: int) -> Self:
        """Starts the stream afresh from a seed."""
        _C._generator_seed(self, _as_int64(seed))
        return self

    def seed(self) -> int:
        """Starts the stream afresh from a seed that the system draws, and returns that."""
        return self.manual_seed(_fresh_seed()).initial_seed()

    def initial_seed(self) -> int:
        """The latest seed."""
        return _C._generator_initial_seed(self) % 2**64

    def get_state(self) -> Tensor:
        """Where the stream stands, as bytes."""
        return _C._generator_get_state(self)

    def set_state(self, new_state: Tensor) -> Self:
        """Goes back to a state from get_state()."""
        _C._generator_set_state(self, new_state)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (self.device,), (self.initial_seed(), None, self.get_state())

    def __setstate__(self, state: tuple[int, int | None, Tensor] | Tensor) -> None:
        self.set_state(state if isinstance(state, Tensor) else state[2])  # older files have the bytes alone


default_generator = Generator._default("cpu")


def manual_seed(seed: int) -> Generator:
    """Seeds the default generator of every device, and returns the CPU's."""
    _C._manual_seed(_as_int64(int(seed)))
    return default_generator


def seed() -> int:
    """Seeds every device from the system, and returns the seed."""
    return manual_seed(_fresh_seed()).initial_seed()


def initial_seed() -> int:
    """The latest seed of the CPU's default generator."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """The state of the CPU's default generator."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Restores the state of the CPU's default generator."""
    default_generator.set_state(new_state)


@contextlib.contextmanager
def fork_rng(
    devices: Iterable[_types.device | str | int] | None = None, enabled: bool = True, device_type: str = "cuda"
) -> Iterator[None]:
    """Puts the default generators of the CPU and of these GPUs, by default all, back as they were after the block."""
    if devices is None:
        devices = range(_C._count_gpus()[0] if enabled and device_type == "cuda" else 0)
    generators = [default_generator, *map(Generator._default, devices)] if enabled else []
    states = [generator.get_state() for generator in generators]
    try:
        yield
    finally:
        for generator, state in zip(generators, states):
            generator.set_state(state)
