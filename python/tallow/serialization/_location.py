"""Where loaded storages go: the meaning of `map_location`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tallow import _core, cuda
from tallow._core.storage import UntypedStorage, _Storage

MapLocation = Callable[[UntypedStorage, str], Any] | _core.device | str | Mapping[Any, Any] | None
Relocate = Callable[[UntypedStorage, str], UntypedStorage]


def location_tag(storage: _Storage) -> str:
    """Returns the name under which a checkpoint records a storage's device."""
    return str(storage.device)


def default_restore_location(storage: UntypedStorage, location: str) -> UntypedStorage:
    """Returns the storage on the device that `location` names."""
    kind, _, index = location.partition(":")
    if kind == "cpu":
        return storage
    if kind == "meta" or (kind == "cuda" and int(index or 0) < cuda.device_count()):
        return storage.to(device=location)
    raise RuntimeError(
        f"load: a storage belongs on {location}, which this machine does not have; "
        "map_location='cpu' loads everything onto the CPU"
    )


def relocator(map_location: MapLocation) -> Relocate:
    """Returns the function that places a storage, given it on the CPU and the tag that it was saved with."""
    if map_location is None:
        return default_restore_location
    if isinstance(map_location, str | _core.device):
        return lambda storage, tag: default_restore_location(storage, str(map_location))
    if isinstance(map_location, Mapping):
        moves = {str(old): str(new) for old, new in map_location.items()}
        return lambda storage, tag: default_restore_location(storage, moves.get(tag, tag))
    if not callable(map_location):
        raise TypeError(f"load: map_location must be a device, a dict or a function, not {type(map_location).__name__}")

    def ask(storage: UntypedStorage, tag: str) -> UntypedStorage:
        answer = map_location(storage, tag)
        return default_restore_location(storage, tag) if answer is None else answer.untyped()

    return ask
