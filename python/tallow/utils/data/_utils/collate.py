"""Turning a list of samples into a batch, through any nesting of tuples, lists and mappings."""

from __future__ import annotations

import copy
import re
import sys
from collections.abc import Callable, Iterable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor

_Rules = dict[Any, Callable[..., Any]]

np_str_obj_array_pattern = re.compile("[SaUO]")  # finds the NumPy type codes that no tensor can hold
default_collate_err_msg_format = "default_collate: cannot batch {}; samples hold tensors, arrays, numbers and strings"


def _like(container: Any, values: Iterable[Any]) -> Any:
    """Returns a container of the same kind and keys that holds other values. A plain tuple becomes a list."""
    contents: Any = dict(zip(container, values)) if isinstance(container, Mapping) else list(values)
    if type(container) in (dict, list, tuple):
        return contents
    if isinstance(container, tuple):
        return type(container)(*contents) if hasattr(container, "_fields") else contents
    try:
        if not isinstance(container, MutableMapping | MutableSequence):
            return type(container)(contents)
        result: Any = copy.copy(container)  # keeps the attributes of a subclass
        for key, value in contents.items() if isinstance(contents, dict) else enumerate(contents):
            result[key] = value
    except TypeError:
        return contents
    return result


def _map_leaves(function: Callable[[Any], Any], data: Any) -> Any:
    if isinstance(data, Tensor | str | bytes) or not isinstance(data, Mapping | Sequence):
        return function(data)
    items = data.values() if isinstance(data, Mapping) else data
    return _like(data, [_map_leaves(function, item) for item in items])


def _is_numpy_data(value: Any) -> bool:
    numpy = sys.modules.get("numpy")  # a program that has arrays has imported it
    return numpy is not None and isinstance(value, numpy.ndarray | numpy.number | numpy.bool_)


def _holds_numbers(array: Any) -> bool:
    return array.dtype.kind not in "SUO"


def default_convert(data: Any) -> Any:
    """Turns the NumPy arrays and numbers in a sample into tensors."""
    return _map_leaves(lambda x: _core.as_tensor(x) if _is_numpy_data(x) and _holds_numbers(x) else x, data)


def collate_tensor_fn(batch: Any, *, collate_fn_map: _Rules | None = None) -> Tensor:
    """Stacks tensors along a new first dimension."""
    return _core.stack(list(batch))


def _collate_numpy(batch: Any, collate_fn_map: _Rules) -> Any:
    import numpy as np

    if not _holds_numbers(batch[0]):
        raise TypeError(default_collate_err_msg_format.format(f"arrays of {batch[0].dtype}"))
    if not isinstance(batch[0], np.ndarray):
        return _core.from_numpy(np.array(batch))
    return collate([_core.as_tensor(array) for array in batch], collate_fn_map=collate_fn_map)


default_collate_fn_map: _Rules = {
    Tensor: collate_tensor_fn,
    float: lambda batch, **_: _core.tensor(batch, dtype=_core.float64),
    int: lambda batch, **_: _core.tensor(batch),
    (str, bytes): lambda batch, **_: batch,
}


def collate(batch: Any, *, collate_fn_map: _Rules | None = None) -> Any:
    """Batches samples by the rule for their type, and containers field by field."""
    first, rules = batch[0], collate_fn_map or {}
    rule = rules.get(type(first)) or next((rule for kind, rule in rules.items() if isinstance(first, kind)), None)
    if rule is not None:
        return rule(batch, collate_fn_map=collate_fn_map)
    if isinstance(first, Mapping):
        fields: Iterable[Any] = ([sample[key] for sample in batch] for key in first)
    elif isinstance(first, Sequence) and not isinstance(first, str | bytes):
        if len(lengths := set(map(len, batch))) > 1:
            raise RuntimeError(f"each element in list of batch should be of equal size, got sizes {sorted(lengths)}")
        fields = zip(*batch)
    elif _is_numpy_data(first):
        return _collate_numpy(batch, rules)
    else:
        raise TypeError(default_collate_err_msg_format.format(type(first)))
    return _like(first, [collate(field, collate_fn_map=collate_fn_map) for field in fields])


def default_collate(batch: Any) -> Any:
    """Turns a list of samples into one of the same structure whose tensors have a batch dimension."""
    return collate(batch, collate_fn_map=default_collate_fn_map)
