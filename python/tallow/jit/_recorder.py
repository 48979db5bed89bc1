"""Records the ops of one real run as a graph. It is the ground of `jit.trace`, `export.export` and `onnx.export`.

A tensor *varies* if its elements depend on the inputs, and *resizes* if its shape may differ for other inputs. The
sizes of one that resizes are symbolic. Wherever Python takes a plain value from either, the graph gets a check.
"""

from __future__ import annotations

import builtins
import contextlib
import inspect
import operator
import re
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tallow import _C, _caller, _types, compiler
from tallow._C import Tensor
from tallow._core import entrance
from tallow._core.symbolic import Symbolic, SymFloat, SymInt, tensor_of
from tallow.fx import Graph, Node
from tallow.fx.node import _leaves, map_aggregate
from tallow.jit._calls import Call, TracerWarning, call_under, expect, on_meta, tensors_in, to_meta, unpack
from tallow.nn import Module
from tallow.utils import _pytree

_SIZES = ("numel", "nelement", "stride", "storage_offset")
_READS = (
    "__bool__", "__int__", "__float__", "__index__", "__complex__", "__contains__", "item", "tolist", "equal",
    "allclose", "is_nonzero",
)  # fmt: skip
_ESCAPES = ("numpy", "__array__", "data_ptr", "__dlpack__", "backward")
_OPENED = ("new", "nbytes", "__iter__", "__deepcopy__")  # written in Python, and not to be recorded whole
_PLAIN = (type(None), bool, int, float, complex, str, _types.dtype, _types.device)
_TRACEABLE = "only tensors, plain values, and containers of them that utils._pytree knows can be"

_len = len
_turn = threading.RLock()  # `len` is replaced for all threads


class Input(NamedTuple):
    """A tensor among the arguments."""

    name: str
    tensor: Tensor
    node: Node


def _length(sized: Any, /) -> Any:
    """`len`, whose own version can give only a plain integer."""
    is_traced = isinstance(sized, Tensor) and type(sized).__len__ is Tensor.__len__ and compiler._is_active("record")
    return sized.size(0) if is_traced and sized.ndim else _len(sized)


def _mirror(module: Module, made: dict[int, Module]) -> Module:
    """A copy of a tree of modules, which shares their tensors."""
    if id(module) not in made:
        copy = made[id(module)] = object.__new__(type(module))
        vars(copy).update(
            {key: item.copy() if type(item) in (dict, set) else item for key, item in vars(module).items()}
        )
        vars(copy)["_modules"] = {
            name: None if child is None else _mirror(child, made) for name, child in module._modules.items()
        }
    return made[id(module)]


def _place() -> tuple[str, bool]:
    """The program's line, and whether it is Tallow's own code, called from there, that is running."""
    frame: Any = sys._getframe(1)
    inside = tuple(_caller._PACKAGE + part for part in ("jit", "onnx/_translator", "_core/symbolic", "_core/entrance"))
    while frame.f_code.co_filename.startswith(inside) or frame.f_globals.get("__name__", "").startswith("numpy."):
        frame = frame.f_back
    inner = frame
    while frame.f_back and frame.f_code.co_filename.startswith(_caller._PACKAGE):
        frame = frame.f_back
    place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
    return (place, False) if inner is frame else (f"{inner.f_code.co_qualname}(), under {place},", True)


