"""The one place where text files are read, however editors and spreadsheets have saved them."""

from __future__ import annotations

import codecs
import contextlib
import csv
import gzip
import io
import itertools
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import IO, Any

Path = str | os.PathLike[str]

_MARKS = {  # the longer first, since one starts as another does
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\3\4": "it is a zip archive or a workbook; unpack it, or export it as CSV",
    b"version https://git-lfs": "it is a Git LFS pointer; `git lfs pull` fetches the file",
}
_UNDECODED = re.compile("[\0\udc80-\udcff]")
_LONGEST_CELL = 2**31 - 1


def fault(path: Path, line: int, cause: str) -> ValueError:
    """Returns the error for one line of a file."""
    return ValueError(f"{os.fspath(path)}, line {line}: {cause}")


def decoded(file: IO[bytes], path: Path, encoding: str = "utf-8", strict: bool = True) -> Iterator[str]:
    """Yields the lines of a file, gzipped or not, with Unix's endings. A byte-order mark decides the encoding."""
    stream: Any = file
    try:
        if stream.peek(2).startswith(b"\x1f\x8b"):
            stream = gzip.GzipFile(fileobj=file)
        head = stream.peek(32)
        if cause := next((cause for start, cause in _NOT_TEXT.items() if head.startswith(start)), None):
            raise fault(path, 1, cause)
        encoding = next((name for mark, name in _MARKS.items() if head.startswith(mark)), encoding)
        with io.TextIOWrapper(stream, encoding, "surrogateescape") as text:
            for number, line in enumerate(text, 1):
                if strict and (stray := _UNDECODED.search(line)):
                    cause = f"the byte {ord(stray[0]) & 0xFF:#04x} is not {encoding} text"
                    raise fault(path, number, f"{cause}; save the file as UTF-8, or give its encoding")
                if line != "\x1a":  # DOS's end of file
                    yield line.removeprefix("\ufeff")  # in any line, since files get joined
    except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError) as error:
        raise ValueError(f"{os.fspath(path)} is damaged: {error}") from None


def lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Yields the lines of the file at a path."""
    with open(os.path.expanduser(path), "rb") as file:
        yield from decoded(file, path, encoding)


def json_records(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    """Yields (line, value) for JSON values that follow one another, or for the items of one array."""
    text, decoder, gap = "".join(lines(path, encoding)), json.JSONDecoder(), re.compile(r"[\s,]*")
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    if text[start : start + 1] + text[end - 1 : end] == "[]":
        start, end = start + 1, end - 1
    line, counted = 1, 0
    while (start := gap.match(text, start).end()) < end:  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, start = decoder.raw_decode(text, start)
        except (json.JSONDecodeError, RecursionError) as error:
            raise fault(path, line, f"this is not JSON: {getattr(error, 'msg', error)}") from None
        yield line, value


@contextlib.contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _delimiter(text: list[str], usual: str) -> str:
    """Spreadsheets in many countries write semicolons, and people call a file of tabs .csv."""
    for delimiter in (usual, ";", "\t", ","):
        with contextlib.suppress(csv.Error):
            sample = [
                row for row in itertools.islice(csv.reader(text, delimiter=delimiter), 100) if "".join(row).strip()
            ]
            if sample and len(sample[0]) > 1 and len({len(row) for row in sample}) == 1:
                return delimiter
    return usual


def _rows(text: list[str], path: Path, options: dict[str, Any]) -> Iterable[tuple[int, list[str]]]:
    reader, start = csv.reader(text, **options), 0
    try:
        for row in reader:
            if any("\n" in cell for cell in row):  # a stray quote would swallow the rows that follow
                list(csv.reader(text[start : reader.line_num], **dict[str, Any](options, strict=True)))
            if any(cell.strip() for cell in row):
                yield start + 1, row
            start = reader.line_num
    except csv.Error as error:
        cure = "if quotes are plain characters here, give csv_reader_params={'quoting': csv.QUOTE_NONE}"
        raise fault(path, start + 1, f"a quote is not closed where its cell ends ({error}); {cure}") from None


def table(path: Path, encoding: str, usual: str, columns: int, options: dict[str, Any]) -> list[tuple[int, list[str]]]:
    """Returns (line, cells) for the rows that are not empty. All are as wide as the first."""
    text = list(lines(path, encoding))
    with _long_cells():
        if text and (declared := re.fullmatch(r"sep=(.)\s*", text[0])):  # Excel's way of saying so
            text[0], options = "\n", {"delimiter": declared[1]} | options
        if "delimiter" not in options and "dialect" not in options:
            options = {"delimiter": _delimiter(text, usual) if columns > 1 else usual} | options
        rows = list(_rows(text, path, options))
    if rows:
        first, width = rows[0][0], len(rows[0][1])
        while width > columns and not any("".join(row[width - 1 : width]).strip() for _, row in rows):
            width -= 1  # delimiters at the ends of lines
        for line, row in rows:
            if len(row) < width or "".join(row[width:]).strip():
                cure = "a cell that holds the delimiter needs quotes, and nothing may stand above or below the table"
                raise fault(path, line, f"this row has {len(row)} cells, but line {first} has {width}; {cure}")
            del row[width:]
    return rows
