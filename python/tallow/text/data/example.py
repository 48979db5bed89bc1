"""One row of a data set."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, Self


def _at(record: Any, key: str) -> Any:
    """Looks up a key, or else a path such as "a.b", which passes through lists."""
    if isinstance(record, list):
        return [_at(item, key) for item in record]
    if isinstance(record, Mapping):
        head, _, rest = key.partition(".")
        if key in record:
            return record[key]
        if rest and head in record:
            return _at(record[head], rest)
    raise ValueError(f"the key {key!r} is not in {list(record) if isinstance(record, Mapping) else repr(record)[:60]}")


class Example:
    """Holds each field's preprocessed value as an attribute."""

    def _store(self, name: Any, field: Any, value: Any) -> None:
        for one_name, one_field in zip(name, field) if isinstance(name, tuple) else [(name, field)]:
            setattr(self, one_name, one_field.preprocess(value))

    @classmethod
    def fromlist(cls, data: Sequence[Any], fields: Sequence[tuple[Any, Any]]) -> Self:
        """Pairs values with (name, field); a field of None skips its value."""
        example = cls()
        for (name, field), value in zip(fields, data):
            if field is not None:
                example._store(name, field, value.rstrip("\n") if isinstance(value, str) else value)
        return example

    @classmethod
    def fromdict(cls, data: Mapping[str, Any], fields: Mapping[str, Any]) -> Self:
        """Takes the value of each key in `fields`, which maps it to (name, field) or to a list of those."""
        example = cls()
        for key, uses in fields.items():
            for name, field in uses if isinstance(uses, list) else [uses] if uses else []:
                example._store(name, field, _at(data, key))
        return example

    @classmethod
    def fromJSON(cls, data: str, fields: Mapping[str, Any]) -> Self:
        """Does as `fromdict` with the text of a JSON object."""
        return cls.fromdict(json.loads(data), fields)

    @classmethod
    def fromCSV(cls, data: Sequence[str], fields: Any, field_to_index: Mapping[str, int] | None = None) -> Self:
        """Takes cells by their order, or by the columns' names if their places are given."""
        if field_to_index is None:
            return cls.fromlist(data, fields)
        return cls.fromdict({key: data[place] for key, place in field_to_index.items()}, fields)
