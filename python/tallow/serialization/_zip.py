"""The format since PyTorch 1.6: a zip archive whose one folder holds `data.pkl`, and `data/KEY` for each storage."""

from __future__ import annotations

import functools
import io
import struct
import sys
import zipfile
import zlib
from typing import Any

from tallow._C import Tensor
from tallow._core.storage import UntypedStorage, _blank_bytes, _memory
from tallow.serialization._location import Relocate
from tallow.serialization._options import assumed_byte_order
from tallow.serialization._pickling import Encoder, contents
from tallow.serialization._source import Source
from tallow.serialization._unpickling import Decoder, Reference

_SIGNATURE = b"PK\x03\x04"
_HEADER = struct.Struct(
    "<4s22xHH"
)  # before each member: the signature, and the lengths of the name and the extra field
_ZIP64_FIELD_BYTES = 20
_ALIGNMENT = 64  # of each member's data, so that it can be mapped
_MOST_DEFLATION = 1032  # no deflated stream unpacks to more times its size
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, OverflowError, NotImplementedError, struct.error)


def recognises(head: bytes) -> bool:
    return head.startswith(_SIGNATURE)


class _Counted:
    """A stream that can only be written and counts from zero, so that the archive is the same wherever it goes."""

    def __init__(self, file: Any) -> None:
        self.file, self.position = file, 0

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:
            count = self.file.write(rest)  # a raw stream may take only part; a home-made one may return nothing
            rest = rest[count if isinstance(self.file, io.RawIOBase) else len(rest) :]
        self.position += len(data)
        return len(data)

    def tell(self) -> int:
        return self.position

    def flush(self) -> None:
        if hasattr(self.file, "flush"):
            self.file.flush()


def _add(archive: zipfile.ZipFile, position: int, name: str, data: bytes | memoryview) -> None:
    member = zipfile.ZipInfo(f"archive/{name}")
    is_large = len(data) >= 1 << 30
    start = position + _HEADER.size + len(member.filename) + 4 + _ZIP64_FIELD_BYTES * is_large
    padding = -start % _ALIGNMENT
    member.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
    with archive.open(member, "w", force_zip64=is_large) as stream:
        stream.write(data)


def write(obj: object, file: Any, encoder: Encoder) -> None:
    """If writing a storage fails, the archive lacks it and its `version`, and so does not pass for a whole one."""
    pickled = encoder.encode(obj)
    output: Any = _Counted(file)
    with zipfile.ZipFile(output, "w") as archive:
        _add(archive, output.tell(), "data.pkl", pickled)
        _add(archive, output.tell(), "byteorder", sys.byteorder.encode())
        for key, storage in encoder.storages.items():
            _add(archive, output.tell(), f"data/{key}", contents(storage))
        _add(archive, output.tell(), "version", b"3\n")


class Archive:
    """The members of a checkpoint. Stored ones are read straight into their storages, without their checksums."""

    def __init__(self, source: Source) -> None:
        self.source = source
        try:
            self.zip = zipfile.ZipFile(source.file)
        except _ZIP_ERRORS as error:
            problem = f"it starts as a zip archive but has no sound central directory ({error})"
            raise source.damaged(f"{problem}; it is cut short, as by a broken download, or damaged") from None
        names = self.zip.namelist()
        pickles = [name for name in names if name.partition("/")[2] == "data.pkl"]
        if len(pickles) != 1:
            raise source.damaged(f"it is a zip archive, but not a checkpoint; it holds {names[:5]}. Unpack it first?")
        folder = pickles[0].removesuffix("data.pkl")
        self.members = {info.filename.removeprefix(folder): info for info in self.zip.infolist()}

    def _member(self, name: str) -> zipfile.ZipInfo:
        if name not in self.members:
            raise self.source.damaged(f"the archive lacks {name}")
        return self.members[name]

    def _data_offset(self, member: zipfile.ZipInfo) -> int:
        header = self.source.read_at(member.header_offset, _HEADER.size, member.filename)
        signature, name_bytes, extra_bytes = _HEADER.unpack(header)
        if signature != _SIGNATURE or member.compress_size != member.file_size:
            raise self.source.damaged(f"the header of {member.filename} is damaged")
        return int(member.header_offset + _HEADER.size + name_bytes + extra_bytes)

    def _inflate(self, member: zipfile.ZipInfo) -> Tensor:
        self.source.claim(member.compress_size, member.filename)
        if member.file_size > member.compress_size * _MOST_DEFLATION or member.header_offset < 0:
            raise self.source.damaged(f"the header of {member.filename} is damaged")
        tensor = _blank_bytes(member.file_size)
        try:
            with self.zip.open(member) as stream:
                self.source.fill(tensor, stream, member.filename)
        except _ZIP_ERRORS as error:
            raise self.source.damaged(f"{member.filename} cannot be unpacked ({error})") from None
        return tensor

    def _read(self, member: zipfile.ZipInfo, alignment: int = 1) -> Tensor:
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.source.damaged(f"{member.filename} is encrypted, or compressed by another method than deflate")
        if member.compress_type == zipfile.ZIP_DEFLATED:
            return self._inflate(member)
        return self.source.bytes_at(self._data_offset(member), member.file_size, alignment, member.filename)

    def record(self, name: str) -> bytes:
        return _memory(self._read(self._member(name))).tobytes()

    def pickle(self) -> bytes:
        if "constants.pkl" in self.members:
            raise self.source.damaged("it is a TorchScript archive, which is not read; save the model's state_dict")
        return self.record("data.pkl")

    @functools.cached_property
    def byte_order(self) -> str:
        stated = self.record("byteorder") if "byteorder" in self.members else assumed_byte_order().encode()
        if stated not in (b"little", b"big"):
            raise self.source.damaged(f"its byte order is {stated[:24]!r}")
        return stated.decode()

    def _in_native_order(self, data: Tensor, reference: Reference) -> Tensor:
        if self.byte_order == sys.byteorder:
            return data
        if reference.kind is UntypedStorage:
            raise self.source.damaged("it has another byte order, and a storage that does not state its dtype")
        width = reference.width // 2 if reference.kind._dtype.is_complex else reference.width
        return data.view(-1, width).flip(1)

    def storage(self, reference: Reference) -> UntypedStorage:
        member = self._member(f"data/{reference.key}")
        if member.file_size != reference.nbytes:
            raise self.source.damaged(f"{member.filename} has {member.file_size} bytes, not {reference.nbytes}")
        return UntypedStorage._of(self._in_native_order(self._read(member, reference.width), reference))


def read(source: Source, decoder: Decoder, relocate: Relocate) -> Any:
    archive = Archive(source)
    storages: dict[str, UntypedStorage] = {}

    def load_storage(fields: Any) -> Any:
        reference = Reference.parse(fields)
        if reference.key not in storages:
            storages[reference.key] = relocate(archive.storage(reference), reference.location)
        return reference.typed(storages[reference.key])

    try:
        return decoder.decode(Source(io.BytesIO(archive.pickle()), source.name), load_storage)
    finally:
        storages.clear()  # so that no cycle in the unpickler holds their memory
