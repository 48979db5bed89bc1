"""The ops that users register. Each comes through the entrance, and then picks a kernel by its tensors' device."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core import entrance
from tallow.autograd import Function, no_grad
from tallow.library._schema import FunctionSchema
from tallow.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

Kernel = Callable[..., Any]

COMPOSITE, ANY_DEVICE = "CompositeImplicitAutograd", "CompositeExplicitAutograd"
DEVICE_KEYS = {"cpu": "CPU", "cuda": "CUDA", "meta": "Meta"}


class _Thread(threading.local):
    def __init__(self) -> None:
        self.running: set[Kernel] = set()  # the kernels for autograd and autocast, which call their op again


_thread = _Thread()


class _Recorded(Function):
    """A call whose tensors may lie anywhere in its arguments and results."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *leaves: Any) -> Any:
        op, inputs = call.op, tree_unflatten(leaves, call.layout)
        output = call.kernel(*inputs, **call.keywords)
        ctx._op, ctx._layout = op, call.layout
        ctx.needs_input_grad = tree_unflatten(ctx.needs_input_grad[1:], call.layout)
        if op._setup_context:
            named = {"keyword_only_inputs": call.keywords} if call.keywords else {}
            op._setup_context(ctx=ctx, inputs=inputs, output=output, **named)
        outputs, ctx._output_layout = tree_flatten(output)
        call.output_layout = ctx._output_layout
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if not ctx._op._backward:
            raise RuntimeError(f"{ctx._op.name()} has no gradient: give it one with register_autograd")
        given = tree_unflatten(grads, ctx._output_layout)
        results = ctx._op._backward(ctx, *(given if isinstance(given, tuple) else [given]))
        flat: list[Any] = []
        for needs, result in zip(ctx.needs_input_grad, results if isinstance(results, tuple) else [results]):
            flat += [None] * len(tree_leaves(needs)) if result is None else tree_leaves(result)
        return None, *flat


class _Call:
    def __init__(self, op: OpOverload, kernel: Kernel, keywords: dict[str, Any]) -> None:
        self.op, self.kernel, self.keywords = op, kernel, keywords
        self.layout: Any = None
        self.output_layout: Any = None

    def record(self, args: list[Any]) -> Any:
        leaves, self.layout = tree_flatten(tuple(args))
        outputs = _Recorded.apply(self, *leaves)
        return tree_unflatten(outputs, self.output_layout)


class _Native:
    """A kernel of an extension, which takes all its arguments by position."""

    def __init__(self, call: Kernel) -> None:
        self.call = call

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.call(*args, *keywords.values())


class OpOverload:
    """One op, with its schema and its kernels."""

    def __init__(self, schema: FunctionSchema, packet: OpOverloadPacket) -> None:
        self._schema, self.overloadpacket, self._overloadname = schema, packet, schema.overload_name or "default"
        self.namespace, self._opname = schema.name.split("::")
        self.__name__ = f"{self._opname}.{self._overloadname}"
        self._qualified_name = str(self)
        self.tags: tuple[object, ...] = ()
        self._kernels: dict[str, Kernel] = {}
        self._shortcuts: dict[int, Kernel] = {}
        self._arity = len(schema.arguments) if not any(argument.kwarg_only for argument in schema.arguments) else -1
        self._backward: Kernel | None = None
        self._setup_context: Kernel | None = None

    def name(self) -> str:
        """`space::name`, with the overload's own name unless it is the default."""
        return f"{self._schema.name}.{self._overloadname}".removesuffix(".default")

    def __str__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return f"<OpOverload(op='{self.namespace}.{self._opname}', overload='{self._overloadname}')>"

    def __deepcopy__(self, memo: object) -> OpOverload:
        return self

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        if len(args) == self._arity and not keywords and (kernel := self._shortcuts.get(_C._plain_call(args))):
            return kernel(*args)
        return entrance.call(self, self._run, args, keywords)

    def _set_kernel(self, key: str, kernel: Kernel | None) -> None:
        """Also notes the calls that can go straight to an extension's kernel, which checks its own arguments."""
        self._kernels.pop(key, None)
        if kernel:
            self._kernels[key] = kernel
        self._shortcuts = {}
        for number, device in enumerate(("CPU", "CUDA"), start=1):
            wrapper = self._kernels.get(f"Autograd{device}") or self._kernels.get("Autograd")
            plain = self._kernels.get(device) or self._kernels.get(ANY_DEVICE)
            untracked = wrapper or plain or self._kernels.get(COMPOSITE)
            if isinstance(untracked, _Native):
                self._shortcuts[2 * number] = untracked.call
                if untracked is not plain:
                    self._shortcuts[2 * number + 1] = untracked.call

    def _wrapper(self, device: str) -> Kernel | None:
        """The kernel for autocast or for autograd, unless the call comes from it."""
        keys = [f"Autocast{DEVICE_KEYS[device]}"] if device != "meta" and _C._autocast_dtype(device) else []
        found = (self._kernels.get(key) for key in (*keys, f"Autograd{DEVICE_KEYS[device]}", "Autograd"))
        return next((kernel for kernel in found if kernel and kernel not in _thread.running), None)

    def _run(self, /, *given: Any, **named: Any) -> Any:
        adopt_extensions()
        args, keywords = self._schema.bind(given, named)
        tensors = [value for value in tree_leaves([args, keywords]) if isinstance(value, Tensor)]
        device = max((tensor.device.type for tensor in tensors), default="cpu")
        if wrapper := self._wrapper(device):
            _thread.running.add(wrapper)
            try:
                return wrapper(*args, **keywords)
            finally:
                _thread.running.remove(wrapper)
        kernel = self._kernels.get(DEVICE_KEYS[device]) or self._kernels.get(ANY_DEVICE)
        if not kernel and COMPOSITE in self._kernels:
            return self._kernels[COMPOSITE](*args, **keywords)
        if not kernel:
            raise NotImplementedError(f"{self.name()} has no implementation for {device}")
        if not any(map(_C._is_tracked, tensors)):
            return kernel(*args, **keywords)
        if not self._schema.is_mutable:
            return _Call(self, kernel, keywords).record(args)
        if self._schema.returns:
            raise NotImplementedError(f"{self.name()} writes an argument, so its results can have no gradient")
        with no_grad():
            return kernel(*args, **keywords)


