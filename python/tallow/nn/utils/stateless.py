"""Calling a module with other tensors in the place of its own."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from tallow._C import Tensor
from tallow.nn.modules.module import Module

__all__ = ["functional_call"]

_ABSENT: Any = object()


def _with_ties(own: Mapping[str, Tensor], given: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """What is given for one name of a tensor goes for its other names too."""
    chosen: dict[int, str] = {}
    for name in filter(own.__contains__, given):
        if given[first := chosen.setdefault(id(own[name]), name)] is not given[name]:
            raise ValueError(f"functional_call got multiple values for keys {[first, name]}, which are tied")
    return {name: given[chosen[id(tensor)]] for name, tensor in own.items() if id(tensor) in chosen} | dict(given)


def _exchange(root: Module, path: str, tensor: Any) -> Any:
    """Puts a tensor, or none at all, at a dotted path, and returns what was there."""
    owner_path, _, name = path.rpartition(".")
    owner = root.get_submodule(owner_path)
    table = next((each for each in (owner._parameters, owner._buffers) if name in each), None)
    before = getattr(owner, name, _ABSENT) if table is None else table[name]
    if not all(each is None or each is _ABSENT or isinstance(each, Tensor) for each in (before, tensor)):
        raise TypeError(f"`{path}` can only be a tensor or None, not a {type(before).__name__} that becomes {tensor!r}")
    if table is not None:
        table[name] = tensor
    elif tensor is _ABSENT:
        delattr(owner, name)
    else:
        object.__setattr__(owner, name, tensor)
    return before


@contextlib.contextmanager
def _reparametrize_module(
    module: Module, parameters_and_buffers: dict[str, Tensor], tie_weights: bool = False, strict: bool = False
) -> Iterator[None]:
    """Swaps the tensors in for a block. One that the module replaces meanwhile is replaced in the dictionary."""
    own = dict([*module.named_parameters(remove_duplicate=False), *module.named_buffers(remove_duplicate=False)])
    given = _with_ties(own, parameters_and_buffers) if tie_weights else dict(parameters_and_buffers)
    if strict and given.keys() != own.keys():
        faults = {"Unexpected": given.keys() - own.keys(), "Missing": own.keys() - given.keys()}
        lines = [f"{kind} key(s): {', '.join(map(repr, sorted(keys)))}." for kind, keys in faults.items() if keys]
        raise RuntimeError("\n\t".join([f"Error(s) in reparametrizing for {type(module).__name__}:", *lines]))
    originals = []
    try:
        for path, tensor in given.items():
            originals.append((path, _exchange(module, path, tensor)))
        yield
    finally:
        for path, original in reversed(originals):  # a shared layer was swapped once for each of its paths
            used = _exchange(module, path, original)
            if path in parameters_and_buffers and used is not given[path]:
                parameters_and_buffers[path] = used


def functional_call(
    module: Module,
    parameters_and_buffers: dict[str, Tensor],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls a module with these tensors, by dotted path, in the place of its own. If `strict`, all must be given."""
    arguments = () if args is None else args if isinstance(args, tuple) else (args,)
    with _reparametrize_module(module, parameters_and_buffers, tie_weights, strict):
        return module(*arguments, **(kwargs or {}))


_functional_call = functional_call
