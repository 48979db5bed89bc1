"""The base class of every layer and model."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from tallow import _C, _core, _unbuilt
from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.nn.common_types import _Device
from tallow.nn.modules import _members
from tallow.nn.modules._conversion import converted
from tallow.nn.modules._hooks import (
    Hook,
    HookedCall,
    _global_backward_hooks,
    _global_backward_pre_hooks,
    _global_buffer_registration_hooks,
    _global_forward_hooks,
    _global_forward_pre_hooks,
    _global_module_registration_hooks,
    _global_parameter_registration_hooks,
    _WrappedHook,
    add_hook,
    global_call_hook_ids,
    register_module_backward_hook,
    register_module_buffer_registration_hook,
    register_module_forward_hook,
    register_module_forward_pre_hook,
    register_module_full_backward_hook,
    register_module_full_backward_pre_hook,
    register_module_module_registration_hook,
    register_module_parameter_registration_hook,
)
from tallow.nn.modules._state import _IncompatibleKeys, load_tensor, load_tree
from tallow.nn.parameter import Buffer, Parameter, is_lazy
from tallow.utils.hooks import RemovableHandle

__all__ = [
    "Module",
    "_global_backward_hooks",
    "_global_backward_pre_hooks",
    "_global_buffer_registration_hooks",
    "_global_forward_hooks",
    "_global_forward_pre_hooks",
    "_global_module_registration_hooks",
    "_global_parameter_registration_hooks",
    "register_module_backward_hook",
    "register_module_buffer_registration_hook",
    "register_module_forward_hook",
    "register_module_forward_pre_hook",
    "register_module_full_backward_hook",
    "register_module_full_backward_pre_hook",
    "register_module_module_registration_hook",
    "register_module_parameter_registration_hook",
]

_EXTRA_STATE_KEY_SUFFIX = "_extra_state"
_HOOK_TABLES = (
    "_backward_pre_hooks",
    "_backward_hooks",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_state_dict_hooks",
    "_state_dict_pre_hooks",
    "_load_state_dict_pre_hooks",
    "_load_state_dict_post_hooks",
)


def _blank_state() -> dict[str, Any]:
    state: dict[str, Any] = {"training": True, "_non_persistent_buffers_set": set(), "_is_full_backward_hook": None}
    return state | {name: {} for name in _members.TABLES} | {name: OrderedDict() for name in _HOOK_TABLES}


def _addindent(text: str, spaces: int) -> str:
    return text.replace("\n", "\n" + " " * spaces)


def _forward_unimplemented(self: Module, *input: Any, **kwargs: Any) -> Any:
    """What the module computes. Every subclass that is called defines it."""
    raise NotImplementedError(f'{type(self).__name__} has no "forward" method')


def _conversion(
    device: Any = None, dtype: Any = None, non_blocking: bool = False, *, tensor: Tensor | None = None
) -> tuple[Any, Any, bool]:
    """Reads the three forms of the arguments of `Module.to` as (device, dtype, non_blocking)."""
    if isinstance(device, (Tensor, _core.dtype)) and isinstance(dtype, bool):
        dtype, non_blocking = None, dtype
    if (like := device if isinstance(device, Tensor) else tensor) is not None:
        return like.device, like.dtype, non_blocking
    return (None, device, non_blocking) if isinstance(device, _core.dtype) else (device, dtype, non_blocking)


class Module:
    """A part of a model: it holds parameters, buffers and other modules, and calling it runs `forward`."""

    training: bool

    if TYPE_CHECKING:  # libraries evaluate a model's annotations among their own globals
        _parameters: dict[str, Any]
        _buffers: dict[str, Any]
        _modules: dict[str, Any]
        _non_persistent_buffers_set: set[str]
        _is_full_backward_hook: bool | None
        _repr_fields: ClassVar[tuple[str, ...]]
        forward: Callable[..., Any]

    dump_patches = False
    call_super_init = False
    T_destination = TypeVar("T_destination", bound=dict[str, Any])
    _version = 1
    _compiled_call_impl = None
    _repr_fields = ()  # attributes that the repr shows as name=value

    forward = _forward_unimplemented

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.__dict__.update(_blank_state())
        if self.call_super_init:
            super().__init__(*args, **kwargs)
        elif args or kwargs:
            raise TypeError(f"{type(self).__name__}.__init__() takes no arguments, but got {[*args, *kwargs]}")

    if TYPE_CHECKING:

        def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
        def __getattr__(self, name: str) -> Any: ...

    locals().update(_C._module_methods(global_call_hook_ids, lambda *call: HookedCall(*call).run()))
    _call_impl = _wrapped_call_impl = __call__

    def compile(self, *args: Any, **kwargs: Any) -> None:
        """Does nothing: every call is fused already."""

    # Members

    def __setattr__(self, name: str, value: Any) -> None:
        own = self.__dict__
        if isinstance(value, Parameter) or name in own.get("_parameters", ()):
            _members.make_room(self, "_parameters", name, value, Parameter)
            self.register_parameter(name, value)
        elif isinstance(value, Module) or name in own.get("_modules", ()):
            _members.make_room(self, "_modules", name, value, Module)
            _members.enter(self, "_modules", name, value)
        elif isinstance(value, Buffer) or name in own.get("_buffers", ()):
            _members.make_room(self, "_buffers", name, value, Tensor)
            transient = name in self._non_persistent_buffers_set
            self.register_buffer(name, value, vars(value)["persistent"] if isinstance(value, Buffer) else not transient)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if any(name in self.__dict__.get(registry, ()) for registry in _members.TABLES):
            _members.forget(self, name)
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        names = {*super().__dir__(), *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Adds a parameter, or with None keeps its name free for one."""
        _members.check_entry(self, "_parameters", name, param, Parameter)
        if param is None:
            self._parameters[name] = None
        elif param.is_leaf:
            _members.enter(self, "_parameters", name, param)
        else:
            raise ValueError(f"parameter '{name}' must be a leaf, not the result of an op")

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """Adds a tensor that moves with the module, and is in its state_dict if it is persistent."""
        _members.check_entry(self, "_buffers", name, tensor, Tensor)
        _members.enter(self, "_buffers", name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Adds a child."""
        _members.check_entry(self, "_modules", name, module, Module)
        _members.enter(self, "_modules", name, module)

    register_module = add_module

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path."""
        module = self
        for name in target.split(".") if target else ():
            module = getattr(module, name)
            if not isinstance(module, Module):
                raise AttributeError(f"`{name}` in `{target}` is not a module")
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        """Puts a module at a dotted path. If `strict`, one must be there already."""
        if not target or not isinstance(module, Module):
            raise ValueError(f"set_submodule needs a path and a module, got {target!r} and a {type(module).__name__}")
        path, _, name = target.rpartition(".")
        parent = self.get_submodule(path)
        if strict or hasattr(parent, name):
            parent.get_submodule(name)
        setattr(parent, name, module)

    def get_parameter(self, target: str) -> Parameter:
        """The parameter at a dotted path."""
        path, _, name = target.rpartition(".")
        parameter = getattr(self.get_submodule(path), name)
        if not isinstance(parameter, Parameter):
            raise AttributeError(f"`{target}` is not a parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        """The buffer at a dotted path."""
        path, _, name = target.rpartition(".")
        buffers: dict[str, Tensor] = self.get_submodule(path)._buffers
        if name not in buffers:
            raise AttributeError(f"`{target}` is not a buffer")
        return buffers[name]

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """Each direct child once, with its name."""
        seen = {id(None)}
        for name, child in self._modules.items():
            if id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def children(self) -> Iterator[Module]:
        """Each direct child once."""
        return (child for _, child in self.named_children())

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, parents first, with their dotted paths."""
        seen = set() if memo is None else memo
        stack = [(prefix, self)]
        while stack:
            path, module = stack.pop()
            if module in seen:
                continue
            if remove_duplicate:
                seen.add(module)
            yield path, module
            for name, child in reversed(module._modules.items()):
                if child is not None:
                    stack.append((f"{path}.{name}" if path else name, child))

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all below it, parents first."""
        named = self.named_modules() if remove_duplicate else self.named_modules(remove_duplicate=False)
        return (module for _, module in named)

    def _named_members(
        self,
        get_members_fn: Callable[[Module], Iterable[tuple[str, Any]]],
        prefix: str = "",
        recurse: bool = True,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        seen = {id(None)}
        modules = self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate) if recurse else [(prefix, self)]
        for path, module in modules:
            for name, member in get_members_fn(module):
                if id(member) not in seen:
                    if remove_duplicate:
                        seen.add(id(member))
                    yield f"{path}.{name}" if path else name, member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter, with its dotted path."""
        return self._named_members(lambda module: module._parameters.items(), prefix, recurse, remove_duplicate)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """Each parameter once."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer, with its dotted path."""
        return self._named_members(lambda module: module._buffers.items(), prefix, recurse, remove_duplicate)

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """Each buffer once."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Calls `fn` on every module, children first."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Training

    def train(self, mode: bool = True) -> Self:
        """Puts every module in training mode, or takes it out."""
        if not isinstance(mode, bool):
            raise ValueError(f"the training mode must be a bool, got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """Takes every module out of training mode."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freezes or thaws every parameter."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops every parameter's gradient, or fills it with zeros."""
        modules, seen = [self], {id(self), id(None)}
        for module in modules:  # runs every step, so it builds no paths
            for child in module._modules.values():
                if id(child) not in seen:
                    seen.add(id(child))
                    modules.append(child)
            for parameter in module._parameters.values():
                if parameter is None:
                    continue
                if set_to_none:
                    parameter.grad = None
                elif parameter.grad is not None:
                    parameter.grad.detach_().zero_()

    # Devices and dtypes

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for child in self.children() if recurse else ():
            child._apply(fn)
        with no_grad():
            for name, parameter in self._parameters.items():
                if parameter is not None:
                    self._parameters[name] = converted(parameter, fn)
        for name, buffer in self._buffers.items():
            if is_lazy(buffer):
                buffer.data = fn(buffer)
            elif buffer is not None:
                self._buffers[name] = fn(buffer)
        return self

    def to(self, *args: Any, memory_format: Any = None, **kwargs: Any) -> Self:
        """Moves the module to a device, casts its floating-point tensors, or both, in place."""
        device, dtype, non_blocking = _conversion(*args, **kwargs)
        if dtype is not None and not (isinstance(dtype, _core.dtype) and (dtype.is_floating_point or dtype.is_complex)):
            raise TypeError(f"Module.to takes a floating-point dtype, got {dtype}")

        def convert(tensor: Tensor) -> Tensor:
            if tensor.is_meta and device is not None and _core.device(device).type != "meta":
                raise NotImplementedError("a meta tensor has no data to move; use Module.to_empty")
            cast = dtype if tensor.is_floating_point() or tensor.is_complex() else None
            layout = {"memory_format": memory_format} if memory_format is not None and tensor.dim() in (4, 5) else {}
            return tensor.to(device=device, dtype=cast, non_blocking=non_blocking, **layout)

        return self._apply(convert)

    def to_empty(self, *, device: _Device, recurse: bool = True) -> Self:
        """Gives every tensor new, unset elements on a device."""
        return self._apply(lambda tensor: _core.empty_like(tensor, device=device), recurse=recurse)

    def cuda(self, device: _Device = None) -> Self:
        """Moves the module to a GPU."""
        return self._apply(lambda tensor: tensor.cuda(device))

    def cpu(self) -> Self:
        """Moves the module to the CPU."""
        return self._apply(lambda tensor: tensor.cpu())

    def xpu(self, device: _Device = None) -> Self:
        """Not built."""
        _unbuilt.refuse("other vendors' devices")

    ipu = mtia = xpu

    def share_memory(self) -> Self:
        """Moves every tensor to memory that other processes can map."""
        return self._apply(lambda tensor: tensor.share_memory_())

    def type(self, dst_type: Any) -> Self:
        """Casts every tensor, integer ones too."""
        return self._apply(lambda tensor: tensor.type(dst_type))

    def __cast(self, dtype: _core.dtype) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def float(self) -> Self:
        """Casts floating-point tensors to float32."""
        return self.__cast(_core.float32)

    def double(self) -> Self:
        """Casts floating-point tensors to float64."""
        return self.__cast(_core.float64)

    def half(self) -> Self:
        """Casts floating-point tensors to float16."""
        return self.__cast(_core.float16)

    def bfloat16(self) -> Self:
        """Casts floating-point tensors to bfloat16."""
        return self.__cast(_core.bfloat16)

    # Hooks

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args[, kwargs])` before each forward; a result takes the arguments' place."""
        keywords = self._forward_pre_hooks_with_kwargs if with_kwargs else None
        return add_hook(self._forward_pre_hooks, hook, keywords, prepend=prepend)

    def register_forward_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args[, kwargs], output)` after each forward; a result takes the output's place."""
        keywords = self._forward_hooks_with_kwargs if with_kwargs else None
        always = self._forward_hooks_always_called if always_call else None
        return add_hook(self._forward_hooks, hook, keywords, always, prepend=prepend)

    def register_full_backward_pre_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Calls `hook(module, grad_output)` before each backward; a result takes the gradients' place."""
        return add_hook(self._backward_pre_hooks, hook, prepend=prepend)

    def register_full_backward_hook(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        """Calls `hook(module, grad_input, grad_output)` after each backward; a result takes grad_input's place."""
        return self.__add_backward_hook(hook, full=True, prepend=prepend)

    def register_backward_hook(self, hook: Hook) -> RemovableHandle:
        """The old kind of backward hook, which sees only the last op of the forward."""
        return self.__add_backward_hook(hook, full=False, prepend=False)

    def __add_backward_hook(self, hook: Hook, full: bool, prepend: bool) -> RemovableHandle:
        if self._is_full_backward_hook not in (None, full):
            raise RuntimeError("a module cannot have both full backward hooks and those of the old kind")
        self._is_full_backward_hook = full
        return add_hook(self._backward_hooks, hook, prepend=prepend)

    def register_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls `hook(module, prefix, keep_vars)` before the module's state is gathered."""
        return add_hook(self._state_dict_pre_hooks, hook)

    def register_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Calls `hook(module, state_dict, prefix, local_metadata)` after the module's state is gathered."""
        return add_hook(self._state_dict_hooks, hook)

    _register_state_dict_hook = register_state_dict_post_hook

    def _register_load_state_dict_pre_hook(self, hook: Hook, with_module: bool = False) -> RemovableHandle:
        return add_hook(self._load_state_dict_pre_hooks, _WrappedHook(hook, self if with_module else None))

    def register_load_state_dict_pre_hook(self, hook: Hook) -> RemovableHandle:
        """Calls `hook` with the module and the arguments of `_load_from_state_dict`, before it loads."""
        return self._register_load_state_dict_pre_hook(hook, with_module=True)

    def register_load_state_dict_post_hook(self, hook: Hook) -> RemovableHandle:
        """Calls `hook(module, incompatible_keys)` once the module and its children have loaded."""
        return add_hook(self._load_state_dict_post_hooks, hook)

    # Saving and loading

    def get_extra_state(self) -> Any:
        """Override this to put an object of any kind in the state_dict."""
        raise RuntimeError(f"{type(self).__name__} does not define get_extra_state")

    def set_extra_state(self, state: Any) -> None:
        """Override this to take back what `get_extra_state` gave."""
        raise RuntimeError(f"{type(self).__name__} does not define set_extra_state")

    def __saved_tensors(self) -> dict[str, Tensor]:
        members = [*self._parameters.items(), *self._buffers.items()]
        return {name: t for name, t in members if t is not None and name not in self._non_persistent_buffers_set}

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        for name, tensor in self.__saved_tensors().items():
            destination[prefix + name] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()
        if type(self).get_extra_state is not Module.get_extra_state:
            destination[prefix + _EXTRA_STATE_KEY_SUFFIX] = self.get_extra_state()

    def state_dict(self, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> dict[str, Any]:
        """The parameters and persistent buffers by dotted path. The tensors share the module's elements."""
        if destination is None:
            destination = OrderedDict()
            destination._metadata = OrderedDict()
        local_metadata = {"version": self._version}
        if hasattr(destination, "_metadata"):
            destination._metadata[prefix[:-1]] = local_metadata
        for hook in self._state_dict_pre_hooks.values():
            hook(self, prefix, keep_vars)
        state: dict[str, Any] = destination
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._modules.items():
            if child is not None:
                child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        for hook in self._state_dict_hooks.values():
            if (answer := hook(self, state, prefix, local_metadata)) is not None:
                state = answer
        return state

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        """Loads this module's own tensors, not its children's, and adds any faults to the three lists."""
        for hook in self._load_state_dict_pre_hooks.values():
            hook(state_dict, prefix, local_metadata, strict, missing_keys, unexpected_keys, error_msgs)
        assign = local_metadata.get("assign_to_params_buffers", False)
        tensors = self.__saved_tensors()
        for name, tensor in tensors.items():
            key = prefix + name
            if key in state_dict and (error := load_tensor(self, name, tensor, key, state_dict[key], assign)):
                error_msgs.append(error)
        expected = list(tensors)
        if type(self).set_extra_state is not Module.set_extra_state:
            expected.append(_EXTRA_STATE_KEY_SUFFIX)
            if prefix + _EXTRA_STATE_KEY_SUFFIX in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA_STATE_KEY_SUFFIX])
        if strict:
            missing_keys.extend(prefix + name for name in expected if prefix + name not in state_dict)
            for key in state_dict:
                name, dot, _ = key.removeprefix(prefix).partition(".")
                if key.startswith(prefix) and name not in (self._modules if dot else expected):
                    unexpected_keys.append(key)

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Copies saved tensors in, or with `assign` takes them as they are. If `strict`, the keys must match."""
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"load_state_dict takes a dictionary of tensors, got a {type(state_dict).__name__}")
        return load_tree(self, state_dict, strict, assign)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__.copy()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An old pickle lacks the newer tables. Layers cover their own newer attributes with class defaults."""
        self.__dict__.update(_blank_state() | state)
        for table in _HOOK_TABLES:  # a hook added later must not take the id of one that was loaded
            RemovableHandle.next_id = max([RemovableHandle.next_id, *(key + 1 for key in self.__dict__[table])])

    def _replicate_for_data_parallel(self) -> Self:
        """A twin with the same attributes, no parameters, and tables of its own for buffers and children."""
        twin = self.__new__(type(self))
        tables = {"_parameters": {}, "_buffers": dict(self._buffers), "_modules": dict(self._modules)}
        twin.__dict__.update(self.__dict__, **tables, _is_replica=True)
        return twin

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """The settings that the module's repr shows."""
        return ", ".join(f"{name}={getattr(self, name)}" for name in self._repr_fields)

    def _child_reprs(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        settings, children = self.extra_repr(), self._child_reprs()
        if not children and "\n" not in settings:
            return f"{self._get_name()}({settings})"
        body = "\n".join([settings, *children] if settings else children)
        return f"{self._get_name()}(\n  {_addindent(body, 2)}\n)"
