"""Lists of examples, and the tables that they are read from."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from tallow.text import _reading
from tallow.text._reading import Path, fault
from tallow.text.data.example import Example
from tallow.text.data.utils import RandomShuffler
from tallow.utils import data


def _shares(split_ratio: Any) -> list[float]:
    """Returns the shares of training, test and validation."""
    shares = [split_ratio, 1 - split_ratio] if isinstance(split_ratio, float) else split_ratio
    if not isinstance(shares, list | tuple) or len(shares) not in (2, 3) or min(shares) < 0 or not sum(shares):
        raise ValueError(f"split_ratio must be a fraction, or a list of two or three sizes, not {split_ratio!r}")
    return [share / sum(shares) for share in [*shares, 0][:3]]


class Dataset(data.Dataset[Any]):
    """Examples with their fields. A field's name, as an attribute, iterates over its column."""

    sort_key: Any = None

    def __init__(self, examples: Any, fields: Any, filter_pred: Callable[[Any], bool] | None = None) -> None:
        self.examples = examples if filter_pred is None else list(filter(filter_pred, examples))
        self.fields: dict[Any, Any] = {}
        for name, field in dict(fields).items():
            self.fields.update(zip(name, field) if isinstance(name, tuple) else [(name, field)])

    @classmethod
    def download(cls, root: Path, check: Path | None = None) -> str:
        """Returns the folder under `root` that a subclass's `name` and `dirname` give. Nothing is fetched."""
        if not hasattr(cls, "name"):
            raise ValueError(f"{cls.__name__}.splits needs path, the folder of the files")
        folder = os.path.join(root, cls.name, getattr(cls, "dirname", ""))
        if not os.path.isdir(check or folder):
            raise FileNotFoundError(f"Tallow does not download {cls.__name__}; unpack it as {check or folder}")
        return folder

    @classmethod
    def splits(
        cls,
        path: Path | None = None,
        root: Path = ".data",
        train: str | None = None,
        validation: str | None = None,
        test: str | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Reads those of the three files in the folder `path` that are named."""
        folder = cls.download(root) if path is None else path
        return tuple(
            cls(os.path.join(folder, name), **kwargs) for name in (train, validation, test) if name is not None
        )

    def split(
        self, split_ratio: Any = 0.7, stratified: bool = False, strata_field: str = "label", random_state: Any = None
    ) -> tuple[Dataset, ...]:
        """Divides at random into (train, validation, test); as in torchtext, the ratios put test before validation."""
        (train_share, test_share, validation_share), shuffle = _shares(split_ratio), RandomShuffler(random_state)
        if stratified and strata_field not in self.fields:
            raise ValueError(f"strata_field must be one of {list(self.fields)}, not {strata_field!r}")
        strata: dict[Any, list[Any]] = {}
        for example in self.examples:
            strata.setdefault(getattr(example, strata_field) if stratified else None, []).append(example)
        train, validation, test = parts = [Dataset([], self.fields) for _ in range(3)]
        for stratum in map(shuffle, strata.values()):
            first = round(train_share * len(stratum))
            second = first + round(test_share * len(stratum)) if validation_share else len(stratum)
            train.examples += stratum[:first]
            test.examples += stratum[first:second]
            validation.examples += stratum[second:]
        for part in parts:
            part.sort_key = self.sort_key
        return tuple(part for part in parts if part.examples)

    def filter_examples(self, field_names: Iterable[str]) -> None:
        """Removes from the named fields the tokens that their vocabularies lack."""
        for name in field_names:
            for example in self.examples:
                setattr(example, name, [token for token in getattr(example, name) if token in self.fields[name].vocab])

    def __getitem__(self, index: Any) -> Any:
        return self.examples[index]

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.examples)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("fields", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute or field {name!r}")
        return (getattr(example, name) for example in self.examples)


def _plain(name: Any) -> str:
    return str(name).strip().casefold()


def _places(path: Path, line: int, header: list[str], keys: Iterable[str]) -> dict[str, int]:
    """Finds each key's column: by its exact name, or else whatever the case and the spaces around it."""
    places = {}
    for key in keys:
        found = [place for place, name in enumerate(header) if name == key]
        found = found or [place for place, name in enumerate(header) if _plain(name) == _plain(key)]
        if len(found) != 1:
            raise fault(path, line, f"the header has {len(found) or 'no'} columns called {key!r}: {header}")
        places[key] = found[0]
    return places


def _table(path: Path, rows: list[tuple[int, list[str]]], fields: Any, skip_header: bool) -> tuple[Any, Any]:
    """Returns the rows below the header, if there is one, and the function that makes an example of each."""
    (line, first), places = rows[0], None
    if isinstance(fields, Mapping):
        places = _places(path, line, first, fields)
    else:
        used = {place: name for place, (name, field) in enumerate(fields) if field is not None}
        if max(used, default=0) >= len(first):
            cure = "csv_reader_params={'delimiter': ...} gives another delimiter"
            raise fault(path, line, f"this row has {len(first)} cells, but there are {max(used) + 1} fields; {cure}")
        named = all(_plain(first[place]) == _plain(name) for place, name in used.items())
        if not named and len(used) > 1 and set(map(_plain, used.values())) <= set(map(_plain, first)):
            doubt = fault(path, line, f"the header {first} has the fields in another order; give fields as a dict")
            if not skip_header:
                raise doubt
            warnings.warn(str(doubt), stacklevel=3)  # a program may swap two languages on purpose
        if not skip_header and not (named and len(used) > 1):  # one column's name might as well be its text
            return rows, partial(Example.fromCSV, fields=fields)
    body = [(line, row) for line, row in rows[1:] if row != first or len(row) == 1]  # joined files repeat the header
    return body, partial(Example.fromCSV, fields=fields, field_to_index=places)


class TabularDataset(Dataset):
    """The rows of a CSV, TSV or JSON Lines file.

    `fields` lists (name, field) for each column in order, or maps the columns' names to such pairs.
    """

    def __init__(
        self,
        path: Path,
        format: str,
        fields: Any,
        skip_header: bool = False,
        csv_reader_params: dict[str, Any] | None = None,
        *,
        encoding: str = "utf-8",
        filter_pred: Callable[[Any], bool] | None = None,
    ) -> None:
        format, by_name = format.lower(), isinstance(fields, Mapping)
        if format not in ("csv", "tsv", "json"):
            raise ValueError(f"format must be csv, tsv or json, not {format!r}")
        if format == "json":
            if not by_name:
                raise ValueError("for JSON, fields is a dict from each key to (name, field)")
            rows, make = (
                list(_reading.json_records(path, encoding))[skip_header:],
                partial(Example.fromdict, fields=fields),
            )
        else:
            if by_name and skip_header:
                raise ValueError("a dict of fields finds its columns in the header, so skip_header must be False")
            rows = _reading.table(
                path, encoding, "," if format == "csv" else "\t", len(fields), csv_reader_params or {}
            )
        if not rows:
            raise ValueError(f"{os.fspath(path)} is empty")
        if format != "json":
            rows, make = _table(path, rows, fields, skip_header)
        if by_name:
            fields = [use for uses in fields.values() if uses for use in (uses if isinstance(uses, list) else [uses])]
        super().__init__([], fields)
        for line, row in rows:
            try:
                example = make(row)
                if filter_pred is None or filter_pred(example):
                    self.examples.append(self._checked(example, path, line))
            except (ValueError, TypeError, AttributeError) as error:
                raise fault(path, line, str(error)) from error

    def _checked(self, example: Example, path: Path, line: int) -> Example:
        """Finds now, while the line is known, the values that would fail in a batch or become a class of their own."""
        for name, field in self.fields.items():
            if not hasattr(field, "sequential") or field.postprocessing is not None:
                continue
            value = getattr(example, name)
            if value is None and (field.sequential or not field.use_vocab):
                raise ValueError(f"{name} is null; filter_pred can leave out such rows")
            if isinstance(value, str) and not field.sequential:
                if not field.use_vocab:
                    field._number(value)
                elif not value.strip():
                    warnings.warn(str(fault(path, line, f"{name} is empty, which counts as a class")), stacklevel=3)
                setattr(example, name, value.strip())
        return example
