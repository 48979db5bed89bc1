"""Unpickles a checkpoint: either any pickle, or one that may name only what is on a list."""

from __future__ import annotations

import codecs
import contextlib
import functools
import io
import pickle
import struct
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from tallow import _core, _types
from tallow._alias.names import home, torch_name
from tallow._core import legacy, pickling
from tallow._core.storage import _LEGACY_TYPES, TypedStorage, UntypedStorage, _Storage
from tallow.nn import parameter
from tallow.serialization import _names
from tallow.serialization._source import Source

_PYTHON_2_MODULES = {"__builtin__": "builtins", "copy_reg": "copyreg"}  # as protocol 2 writes them
_NOT_BUILT = {
    "torch._utils._rebuild_qtensor": "quantised tensors",
    "torch._utils._rebuild_nested_tensor": "nested tensors",
}
_PLAIN = (str, bytes, int, float, list, tuple, dict)
_PLAIN_MAKERS = (OrderedDict, Counter, set, frozenset, complex, bytearray, _core.Size, _core.device)
_CONTAINERS = (list, dict, set, OrderedDict, Counter)
_UNUSED_OPCODES = pickle.INST + pickle.OBJ + pickle.EXT1 + pickle.EXT2 + pickle.EXT4 + pickle.PERSID

_approved: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Lets `weights_only=True` use these classes and functions; a pair gives one with the name that files use."""
    _approved.extend(safe_globals)


def get_safe_globals() -> list[Any]:
    """Returns what `add_safe_globals` was given."""
    return list(dict.fromkeys(_approved))


def clear_safe_globals() -> None:
    """Forgets what `add_safe_globals` was given."""
    _approved.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """Lets `weights_only=True` use these classes and functions inside a block."""
    entries = list(safe_globals)
    add_safe_globals(entries)
    try:
        yield
    finally:
        for entry in entries:
            with contextlib.suppress(ValueError):
                _approved.remove(entry)


def _by_name(entries: Iterable[Any]) -> dict[str, Any]:
    named = {}
    for entry in entries:
        if isinstance(entry, tuple):
            named[entry[1]] = entry[0]
        else:
            module, name = entry.__module__, entry.__qualname__
            named[f"{home(entry, module, name) or module}.{name}"] = entry
    return named


@functools.cache
def _makers() -> dict[str, Any]:
    """What a restricted pickle may call."""
    rebuilders = [
        function for name, function in (vars(pickling) | vars(parameter)).items() if name.startswith("_rebuild_")
    ]
    return _by_name([*rebuilders, *_PLAIN_MAKERS, codecs.encode, parameter.Parameter, _types._get_layout])


@functools.cache
def _labels() -> dict[str, Any]:
    """What a restricted pickle may mention, but not call."""
    dtypes = [(value, str(value)) for value in vars(_core).values() if isinstance(value, _core.dtype)]
    on_gpu = [(kind, f"torch.cuda.{kind.__name__}") for kind in _LEGACY_TYPES.values()]
    tensors = [_core.Tensor, *legacy.ON_CPU.values(), *legacy.ON_GPU.values()]
    return _by_name([*tensors, UntypedStorage, TypedStorage, *_LEGACY_TYPES.values(), *on_gpu, *dtypes])


def _full_name(module: str, name: str) -> str:
    full = f"{_PYTHON_2_MODULES.get(module) or torch_name(module)}.{name}"
    if full in _NOT_BUILT:
        raise NotImplementedError(f"load: the checkpoint holds {_NOT_BUILT[full]}, which are not built")
    return full


class Refused(pickle.UnpicklingError):
    """The pickle asks for something that `weights_only=True` does not allow."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"Weights only load failed: {what}. If you trust the file, load it with weights_only=False, which lets it "
            "run any code, or allow what it needs with torch.serialization.safe_globals([...])."
        )


class _Opcodes(dict[int, Any]):
    """The function that an unpickler runs for each opcode."""

    def __init__(self, usual: dict[int, Any]) -> None:
        super().__init__({opcode: load for opcode, load in usual.items() if opcode not in _UNUSED_OPCODES})

    def guard(self, opcodes: bytes, check: Callable[[Any], None]) -> None:
        """Has these opcodes run `check` first."""
        for opcode in opcodes:

            def checked(unpickler: Any, load: Any = self[opcode]) -> None:
                check(unpickler)
                load(unpickler)

            self[opcode] = checked

    def __missing__(self, opcode: int) -> Any:
        raise pickle.UnpicklingError(f"it has the opcode {opcode:#x}, which checkpoints do not use")


