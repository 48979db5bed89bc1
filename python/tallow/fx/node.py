"""One step of a graph, which knows the steps that it uses and those that use it."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tallow import compiler
from tallow._alias import names

if TYPE_CHECKING:
    from tallow.fx.graph import Graph

__all__ = ["Argument", "Node", "Target", "has_side_effect", "map_aggregate", "map_arg"]

Argument: TypeAlias = Any
Target: TypeAlias = Callable[..., Any] | str
_F = TypeVar("_F", bound=Callable[..., Any])

_KINDS = ("placeholder", "get_attr", "call_function", "call_method", "call_module", "output", "root")
_RANDOM = re.compile(r"rand(n|int|perm)?(_like)?|normal|bernoulli|multinomial|poisson|binomial|gumbel_softmax")
_side_effectful_functions: set[Any] = {compiler._assert, compiler._assert_async, operator.setitem, setattr}


def has_side_effect(fn: _F) -> _F:
    """Marks a function whose calls are kept even if nothing uses their results."""
    _side_effectful_functions.add(fn)
    return fn


def map_aggregate(a: Any, fn: Callable[[Any], Any]) -> Any:
    """Applies a function to all that lies inside tuples, lists, dicts and slices."""
    if not isinstance(a, (tuple, list, dict, slice)):
        return fn(a)
    if isinstance(a, tuple):
        items = [map_aggregate(item, fn) for item in a]
        return type(a)(*items) if hasattr(a, "_make") else tuple(items)
    if isinstance(a, list):
        return [map_aggregate(item, fn) for item in a]
    if isinstance(a, dict):
        return {key: map_aggregate(item, fn) for key, item in a.items()}
    return slice(*map_aggregate((a.start, a.stop, a.step), fn))


def map_arg(a: Any, fn: Callable[[Node], Any]) -> Any:
    """Applies a function to the nodes among some arguments."""
    return map_aggregate(a, lambda item: fn(item) if isinstance(item, Node) else item)


def _leaves(a: Any) -> list[Any]:
    found: list[Any] = []
    map_aggregate(a, found.append)
    return found


def _name_of(target: Any) -> str:
    return target if isinstance(target, str) else getattr(target, "__name__", type(target).__name__)


def _get_qualified_name(func: Any) -> str:
    name, module = _name_of(func), getattr(func, "__module__", None) or "builtins"
    return f"{names.home(func, module, name) or module.replace('_operator', 'operator')}.{name}"


def _is_in_place(name: str) -> bool:
    """Whether a function or a method of this name writes to its first argument."""
    if name.endswith("__"):
        return name in ("__setitem__", "__iand__", "__ior__", "__ixor__", "__ilshift__", "__irshift__")
    return name.endswith("_") and name not in ("and_", "or_", "not_", "is_")


class _Text(str):
    """Prints without quotes."""

    __repr__ = str.__str__


class Node:
    """An input, an attribute, a call or the output. `op` says which, and `target` what is read or called."""

    def __init__(
        self,
        graph: Graph,
        name: str,
        op: str,
        target: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        return_type: Any = None,
    ) -> None:
        if op not in _KINDS:
            raise ValueError(f"a node's op is one of {_KINDS[:-1]}, not {op!r}")
        if not (callable(target) if op == "call_function" else isinstance(target, str)):
            raise ValueError(f"a {op} node cannot have the target {target!r}")
        self.graph, self.name, self.op, self.target, self.type = graph, name, op, target, return_type
        self.meta: dict[str, Any] = {}
        self.users: dict[Node, None] = {}
        self._input_nodes: dict[Node, None] = {}
        self._prev = self._next = self
        self._erased = False
        self._take(args, kwargs)

    def _take(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for used in self._input_nodes:
            del used.users[self]
        self._input_nodes = {}

        def use(node: Node) -> Node:
            self._input_nodes[node] = node.users[self] = None
            return node

        self._args, self._kwargs = map_arg((tuple(args), kwargs), use)

    @property
    def args(self) -> tuple[Any, ...]:
        """The positional arguments. Assign a new tuple to change them."""
        return self._args  # type: ignore[no-any-return]

    @args.setter
    def args(self, args: tuple[Any, ...]) -> None:
        self._take(args, self._kwargs)

    @property
    def kwargs(self) -> dict[str, Any]:
        """The keyword arguments. Assign a new dict to change them."""
        return _Frozen(self._kwargs)

    @kwargs.setter
    def kwargs(self, kwargs: dict[str, Any]) -> None:
        self._take(self._args, kwargs)

    @property
    def all_input_nodes(self) -> list[Node]:
        """The nodes among the arguments, each once."""
        return list(self._input_nodes)

    @property
    def next(self) -> Node:
        """The node after this one."""
        return self._next

    @property
    def prev(self) -> Node:
        """The node before this one."""
        return self._prev

    @property
    def stack_trace(self) -> str | None:
        """Where the program made this call, if the tracer's `record_stack_traces` was set."""
        return self.meta.get("stack_trace")

    @stack_trace.setter
    def stack_trace(self, trace: str | None) -> None:
        self.meta["stack_trace"] = trace

    def _unlink(self) -> None:
        self._prev._next, self._next._prev = self._next, self._prev

    def prepend(self, x: Node) -> None:
        """Moves another node to just before this one."""
        if x.graph is not self.graph:
            raise ValueError(f"{x} belongs to another graph than {self}")
        if x is not self:
            x._unlink()
            x._prev, x._next = self._prev, self
            self._prev._next = x
            self._prev = x

    def append(self, x: Node) -> None:
        """Moves another node to just after this one."""
        self._next.prepend(x)

    def update_arg(self, idx: int, arg: Any) -> None:
        """Replaces one positional argument."""
        args = list(self.args)
        args[idx] = arg
        self.args = tuple(args)

    def insert_arg(self, idx: int, arg: Any) -> None:
        """Adds a positional argument before the one at this place."""
        self.args = (*self.args[:idx], arg, *self.args[idx:])

    def update_kwarg(self, key: str, arg: Any) -> None:
        """Sets one keyword argument."""
        self.kwargs = {**self.kwargs, key: arg}

    def replace_input_with(self, old_input: Node, new_input: Node) -> None:
        """Has this node use another wherever it used one."""
        self._take(*map_arg((self._args, self._kwargs), lambda node: new_input if node is old_input else node))

    def replace_all_uses_with(
        self, replace_with: Node, delete_user_cb: Callable[[Node], bool] | None = None, *, propagate_meta: bool = False
    ) -> list[Node]:
        """Has this node's users, or those that the callback picks, use another. Returns them."""
        if propagate_meta:
            replace_with.meta.update(self.meta)
        changed = [user for user in self.users if delete_user_cb is None or delete_user_cb(user)]
        for user in changed:
            user.replace_input_with(self, replace_with)
        return changed

    def is_impure(self, impure_random: bool = True) -> bool:
        """Whether the node matters even with no users: an input, the output, a check, a write or a random draw."""
        if self.op == "call_module":
            module = self.graph.owning_module and self.graph.owning_module.get_submodule(self.target)
            return bool(getattr(module, "_is_impure", False) or getattr(module, "inplace", False))
        if not self.op.startswith("call"):
            return self.op != "get_attr"
        name = _name_of(self.target)
        writes = _is_in_place(name) or self._kwargs.get("inplace") or self._kwargs.get("out") is not None
        return bool(writes or self.target in _side_effectful_functions or (impure_random and _RANDOM.fullmatch(name)))

    def format_node(self) -> str:
        """The node's line in its graph's printed form."""
        if self.op == "output":
            return f"return {self.args[0]}"
        target = self.target if isinstance(self.target, str) else _get_qualified_name(self.target)
        kind = f"{_get_qualified_name(self.type)} " if isinstance(self.type, type) else ""
        head = f"%{self.name} : {kind}[num_users={len(self.users)}] = {self.op}[target={target}]"
        if not self.op.startswith("call"):
            return f"{head}(default={self.args[0]})" if self.args else head
        args, kwargs = map_aggregate(
            (self._args, self._kwargs), lambda item: _Text(f"%{item}" if isinstance(item, Node) else item)
        )
        return f"{head}(args = {args}, kwargs = {{{', '.join(f'{key}: {item}' for key, item in kwargs.items())}}})"

    def __repr__(self) -> str:
        return self.name


class _Frozen(dict[str, Any]):
    """A change made here would pass the node by."""

    def _refuse(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError("a node's kwargs cannot be changed in place: assign a new dict, or call update_kwarg()")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
