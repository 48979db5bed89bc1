"""Some examples as tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Self


class Batch:
    """Holds each field's processed column as an attribute, and unpacks as (inputs, targets)."""

    def __init__(self, data: Sequence[Any] | None = None, dataset: Any = None, device: Any = None) -> None:
        if data is not None:
            fields = {name: field for name, field in dataset.fields.items() if field is not None}
            columns = {
                name: field.process([getattr(row, name) for row in data], device=device)
                for name, field in fields.items()
            }
            self._fill(dataset, len(data), columns)

    def _fill(self, dataset: Any, batch_size: int, columns: dict[str, Any]) -> None:
        self.batch_size, self.dataset, self.fields = batch_size, dataset, list(columns)
        self.target_fields = [name for name in columns if getattr(dataset.fields.get(name), "is_target", False)]
        self.input_fields = [name for name in columns if name not in self.target_fields]
        vars(self).update(columns)

    @classmethod
    def fromvars(cls, dataset: Any, batch_size: int, train: Any = None, **kwargs: Any) -> Self:
        """Makes a batch of columns that are tensors already."""
        batch = cls()
        batch._fill(dataset, batch_size, kwargs)
        return batch

    def __len__(self) -> int:
        return self.batch_size

    def __iter__(self) -> Iterator[Any]:
        for names in (self.input_fields, self.target_fields):
            columns = tuple(getattr(self, name) for name in names)
            yield columns[0] if len(columns) == 1 else columns or None

    def __repr__(self) -> str:
        def brief(column: Any) -> str:
            if isinstance(column, tuple):
                return f"({', '.join(map(brief, column))})"
            return f"{column.dtype} of shape {tuple(column.shape)}" if hasattr(column, "shape") else str(column)

        columns = "".join(f"\n\t.{name}: {brief(getattr(self, name))}" for name in getattr(self, "fields", ()))
        return f"[Batch of size {getattr(self, 'batch_size', 0)}]{columns}"