def _identity(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype


class Recorder(entrance.TorchFunctionMode):
    """Builds `graph`, whose attributes are those of `root`. If `is_strict`, a failed check raises rather than warns."""

    takes_functions = True  # the `apply` of an autograd Function is one op, so that its own gradient is kept

    def __init__(self, model: object, is_strict: bool, root: Module | None = None) -> None:
        self.is_strict, self.is_open, self.is_matching = is_strict, False, False
        self.graph = Graph()
        self.root = root if root is not None else _mirror(model, {}) if isinstance(model, Module) else Module()
        self.paths = {id(t): path for path, t in (*self.root.named_parameters(), *self.root.named_buffers())}
        self.inputs: list[Input] = []
        self.escapes: list[str] = []  # where data left for a place that cannot be traced
        self._known: dict[int, tuple[Tensor, Node]] = {}
        self._computed: dict[int, list[Tensor]] = {}  # by storage, the tensors whose memory depends on the inputs
        self._numbers: dict[Any, Any] = {}
        self._checked: set[Node] = set()
        self._at_start = self._settings()

    # Tensors

    def original(self, tensor: Tensor) -> Tensor:
        """The tensor itself, or the known one that it stands for if it was made out of the entrance's sight."""
        if id(tensor) in self._known:
            return tensor
        sharers = self._computed.get(tensor._storage_id(), [])
        twin = next((other for other in reversed(sharers) if _identity(other) == _identity(tensor)), None)
        if twin is None and sharers:
            raise RuntimeError(f"{_place()[0]} uses a view of a traced tensor that was made where tracing cannot see")
        return tensor if twin is None else twin

    def node_of(self, tensor: Tensor) -> Node:
        tensor = self.original(tensor)
        if id(tensor) not in self._known:
            if id(tensor) not in self.paths:
                name = self.paths[id(tensor)] = f"_tensor_constant{_len(self.root._buffers)}"
                self.root._buffers[name] = tensor
                self.root._non_persistent_buffers_set.add(name)
            self._known[id(tensor)] = tensor, self.graph.get_attr(self.paths[id(tensor)])
        return self._known[id(tensor)][1]

    def varies(self, item: Any) -> bool:
        if isinstance(item, Symbolic):
            return item.recorder is self
        known = self._known.get(id(item))
        return item._storage_id() in self._computed or bool(known and known[1].meta.get("varies"))

    def resizes(self, item: Any) -> bool:
        return self.varies(item) and (isinstance(item, Symbolic) or bool(self.node_of(item).meta.get("resizes")))

    def argument(self, item: Any) -> Any:
        if isinstance(item, Symbolic):
            return item.node if item.recorder is self else item.value
        return self.node_of(item) if isinstance(item, Tensor) else item

    def _note(self, result: Any, node: Node, meta: dict[str, bool], borrowed: set[int]) -> None:
        if isinstance(result, Tensor):
            node.meta.update(meta)
            self._known[id(result)] = result, node
            if meta["varies"] and (result._storage_id() not in borrowed or result._storage_id() in self._computed):
                self._computed.setdefault(result._storage_id(), []).append(result)
        elif isinstance(result, tuple | list):
            if meta["resizes"] and re.search("split|chunk|unbind", node.name):
                self.rely_on(self.graph.call_function(_len, (node,)), _len(result), is_own=True)
            for i, item in enumerate(result):
                self._note(item, self.graph.call_function(operator.getitem, (node, i)), meta, borrowed)

    # Numbers

    def number(self, function: Callable[..., Any], operands: tuple[Any, ...], value: Any) -> Any:
        """The result of a function of traced values. A truth value is plain, as Python is about to branch on it."""
        with entrance.DisableTorchFunction():
            args = tuple(map(self.argument, operands))
            key = function, args, tuple(map(type, args))
            if key not in self._numbers:
                self._numbers[key] = self.new_number(
                    function, operands, self.graph.call_function(function, args), value
                )
        return self._numbers[key]

    def new_number(self, function: Callable[..., Any], operands: tuple[Any, ...], node: Node, value: Any) -> Any:
        node.meta["is_number"] = True
        if type(value) in (int, float):
            return (SymInt if type(value) is int else SymFloat)(value, node, self)
        if _len(node.args) != 2 or node.args[0] is not node.args[1]:
            self.rely_on(node, value)
        return value

    def rely_on(self, node: Node, value: Any, is_own: bool = False) -> None:
        """Notes that the graph is right only where a node has this value."""
        if self.is_open and not self.is_matching and node not in self._checked:
            self._checked.add(node)
            place, is_inside = _place()
            is_own = is_own or is_inside
            self.graph.call_function(expect, (node, value, place, self.is_strict or is_own)).meta["is_own"] = is_own

    def _size(self, tensor: Tensor, dim: int) -> Any:
        size, dim = tensor.size(dim), dim % tensor.ndim
        is_free = dim in self.node_of(tensor).meta.get("free_dims", [dim])
        return self.number(Tensor.size, (tensor, dim), size) if is_free else size

    def _answer(self, call: Call, result: Any) -> Any:
        """For a call that gives no tensors."""
        tensors = tensors_in(call.operands)
        if call.name in ("shape", "size", "__len__") and self.resizes(tensors[0]):
            if isinstance(result, tuple):
                return _types.Size(self._size(tensors[0], dim) for dim in range(_len(result)))
            return self._size(tensors[0], operator.index(call.kwargs.get("dim", [0, *call.args[1:]][-1])))
        if call.name in _SIZES and self.resizes(tensors[0]):
            function = getattr(Tensor, call.name.replace("nelement", "numel"))
            if isinstance(result, tuple):
                return tuple(self.number(function, (tensors[0], dim), item) for dim, item in enumerate(result))
            dims = [call.kwargs["dim"]] if "dim" in call.kwargs else call.args[1:]
            return self.number(function, (tensors[0], *dims), result)
        if call.name in _READS and any(map(self.varies, call.operands)):
            if call.name == "item":
                return self.new_number(Tensor.item, (tensors[0],), self._add(call), result)
            self.rely_on(self._add(call), result)
        elif call.name in _ESCAPES and self.varies(tensors[0]):
            self.escapes.append(f"{call.name}() at {_place()[0]}")
        return result

    def _lent_to_extension(self, tensor: Tensor) -> None:
        if self.varies(tensor):
            self.escapes.append(f"the extension's function at {_place()[0]}, which is no registered op,")

    # Calls

    def _settings(self) -> dict[str, Any]:
        return {"grad": _C.is_grad_enabled(), "cpu": _C._autocast_dtype("cpu"), "cuda": _C._autocast_dtype("cuda")}

    def _add(self, call: Call) -> Node:
        args, kwargs = map_aggregate((call.args, call.kwargs), self.argument)
        changed = {
            kind: value
            for kind, value in self._settings().items()
            if value != self._at_start[kind] or isinstance(value, _types.dtype)
        }
        if changed:
            return self.graph.call_function(call_under, (changed, call.function, *args), kwargs, name=call.name)
        if call.is_method:
            return self.graph.call_method(call.name, args, kwargs)
        return self.graph.call_function(call.function, args, kwargs)

    def _needs_data_for_shape(self, call: Call) -> bool:
        try:
            on_meta(call.function, *map_aggregate((call.args, call.kwargs), to_meta))
        except Exception:
            return True
        return False

    def looks_inside(self, call: Call) -> bool:
        """Whether to record the ops that a Python-written op is made of, rather than the op."""
        return call.name in _OPENED

    def before(self, call: Call) -> None:
        """Called before an op runs."""

    def after(self, call: Call, result: Any) -> None:
        """Called when an op that gives tensors has been recorded."""

    def record(self, call: Call) -> Any:
        varied = [item for item in call.operands if self.varies(item)]
        self.before(call)
        result = call.run()
        if not (tensors_in(result) or call.written or call.function is setattr):
            return self._answer(call, result)
        if call.name in ("tensor", "as_tensor") and not call.operands:
            node = self.graph.call_method("clone", (self.node_of(result.detach().clone()),))
            node = self.graph.call_method("requires_grad_", (node,)) if result.requires_grad else node
        else:
            node = self._add(call)
        keeps_shape = call.written and call.kwargs.get("out") is None and call.name not in ("resize_", "set_")
        resizes = any(map(self.resizes, call.written if keeps_shape else varied))
        if varied and not resizes and not keeps_shape:
            resizes = self._needs_data_for_shape(call)
        draws = call.draws and (call.written or all(result is not item for item in call.operands))
        meta = {"varies": bool(varied or draws), "resizes": resizes}
        if any(result is item for item in call.operands) and not call.written:
            meta = {"varies": False, "resizes": False} | self.node_of(result).meta
        for tensor in call.written if meta["varies"] else ():
            self._computed.setdefault(tensor._storage_id(), []).append(tensor)
        self._note(result, node, meta, {item._storage_id() for item in tensors_in(call.operands)})
        self.after(call, result)
        return result

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = Call(func, args, kwargs or {})
        if self.looks_inside(call):
            with self:
                return entrance.pass_through(func, args, kwargs)
        try:
            return self.record(call)
        except TypeError:  # code for PyTorch's tracer gives sizes to ops as tensors
            if not args or not (
                sizes := [item for item in Call(func, args[:1], {}).operands if not isinstance(item, Tensor)]
            ):
                raise
        with self:
            first = map_aggregate(
                args[0], lambda item: tensor_of(item) if any(item is size for size in sizes) else item
            )
            return func(first, *args[1:], **kwargs or {})

    # The whole run

    def _take_leaf(self, leaf: Any, name: str, node: Node, free_dims: Callable[[Tensor], Any]) -> Any:
        if not isinstance(leaf, Tensor):
            if not isinstance(leaf, _PLAIN):
                raise TypeError(f"cannot trace the argument {name}, a {type(leaf).__name__}: {_TRACEABLE}")
            self.graph.call_function(expect, (node, leaf, f"the argument {name}", True)).meta["is_argument"] = True
            return leaf
        dims = list(free_dims(leaf))
        leaf = leaf.clone() if id(leaf) in self._known else leaf
        self._note(leaf, node, {"varies": True, "resizes": bool(dims)}, set())
        node.meta["free_dims"] = dims
        self.inputs.append(Input(name, leaf, node))
        return leaf

    def _take_arguments(self, named: dict[str, Any], free_dims: Callable[[Tensor], Any]) -> dict[str, Any]:
        places = {name: self.graph.placeholder(name) for name in named}
        taken = {}
        for name, value in named.items():
            leaves, spec = _pytree.tree_flatten(value)
            if spec.is_leaf():
                taken[name] = self._take_leaf(value, name, places[name], free_dims)
                continue
            whole = self.graph.call_function(unpack, (places[name], spec))
            for i, (leaf_name, leaf) in enumerate(leaf_names(name, value)):
                node = self.graph.call_function(operator.getitem, (whole, i))
                leaves[i] = self._take_leaf(leaf, leaf_name, node, free_dims)
            taken[name] = spec.unflatten(leaves)
        return taken

    def _give_result(self, result: Any) -> None:
        leaves, spec = _pytree.tree_flatten(result)
        for leaf in _leaves(leaves):
            if not isinstance(leaf, (Tensor, Symbolic, *_PLAIN)):
                raise TypeError(f"cannot trace a result of type {type(leaf).__name__}: {_TRACEABLE}")
        nodes = map_aggregate(leaves, self.argument)
        self.graph.output(
            nodes[0] if spec.is_leaf() else self.graph.call_function(_pytree.tree_unflatten, (nodes, spec))
        )

    @contextlib.contextmanager
    def _open(self) -> Iterator[None]:
        with _turn, compiler._active("record"), self:
            before, builtins.len, self.is_open = builtins.len, _length, True
            try:
                yield
            finally:
                builtins.len, self.is_open = before, False

    def run(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        free_dims: Callable[[Tensor], Any],
    ) -> Any:
        """Records a call. `free_dims` says which of an input's dimensions may have other sizes."""
        names = positional_names(function, _len(args))
        taken = self._take_arguments(dict(zip(names, args)) | kwargs, free_dims)
        with self._open():
            self.start()
            result = function(*(taken[name] for name in names), **{name: taken[name] for name in kwargs})
            self.finish(result)
        self._give_result(result)
        self.graph.eliminate_dead_code(lambda node: not node.meta.get("is_number"))
        return result

    def start(self) -> None:
        """Called before the program, when recording is on."""

    def finish(self, result: Any) -> None:
        """Called with the program's result, while recording is still on."""

    def warn_of_escapes(self) -> None:
        for escape in dict.fromkeys(self.escapes):
            _caller.warn(f"{escape} leaves the trace: what is made of its result will be a constant", TracerWarning)


def key_of(step: Any) -> Any:
    """The index, key or attribute in one step of a path through a nest."""
    return next(iter(vars(step).values()))


def leaf_names(name: str, value: Any) -> list[tuple[str, Any]]:
    """Each leaf of an argument, named by its path."""
    paths = _pytree.tree_leaves_with_path(value)
    return [("_".join([name, *(str(key_of(step)) for step in path)]), leaf) for path, leaf in paths]


def parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(
            inspect.signature(function.forward if isinstance(function, Module) else function).parameters.values()
        )
    except ValueError:
        return []


def positional_names(function: Callable[..., Any], count: int) -> list[str]:
    """A name for each of a function's first arguments."""
    names = [p.name for p in parameters_of(function) if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return names[:count] + [f"args_{i}" for i in range(count - _len(names))]
