"""Hooks on modules: those that apply to every module, and the slow path of a call that has any."""

from __future__ import annotations

import weakref
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from tallow import _C, _core
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd import Function
from tallow.utils.hooks import RemovableHandle

if TYPE_CHECKING:
    from tallow.nn.modules.module import Module

Hook: TypeAlias = Callable[..., Any]
Gradients: TypeAlias = tuple[Tensor | None, ...]

_global_forward_pre_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_forward_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_forward_hooks_with_kwargs: OrderedDict[int, bool] = OrderedDict()
_global_forward_hooks_always_called: OrderedDict[int, bool] = OrderedDict()
_global_backward_pre_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_backward_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_node_hook_ids: OrderedDict[int, bool] = OrderedDict()  # which backward hooks are of the old kind
_global_parameter_registration_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_buffer_registration_hooks: OrderedDict[int, Hook] = OrderedDict()
_global_module_registration_hooks: OrderedDict[int, Hook] = OrderedDict()

# The ids of all global hooks that concern a call, so that a call tests one dictionary for the four kinds.
global_call_hook_ids: OrderedDict[int, bool] = OrderedDict()


def add_hook(
    table: OrderedDict[int, Hook], hook: Hook, *marks: OrderedDict[int, bool] | None, prepend: bool = False
) -> RemovableHandle:
    """Enters a hook in a table, and its id in each of `marks` that is not None."""
    given = [mark for mark in marks if mark is not None]
    handle = RemovableHandle(table, extra_dict=given)
    table[handle.id] = hook
    table.move_to_end(handle.id, last=not prepend)
    for mark in given:
        mark[handle.id] = True
    return handle


def register_module_forward_pre_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, args)` before the forward of every module."""
    return add_hook(_global_forward_pre_hooks, hook, global_call_hook_ids)


def register_module_forward_hook(
    hook: Hook, *, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """Calls `hook(module, args, output)` after the forward of every module."""
    keywords = _global_forward_hooks_with_kwargs if with_kwargs else None
    always = _global_forward_hooks_always_called if always_call else None
    return add_hook(_global_forward_hooks, hook, global_call_hook_ids, keywords, always)


def register_module_full_backward_pre_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, grad_output)` before the backward of every module."""
    return add_hook(_global_backward_pre_hooks, hook, global_call_hook_ids)


def register_module_full_backward_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, grad_input, grad_output)` after the backward of every module."""
    return add_hook(_global_backward_hooks, hook, global_call_hook_ids)


def register_module_backward_hook(hook: Hook) -> RemovableHandle:
    """The old kind of backward hook, which sees only the last op of a forward, for every module."""
    return add_hook(_global_backward_hooks, hook, global_call_hook_ids, _global_node_hook_ids)


def register_module_parameter_registration_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, name, parameter)` whenever one is registered; a result takes its place."""
    return add_hook(_global_parameter_registration_hooks, hook)


def register_module_buffer_registration_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, name, buffer)` whenever one is registered; a result takes its place."""
    return add_hook(_global_buffer_registration_hooks, hook)


def register_module_module_registration_hook(hook: Hook) -> RemovableHandle:
    """Calls `hook(module, name, submodule)` whenever one is registered; a result takes its place."""
    return add_hook(_global_module_registration_hooks, hook)


class _WrappedHook:
    """A hook that gets its module as a first argument, without keeping the module alive."""

    def __init__(self, hook: Hook, module: Module | None = None) -> None:
        self.__setstate__({"hook": hook, "module": module})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.hook(*args, **kwargs) if self.module is None else self.hook(self.module(), *args, **kwargs)

    def __getstate__(self) -> dict[str, Any]:
        return {"hook": self.hook, "with_module": self.module is not None, "module": self.module and self.module()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.hook: Hook = state["hook"]
        self.module = None if state.get("module") is None else weakref.ref(state["module"])


_WrappedHook.__module__ = "tallow.nn.modules.module"  # where pickles look for it


class BackwardHookFunction(Function):
    """The identity, which passes its gradients through a callback on their way back."""

    @staticmethod
    def forward(ctx: Any, callback: Hook, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.callback = callback
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> Gradients:
        return None, *ctx.callback(grads)


def _tracked(values: Sequence[Any]) -> list[int]:
    return [at for at, value in enumerate(values) if isinstance(value, Tensor) and _C._takes_grad(value)]


def _replaced(values: Sequence[Any], places: list[int], items: Sequence[Any]) -> tuple[Any, ...]:
    by_place = dict(zip(places, items, strict=True))
    return tuple(by_place.get(at, value) for at, value in enumerate(values))


def _watch(values: Sequence[Any], callback: Callable[[Gradients], Gradients]) -> tuple[Any, ...]:
    """Returns the values, with `callback` set to get, and give back, one gradient or None for each of them."""
    places, blanks = _tracked(values), [None] * len(values)
    if not places:
        return tuple(values)

    def on_gradients(grads: Gradients) -> Gradients:
        answer = callback(_replaced(blanks, places, grads))
        return tuple(answer[at] for at in places)

    return _replaced(values, places, BackwardHookFunction.apply(on_gradients, *(values[at] for at in places)))


def _accept(answer: Gradients | None, given: Gradients) -> Gradients:
    if answer is not None and len(answer) != len(given):
        raise RuntimeError(f"a backward hook was given {len(given)} gradients, but returned {len(answer)}")
    return given if answer is None else answer


class _BackwardWatch:
    """Runs the full backward hooks of one call, from an identity at either end of it."""

    def __init__(self, module: Module, pre_hooks: list[Hook], hooks: list[Hook]) -> None:
        self.module, self.pre_hooks, self.hooks = module, pre_hooks, hooks
        self.grad_output: Gradients | None = None
        self.no_grad_input: Gradients | None = None  # set when no gradient will reach the inputs

    def watch_inputs(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        if not _tracked(args):
            self.no_grad_input = (None,) * len(args)
        return _watch(args, self.after)

    def watch_output(self, output: Any) -> Any:
        if isinstance(output, Tensor):
            return _watch([output], self.before)[0]
        if not isinstance(output, tuple):
            warn(f"backward hooks need a tensor or a tuple as the output, not {type(output)}")
            return output
        return getattr(output, "_make", type(output))(_watch(output, self.before))

    def before(self, grads: Gradients) -> Gradients:
        for hook in self.pre_hooks:
            grads = _accept(hook(self.module, grads), grads)
        self.grad_output = grads
        if self.no_grad_input is not None:
            self.after(self.no_grad_input)
        return grads

    def after(self, grads: Gradients) -> Gradients:
        grad_output, self.grad_output = self.grad_output, None
        if grad_output is not None:  # a gradient of a gradient can reach the inputs without passing the output
            for hook in self.hooks:
                grads = _accept(hook(self.module, grads, grad_output), grads)
        return grads


def _hook_last_node(module: Module, output: Any, hooks: list[Hook]) -> None:
    """Puts backward hooks of the old kind on the graph node that made the output's first tensor."""
    while not isinstance(output, Tensor):
        output = next(v for v in output.values() if isinstance(v, Tensor)) if isinstance(output, dict) else output[0]
    if output.grad_fn is not None:
        for hook in hooks:
            output.grad_fn.register_hook(_WrappedHook(hook, module))


