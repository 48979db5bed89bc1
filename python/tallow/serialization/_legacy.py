"""The format before PyTorch 1.6.

Five pickles (a magic number, the format's version, facts about the machine, the object, its storages' keys) are
followed by each storage, as a 64-bit count of elements and their bytes.
"""

from __future__ import annotations

import pickle
import struct
import sys
from typing import Any

from tallow._core.storage import UntypedStorage, _blank_bytes
from tallow.serialization._location import Relocate
from tallow.serialization._pickling import Encoder, contents
from tallow.serialization._source import Source
from tallow.serialization._unpickling import Decoder, Reference

_MAGIC = 0x1950A86A20F9469CFC6C
_VERSION = 1001
_COUNT = struct.Struct("<q")


def recognises(head: bytes) -> bool:
    return head.startswith((pickle.PROTO, b"L%d" % _MAGIC))


def write(obj: object, file: Any, encoder: Encoder) -> None:
    sizes = {"short": 2, "int": 4, "long": 4}
    machine = {"protocol_version": _VERSION, "little_endian": sys.byteorder == "little", "type_sizes": sizes}
    pickles = [encoder.encode(part, extra=(None,)) for part in (_MAGIC, _VERSION, machine, obj)]
    file.write(b"".join(pickles) + encoder.encode(list(encoder.storages)))
    for storage in encoder.storages.values():
        file.write(_COUNT.pack(len(storage)))
        file.write(contents(storage))
    if hasattr(file, "flush"):
        file.flush()


def _read_preamble(source: Source) -> None:
    plain = Decoder(restricted=True, pickle_module=None, options={})
    magic = plain.decode(source)
    if type(magic) is not int or magic != _MAGIC:
        raise source.damaged("Invalid magic number: it is a plain pickle, which pickle.load reads, not a checkpoint")
    version, _ = plain.decode(source), plain.decode(source)
    if type(version) is not int or version != _VERSION:
        raise source.damaged(f"its format is not version {_VERSION}")


def _fill(source: Source, reference: Reference, storage: UntypedStorage) -> None:
    what = f"storage {reference.key}"
    (count,) = _COUNT.unpack(source.read_at(source.file.tell(), _COUNT.size, what))
    if count != reference.size:
        raise source.damaged(f"{what} has {count} elements, not {reference.size}")
    source.fill(storage._tensor._storage_bytes(), source.file, what)


def read(source: Source, decoder: Decoder, relocate: Relocate) -> Any:
    """The storages come last, so the object is built on blank ones, which are then filled."""
    if source.mapped:
        raise RuntimeError(f"load: mmap needs the zip format, and {source.name} is older; load it and save it again")
    _read_preamble(source)
    blanks: dict[str, tuple[Reference, UntypedStorage]] = {}

    def load_storage(fields: Any) -> Any:
        if fields[0] == "module":  # a class, followed by its source code
            return fields[1]
        reference = Reference.parse(fields)
        if fields[5] is not None:
            raise source.damaged("it has views of storages, which PyTorch wrote only before 0.4")
        if reference.key not in blanks:
            source.claim(reference.nbytes, f"storage {reference.key}")
            blank = UntypedStorage._of(_blank_bytes(reference.nbytes))
            blanks[reference.key] = reference, relocate(blank, reference.location)
        return reference.typed(blanks[reference.key][1])

    obj = decoder.decode(source, load_storage)
    keys = decoder.decode(source)
    if type(keys) is not list or not all(type(key) is str for key in keys) or sorted(keys) != sorted(blanks):
        raise source.damaged("its list of storages does not match those that its tensors use")
    for key in keys:
        _fill(source, *blanks.pop(key))
    return obj