class _Restricted(pickle._Unpickler):
    """Python's unpickler, with a check before each opcode that calls or changes an object."""

    stack: list[Any]
    read: Callable[[int], bytes]

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        approved = _by_name(_approved)
        self._approved = list(approved.values())
        self._known = {**_labels(), **_makers(), **approved}
        self._callable = {id(function) for function in (*_makers().values(), *self._approved)}

    def find_class(self, module: str, name: str) -> Any:
        full = _full_name(module, name)
        if full not in self._known:
            raise Refused(f"Unsupported global: GLOBAL {full} is not an allowed global")
        return self._known[full]

    def _check_call(self, function: Any, arguments: Any) -> None:
        if id(function) not in self._callable or type(arguments) is not tuple:
            raise Refused(f"it calls {getattr(function, '__name__', 'a ' + type(function).__name__)}")
        if any(function is entry for entry in self._approved):
            return
        if function is pickling._rebuild_from_type_v2:
            self._check_call(arguments[0], arguments[2])
        elif function is codecs.encode and arguments[1:] != ("latin1",):
            raise Refused("it uses a codec")
        elif function is bytearray and arguments and not isinstance(arguments[0], bytes | str):
            raise Refused("it makes a bytearray from something other than bytes")
        elif function in _PLAIN_MAKERS and not all(isinstance(argument, _PLAIN) for argument in arguments):
            raise Refused(f"it makes a {function.__name__} from something other than plain values")

    def _check_change(self, target: Any, kinds: tuple[type, ...]) -> None:
        is_approved = any(type(target) is entry for entry in self._approved) and not isinstance(target, type)
        if type(target) not in kinds and not is_approved:
            raise Refused(f"it changes an object of type {type(target).__module__}.{type(target).__qualname__}")

    def _load_bytearray(self) -> None:
        """Reads before it allocates, where Python's own trusts the length."""
        (size,) = struct.unpack("<Q", self.read(8))
        self.stack.append(bytearray(self.read(size)))

    dispatch = _Opcodes(pickle._Unpickler.dispatch)
    dispatch[pickle.BYTEARRAY8[0]] = _load_bytearray
    dispatch.guard(pickle.REDUCE + pickle.NEWOBJ, lambda self: self._check_call(*self.stack[-2:]))
    dispatch.guard(
        pickle.NEWOBJ_EX, lambda self: self._check_call(self.stack[-3], (*self.stack[-2], *self.stack[-1].values()))
    )
    dispatch.guard(pickle.BUILD, lambda self: self._check_change(self.stack[-2], (OrderedDict,)))
    dispatch.guard(pickle.APPEND, lambda self: self._check_change(self.stack[-2], _CONTAINERS))
    dispatch.guard(pickle.SETITEM, lambda self: self._check_change(self.stack[-3], _CONTAINERS))
    dispatch.guard(
        pickle.APPENDS + pickle.SETITEMS + pickle.ADDITEMS,
        lambda self: self._check_change(self.metastack[-1][-1], _CONTAINERS),
    )


class Reference(NamedTuple):
    """What a pickle says of a storage whose bytes are elsewhere in the file."""

    kind: Any
    key: str
    location: str
    size: int  # in elements

    @classmethod
    def parse(cls, fields: Any) -> Reference:
        match fields:
            case ("storage", type() as kind, str(key), str(location), int(size), *_) if issubclass(kind, _Storage):
                return cls(kind, key, location, size)
        raise pickle.UnpicklingError("it has a reference that is not to a storage")

    @property
    def width(self) -> int:
        return int(self.kind._dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return self.size * self.width

    def typed(self, storage: UntypedStorage) -> _Storage:
        if storage.nbytes() != self.nbytes:
            raise pickle.UnpicklingError(f"it gives storage {self.key} two different sizes")
        return storage if self.kind is UntypedStorage else TypedStorage._of(storage._tensor, self.kind._dtype)


class _Bounded:
    """A stream for the restricted unpickler, whose reads cannot ask for more memory than the file has bytes."""

    def __init__(self, source: Source) -> None:
        self.read, self._file = source.read, source.file

    def readline(self) -> bytes:
        line: bytes = self._file.readline()
        if not line.endswith(b"\n"):  # or half a name would be refused as if it were a whole one
            raise EOFError
        return line


class Decoder(NamedTuple):
    """How `load` was asked to unpickle."""

    restricted: bool
    pickle_module: Any
    options: dict[str, Any]

    def _unpickler(self, source: Source) -> Any:
        options = {"encoding": "utf-8", **self.options}
        if self.restricted:
            return _Restricted(_Bounded(source), **options)

        class Unrestricted((self.pickle_module or pickle).Unpickler):  # type: ignore[misc]
            def find_class(self, module: str, name: str) -> Any:
                return _labels().get(_full_name(module, name)) or _names.resolve(module, name, super().find_class)

        return Unrestricted(source.file, **options)

    def decode(self, source: Source, load_storage: Callable[[Any], Any] | None = None) -> Any:
        """Reads the next pickle from the source."""
        unpickler = self._unpickler(source)
        if load_storage is not None:
            unpickler.persistent_load = load_storage
        faults: tuple[type[Exception], ...] = (EOFError, pickle.UnpicklingError)
        if self.restricted:  # only known functions run, so these too are the file's fault
            faults += (
                LookupError,
                ValueError,
                TypeError,
                AttributeError,
                ArithmeticError,
                RecursionError,
                struct.error,
            )
        try:
            return unpickler.load()
        except Refused:
            raise
        except faults as error:
            problem = str(error) or "it ends early"
            raise pickle.UnpicklingError(
                f"cannot load {source.name}: its pickle is cut short or damaged: {problem}"
            ) from error


def unsafe_globals(data: bytes) -> list[str]:
    """Lists the names in a pickle that are not allowed, by reading its opcodes without running them."""
    import pickletools

    found = set()
    memo: dict[Any, Any] = {}
    pushed: list[Any] = []  # enough of the stack for STACK_GLOBAL, whose two strings come just before it
    for opcode, argument, _ in pickletools.genops(io.BytesIO(data)):
        if opcode.name in ("MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"):
            memo[len(memo) if argument is None else argument] = pushed[-1] if pushed else None
        elif opcode.name != "FRAME":
            if opcode.name in ("GLOBAL", "INST", "STACK_GLOBAL"):
                module, name = pushed[-2:] if argument is None else argument.split(" ", 1)
                found.add(_full_name(str(module), str(name)))
            pushed = [*pushed[-1:], memo.get(argument) if opcode.name.endswith("GET") else argument]
    return sorted(found - {*_labels(), *_makers(), *_by_name(_approved)})