class OpOverloadPacket:
    """The ops that share a name. A call takes the first whose schema fits."""

    def __init__(self, name: str) -> None:
        self._qualified_op_name, self._qualified_name = name, name.replace("::", ".")
        self.__name__ = name.partition("::")[2]
        self._overloads: dict[str, OpOverload] = {}
        self._lasts = False  # an extension's op is never forgotten

    def overloads(self) -> list[str]:
        """Their names, which are its attributes."""
        return list(self._overloads)

    def __getattr__(self, name: str) -> OpOverload:
        if name not in vars(self).get("_overloads", ()):
            raise AttributeError(f"the op {self} has no overload {name!r}")
        return self._overloads[name]

    def __str__(self) -> str:
        return self._qualified_name

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"

    def __deepcopy__(self, memo: object) -> OpOverloadPacket:
        return self

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        op = self._overloads.get("default") if len(self._overloads) == 1 and not keywords else None
        if op and len(args) == op._arity and (kernel := op._shortcuts.get(_C._plain_call(args))):
            return kernel(*args)
        return entrance.call(self, self._run, args, keywords)

    def _run(self, /, *args: Any, **keywords: Any) -> Any:
        *earlier, last = self._overloads.values()
        for op in earlier:
            try:
                op._schema.bind(args, keywords)
            except RuntimeError:
                continue
            return op._run(*args, **keywords)
        return last._run(*args, **keywords)


packets: dict[str, OpOverloadPacket] = {}


def define(schema: FunctionSchema, replaces: bool = False) -> OpOverload:
    packet = packets.setdefault(schema.name, OpOverloadPacket(schema.name))
    op = OpOverload(schema, packet)
    if op._overloadname in packet._overloads and not replaces:
        raise RuntimeError(f"the op {op.name()} has been defined already")
    packet._overloads[op._overloadname] = op
    return op


_unclaimed: list[tuple[str, str | None, str, Kernel | None]] = []


def adopt_extensions() -> None:
    """Takes in what C and C++ have registered since the last time. A kernel waits until its op has been defined."""
    _unclaimed.extend(_C._new_registrations())
    for entry in sorted(_unclaimed, key=lambda entry: entry[1] is None):
        name, schema, key, kernel = entry
        if schema or _lookup(name):
            _unclaimed.remove(entry)
        op = define(FunctionSchema(name + schema), replaces=True) if schema else _lookup(name)
        if op and schema:
            op.overloadpacket._lasts = True
        if op and kernel:
            op._set_kernel(key, _Native(kernel))


def forget(op: OpOverload) -> None:
    op.overloadpacket._overloads.pop(op._overloadname, None)
    if not op.overloadpacket._overloads:
        packets.pop(op._schema.name, None)


def _lookup(name: str) -> OpOverload | None:
    packet, _, overload = name.partition(".")
    return packets[packet]._overloads.get(overload or "default") if packet in packets else None


def find(name: str) -> OpOverload:
    """The op `space::name` or `space::name.overload`."""
    adopt_extensions()
    op = _lookup(name)
    if op is None:
        raise RuntimeError(f"operator {name} does not exist")
    return op


def autocast_kernel(op: OpOverload, device_type: str, dtype: _core.dtype) -> Kernel:
    """Casts an op's floats on a kind of device, and runs it with autocast off."""

    def cast(tensor: Tensor) -> Tensor:
        is_cast = tensor.is_floating_point() and tensor.device.type == device_type and tensor.dtype is not _core.float64
        return tensor.to(dtype) if is_cast else tensor

    def kernel(*args: Any, **keywords: Any) -> Any:
        restore = functools.partial(_C._set_autocast, device_type, _C._autocast_dtype(device_type))
        _C._set_autocast(device_type, None)
        try:
            return op._run(*tree_map_only(Tensor, cast, args), **tree_map_only(Tensor, cast, keywords))
        finally:
            restore()

    return kernel
