"""The base of every optimizer: parameter groups, state, checkpoints and hooks."""

from __future__ import annotations

import copy
import functools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd.grad_mode import enable_grad
from tallow.cuda.streams import is_current_stream_capturing
from tallow.utils.hooks import RemovableHandle

__all__ = ["Optimizer", "register_optimizer_step_post_hook", "register_optimizer_step_pre_hook"]

ParamsT: TypeAlias = Iterable[Tensor] | Iterable[dict[str, Any]] | Iterable[tuple[str, Tensor]]
StateDict: TypeAlias = dict[str, Any]
_Group: TypeAlias = dict[str, Any]
_Hook: TypeAlias = Callable[..., Any]
_HookTable: TypeAlias = "defaultdict[str, OrderedDict[int, _Hook]]"


class _Required:
    def __repr__(self) -> str:
        return "<required parameter>"


required = _Required()
"""The default of an option that every parameter group must give."""

_global_hooks: _HookTable = defaultdict(OrderedDict)


def _add_hook(hooks: OrderedDict[int, _Hook], hook: _Hook, prepend: bool = False) -> RemovableHandle:
    handle = RemovableHandle(hooks)
    hooks[handle.id] = hook
    hooks.move_to_end(handle.id, last=not prepend)
    return handle


def register_optimizer_step_pre_hook(hook: _Hook) -> RemovableHandle:
    """Calls hook(optimizer, args, kwargs) before the step of every optimizer."""
    return _add_hook(_global_hooks["before step"], hook)


def register_optimizer_step_post_hook(hook: _Hook) -> RemovableHandle:
    """Calls hook(optimizer, args, kwargs) after the step of every optimizer."""
    return _add_hook(_global_hooks["after step"], hook)