def _backward_hooks(module: Module) -> tuple[list[Hook], list[Hook]]:
    """The backward hooks that apply to a module: the full ones, and those of the old kind."""
    full: list[Hook] = []
    old: list[Hook] = []
    for key, hook in _global_backward_hooks.items():
        (old if key in _global_node_hook_ids else full).append(hook)
    (full if module._is_full_backward_hook else old).extend(module._backward_hooks.values())
    return full, old


class HookedCall:
    """One call of a module that has hooks."""

    def __init__(self, module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.args, self.kwargs = module, args, kwargs
        self.output: Any = None
        self.called: set[int] = set()

    def run(self) -> Any:
        module = self.module
        pre_hooks = [*_global_backward_pre_hooks.values(), *module._backward_pre_hooks.values()]
        full, old = _backward_hooks(module)
        watch = _BackwardWatch(module, pre_hooks, full) if (pre_hooks or full) and _core.is_grad_enabled() else None
        try:
            for key, hook in [*_global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()]:
                self.before_forward(key, hook)
            if watch:
                self.args = watch.watch_inputs(self.args)
            self.output = module.forward(*self.args, **self.kwargs)
            for key, hook in self.forward_hooks():
                self.after_forward(key, hook)
        except Exception:
            self.after_failure()
            raise
        output = watch.watch_output(self.output) if watch else self.output
        if old:
            _hook_last_node(module, output, old)
        return output

    def forward_hooks(self) -> list[tuple[int, Hook]]:
        return [*_global_forward_hooks.items(), *self.module._forward_hooks.items()]

    def before_forward(self, key: int, hook: Hook) -> None:
        if key not in self.module._forward_pre_hooks_with_kwargs:
            if (answer := hook(self.module, self.args)) is not None:
                self.args = answer if isinstance(answer, tuple) else (answer,)
        elif (answer := hook(self.module, self.args, self.kwargs)) is not None:
            if not (isinstance(answer, tuple) and len(answer) == 2):
                raise RuntimeError(f"a forward pre-hook with kwargs must return None or (args, kwargs), not {answer}")
            self.args, self.kwargs = answer

    def after_forward(self, key: int, hook: Hook) -> None:
        self.called.add(key)
        if key in self.module._forward_hooks_with_kwargs or key in _global_forward_hooks_with_kwargs:
            answer = hook(self.module, self.args, self.kwargs, self.output)
        else:
            answer = hook(self.module, self.args, self.output)
        if answer is not None:
            self.output = answer

    def after_failure(self) -> None:
        """Runs the hooks that asked always to be called. Their own errors must not hide the first one."""
        due = {*_global_forward_hooks_always_called, *self.module._forward_hooks_always_called} - self.called
        for key, hook in self.forward_hooks():
            if key in due:
                try:
                    self.after_forward(key, hook)
                except Exception as error:
                    warn(f"a forward hook raised {error!r} after the forward had failed")
