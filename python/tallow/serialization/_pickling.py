"""Pickles an object for a checkpoint: with PyTorch's names, and with references in the place of its storages."""

from __future__ import annotations

import io
import pickle
import pkgutil
from types import FunctionType
from typing import Any

from tallow._alias.names import home, native_name
from tallow._core.storage import _LEGACY_TYPES, TypedStorage, UntypedStorage, _Storage
from tallow.serialization._location import location_tag


class _TorchNames(pickle._Pickler):
    """The pickler that is written in Python, since the one in C would import `torch` to verify each name."""

    write: Any
    memoize: Any

    def reducer_override(self, obj: Any) -> Any:
        """Sends Tallow's functions through the method below, which the table of types would pass over."""
        if type(obj) is FunctionType and home(obj, obj.__module__, obj.__qualname__):
            return obj.__qualname__
        return NotImplemented

    def save_global(self, obj: Any, name: str | None = None) -> None:
        name = name or obj.__qualname__
        module = home(obj, pickle.whichmodule(obj, name), name)  # type: ignore[attr-defined]
        if module is None or "<" in name:
            super().save_global(obj, name)  # type: ignore[misc]
        elif "." in name:
            owner, _, attribute = name.rpartition(".")
            outer = pkgutil.resolve_name(f"{native_name(module)}:{owner}")
            self.save_reduce(getattr, (outer, attribute), obj=obj)  # type: ignore[attr-defined]
        else:
            self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())
            self.memoize(obj)


class Encoder:
    """Pickles objects, and gathers the storages that they refer to under keys that count from "0"."""

    def __init__(self, pickle_module: Any, protocol: int) -> None:
        if protocol == 0:
            raise ValueError("save: pickle_protocol 0 cannot refer to storages; use 2 or later")
        given = _TorchNames if pickle_module.Pickler is pickle.Pickler else pickle_module.Pickler
        extends_pythons = given is not _TorchNames and issubclass(given, pickle._Pickler)  # as dill's is
        self._bases, self._protocol = (_TorchNames, given) if extends_pythons else (given,), protocol
        self._keys: dict[int, str] = {}
        self.storages: dict[str, _Storage] = {}

    def _reference(self, storage: _Storage) -> tuple[Any, ...]:
        identity = storage._tensor._storage_id() if len(storage) else id(storage)
        key = self._keys.setdefault(identity, str(len(self._keys)))
        first = self.storages.setdefault(key, storage)
        if first._dtype != storage._dtype:
            raise RuntimeError(
                f"save: tensors of {first._dtype} and {storage._dtype} view the same data as different types, "
                "which a checkpoint cannot record; clone one of them"
            )
        if isinstance(storage, TypedStorage) and storage.dtype not in _LEGACY_TYPES:
            raise RuntimeError(f"save: a checkpoint cannot hold a storage of {storage.dtype}; save a tensor of it")
        kind = _LEGACY_TYPES[storage.dtype] if isinstance(storage, TypedStorage) else UntypedStorage
        return "storage", kind, key, location_tag(storage), len(storage)

    def encode(self, obj: object, extra: tuple[Any, ...] = ()) -> bytes:
        """Returns the pickle. `extra` is added to each reference."""

        def persistent_id(pickler: Any, value: Any) -> Any:
            return self._reference(value) + extra if isinstance(value, _Storage) else None

        output = io.BytesIO()
        type("Pickler", self._bases, {"persistent_id": persistent_id})(output, self._protocol).dump(obj)
        return output.getvalue()


def contents(storage: _Storage) -> memoryview:
    """Returns a copy of the bytes that a reference to the storage promises."""
    if storage.device.type == "meta":
        raise RuntimeError("save: a storage on the meta device has no data")
    return storage._host_memory()[: len(storage) * storage.element_size()]