def _with_hooks(step: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(step)
    def hooked(self: Optimizer, *args: Any, **kwargs: Any) -> Any:
        self.__dict__["_opt_called"] = True
        # A step that is reached through super() leaves the hooks to the subclass's own.
        if not (_global_hooks or "_hook_table" in self.__dict__) or type(self).step is not hooked:
            return step(self, *args, **kwargs)
        args = (self, *args)
        for hook in [*_global_hooks["before step"].values(), *self._hook_table["before step"].values()]:
            changed = hook(self, args, kwargs)
            if changed is not None:
                if not isinstance(changed, tuple) or len(changed) != 2:
                    raise RuntimeError(f"a step's pre-hook must return None or (args, kwargs), not {changed!r}")
                args, kwargs = changed
        result = step(*args, **kwargs)
        for hook in [*self._hook_table["after step"].values(), *_global_hooks["after step"].values()]:
            hook(self, args, kwargs)
        return result

    hooked.__dict__["runs_hooks"] = True
    return hooked


def _placed_like(param: Tensor, value: Any, key: object = None) -> Any:
    """A piece of loaded state, with its tensors given the device and floating dtype of their parameter."""
    if isinstance(value, Tensor):
        if key == "step":
            return value
        return value.to(device=param.device, dtype=param.dtype if param.is_floating_point() else value.dtype)
    if isinstance(value, dict):
        return {name: _placed_like(param, item, name) for name, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_placed_like(param, item) for item in value)
    return value


def _split_names(group: _Group) -> None:
    """Turns a group's "params" into a list of tensors, and moves their names, if any, to "param_names"."""
    given = group["params"]
    if isinstance(given, set):
        raise TypeError("an optimizer's parameters must have a fixed order: pass a list, not a set")
    items = [given] if isinstance(given, Tensor) else list(given)
    names = [item[0] for item in items if isinstance(item, tuple)]
    group["params"] = [item[1] if isinstance(item, tuple) else item for item in items]
    if names and len(names) != len(items):
        raise ValueError("either all of an optimizer's parameters have names, or none does")
    if names:
        group["param_names"] = names


class Optimizer:
    """Holds groups of parameters with their options, and the state that a subclass's step keeps for each."""

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer takes an iterable of tensors or of dicts, not one tensor")
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[_Group] = []
        items: list[Any] = list(params)
        if not items:
            raise ValueError("optimizer got an empty parameter list")
        for group in items if isinstance(items[0], dict) else [{"params": items}]:
            self.add_param_group(group)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "step" in cls.__dict__ or not hasattr(cls.step, "runs_hooks"):
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def __getstate__(self) -> dict[str, Any]:
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __repr__(self) -> str:
        blocks = [
            f"\nParameter Group {i}\n"
            + "".join(f"    {key}: {group[key]}\n" for key in sorted(group.keys() - {"params"}))
            for i, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} ({''.join(blocks)})"

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters once, and returns the loss that `closure` computes, if one is given."""
        raise NotImplementedError(f"{type(self).__name__} does not define step()")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients of all the parameters, or fills them with zeros."""
        for group in self.param_groups:
            for param in group["params"]:
                if set_to_none:
                    param.grad = None
                elif (grad := param.grad) is not None:
                    (grad.requires_grad_(False) if grad.grad_fn is None else grad.detach_()).zero_()

    def add_param_group(self, param_group: _Group) -> None:
        """Adds parameters with options of their own; those that are left out take the optimizer's defaults."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group must be a dict, not {type(param_group).__name__}")
        _split_names(param_group)
        self._check_new(param_group)
        for name, default in self.defaults.items():
            if param_group.setdefault(name, default) is required:
                raise ValueError(f"a parameter group gives no value for {name}, which has no default")
        self.param_groups.append(param_group)

    def _check_new(self, group: _Group) -> None:
        for param in group["params"]:
            if not isinstance(param, Tensor):
                raise TypeError(f"an optimizer can only optimize tensors, not {type(param).__name__}")
            if not (param.is_leaf or param.retains_grad or self.defaults.get("differentiable")):
                raise ValueError("can't optimize a non-leaf Tensor: it was computed from others, and gets no .grad")
        if self.param_groups and ("param_names" in group) != ("param_names" in self.param_groups[0]):
            raise ValueError("either all of an optimizer's parameters have names, or none does")
        members = set(map(id, group["params"]))
        if len(members) != len(group["params"]):
            warn("a parameter group holds duplicate parameters, which are stepped twice")
        if any(id(param) in members for other in self.param_groups for param in other["params"]):
            raise ValueError("some parameters appear in more than one parameter group")

    def state_dict(self) -> StateDict:
        """The state and the groups, with each parameter replaced by its position."""
        for hook in list(self.__hooks("before save")):
            hook(self)
        positions: dict[int, int] = {}
        for position, param in enumerate(param for group in self.param_groups for param in group["params"]):
            positions.setdefault(id(param), position)
        result = {
            "state": {positions[id(key)] if isinstance(key, Tensor) else key: kept for key, kept in self.state.items()},
            "param_groups": [
                {key: value for key, value in group.items() if key != "params"}
                | {"params": [positions[id(param)] for param in group["params"]]}
                for group in self.param_groups
            ],
        }
        return self.__filtered("after save", result)

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Takes on the state and the options that state_dict() gave, matching parameters by position."""
        saved = self.__filtered("before load", dict(state_dict))
        groups = copy.deepcopy(saved["param_groups"])
        theirs, ours = ([len(group["params"]) for group in side] for side in (groups, self.param_groups))
        if theirs != ours:
            raise ValueError(f"the loaded state has parameter groups of sizes {theirs}, but this optimizer has {ours}")
        params: dict[Any, Any] = {}
        for group, current in zip(groups, self.param_groups, strict=True):
            params.update(zip(group["params"], current["params"], strict=True))
            group["params"] = current["params"]
            if "param_names" in current:
                group.setdefault("param_names", current["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, kept in saved["state"].items():
            state[params.get(key, key)] = _placed_like(params[key], kept) if key in params else kept
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in list(self.__hooks("after load")):
            hook(self)

    # Made at first use, since wrappers around other optimizers often skip __init__.
    @functools.cached_property
    def _hook_table(self) -> _HookTable:
        return defaultdict(OrderedDict)

    def __hooks(self, moment: str) -> Iterable[_Hook]:
        return self._hook_table[moment].values() if "_hook_table" in self.__dict__ else ()

    def __filtered(self, moment: str, state: StateDict) -> StateDict:
        for hook in list(self.__hooks(moment)):
            changed = hook(self, state)
            state = state if changed is None else changed
        return state

    def register_step_pre_hook(self, hook: _Hook) -> RemovableHandle:
        """Calls hook(optimizer, args, kwargs) before each step; it may return new (args, kwargs)."""
        return _add_hook(self._hook_table["before step"], hook)

    def register_step_post_hook(self, hook: _Hook) -> RemovableHandle:
        """Calls hook(optimizer, args, kwargs) after each step."""
        return _add_hook(self._hook_table["after step"], hook)

    def register_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(optimizer) at the start of state_dict()."""
        return _add_hook(self._hook_table["before save"], hook, prepend)

    def register_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(optimizer, state_dict) at the end of state_dict(); it may return a replacement."""
        return _add_hook(self._hook_table["after save"], hook, prepend)

    def register_load_state_dict_pre_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(optimizer, state_dict) at the start of load_state_dict(); it may return a replacement."""
        return _add_hook(self._hook_table["before load"], hook, prepend)

    def register_load_state_dict_post_hook(self, hook: _Hook, prepend: bool = False) -> RemovableHandle:
        """Calls hook(optimizer) at the end of load_state_dict()."""
        return _add_hook(self._hook_table["after load"], hook, prepend)

    def _refuse_capture(self) -> None:
        if is_current_stream_capturing():
            raise RuntimeError(
                f"{type(self).__name__} counts its steps on the host, so a CUDA graph cannot capture it; "
                "Adam and AdamW take capturable=True"
            )

    def _cuda_graph_capture_health_check(self) -> None:
        """Subclasses written for PyTorch call this before a step."""
        if not all(group.get("capturable") for group in self.param_groups):
            self._refuse_capture()

    _accelerator_graph_capture_health_check = _cuda_graph_capture_health_check
    profile_hook_step = staticmethod(_with_hooks)

    @staticmethod
    def _group_tensors_by_device_and_dtype(tensorlistlist: list[list[Any]], with_indices: bool = False) -> Any:
        """Splits parallel lists by the device and dtype of the first one's tensors. An empty list stays empty."""
        places = defaultdict(list)
        for at, tensor in enumerate(tensorlistlist[0]):
            places[tensor.device, tensor.dtype].append(at)
        return {
            kind: ([[tensors[at] for at in chosen if tensors] for tensors in tensorlistlist], chosen * with_indices)
            for kind, chosen in places.items()
        }


def _evaluate(closure: Callable[[], Any] | None) -> Any:
    if closure is None:
        return None
    with enable_grad():
        return closure()
