"""Loading a state_dict into a tree of modules."""

from __future__ import annotations

from collections import OrderedDict
from typing import TYPE_CHECKING, Any, NamedTuple

from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.nn.modules._conversion import swap_into, switches
from tallow.nn.parameter import Parameter, is_lazy

if TYPE_CHECKING:
    from collections.abc import Mapping

    from tallow.nn.modules.module import Module


class _IncompatibleKeys(NamedTuple):
    """The keys that a state_dict lacked, and those that it had too many."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


_IncompatibleKeys.__module__ = "tallow.nn.modules.module"
IncompatibleKeys = _IncompatibleKeys  # its name in older files


def load_tensor(module: Module, name: str, current: Tensor, key: str, saved: Any, assign: bool) -> str | None:
    """Copies or assigns one saved value into a module. Returns what went wrong, if anything did."""
    if not isinstance(saved, Tensor):
        return f'"{key}" should be a tensor, but the checkpoint has a {type(saved).__name__}.'
    if not is_lazy(current):
        if current.dim() == 0 and saved.shape == (1,):  # how scalars were saved before there were any
            saved = saved[0]
        if saved.shape != current.shape:
            return f"size mismatch for {key}: the checkpoint has {saved.shape}, the model has {current.shape}."
    try:
        if switches["swap"] and not is_lazy(current):
            with no_grad():
                loaded = current.module_load(saved, assign=assign)
            if loaded is current or loaded is saved:
                raise RuntimeError("module_load must return a new tensor; detach() the one that it returns")
            swap_into(current, loaded)
        elif not assign:
            with no_grad():
                current.copy_(saved)
        elif not isinstance(current, Parameter):
            setattr(module, name, saved)
        elif isinstance(saved, Parameter):
            setattr(module, name, saved.requires_grad_(current.requires_grad))
        else:
            setattr(module, name, Parameter(saved, current.requires_grad))
    except RuntimeError as error:
        return f'"{key}" could not be loaded: {error}'
    return None


def _load_under(
    module: Module, entries: Any, prefix: str, metadata: Any, assign: bool, keys: _IncompatibleKeys, errors: list[str]
) -> None:
    local = dict(metadata.get(prefix[:-1], {}), assign_to_params_buffers=assign)
    module._load_from_state_dict(entries, prefix, local, True, *keys, errors)
    for name, child in module._modules.items():
        if child is not None:
            path = f"{prefix}{name}."
            own = {key: value for key, value in entries.items() if key.startswith(path)}
            _load_under(child, own, path, metadata, assign, keys, errors)
    for hook in module._load_state_dict_post_hooks.values():
        if hook(module, keys) is not None:
            raise AssertionError("a load_state_dict post-hook must change the keys in place, and return None")


def load_tree(root: Module, state_dict: Mapping[str, Any], strict: bool, assign: bool) -> _IncompatibleKeys:
    """Gives each module the entries under its prefix. All faults are gathered, then raised as one."""
    metadata = getattr(state_dict, "_metadata", None) or {}
    keys = _IncompatibleKeys([], [])
    errors: list[str] = []

    entries: Any = OrderedDict(state_dict)  # hooks may edit it
    entries._metadata = metadata
    _load_under(root, entries, "", metadata, assign, keys, errors)
    if strict:
        for kind, names in (("Unexpected", keys.unexpected_keys), ("Missing", keys.missing_keys)):
            if names:
                errors.insert(0, f"{kind} key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + ". ")
    if errors:
        raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {type(root).__name__}:", *errors]))
    return keys
