"""Tensors of a module that are computed from others each time they are read."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator, Sequence
from typing import Any

from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.nn.modules.container import ModuleDict, ModuleList
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter

_caches: list[dict[tuple[Module, str], Tensor]] = []  # one entry for each open `cached` block, all the same dictionary


@contextlib.contextmanager
def cached() -> Iterator[None]:
    """Within this block, each parametrized tensor is computed once."""
    _caches.append(_caches[0] if _caches else {})
    try:
        yield
    finally:
        _caches.pop()


def _invert(parametrization: Module, value: Any) -> Any:
    """What to store so that the parametrization gives `value`; one that cannot say stores the value itself."""
    with no_grad(), contextlib.suppress(NotImplementedError):
        if hasattr(parametrization, "right_inverse"):
            return parametrization.right_inverse(value)
    return value


def _check_alike(got: Any, wanted: Tensor, what: str) -> None:
    if not isinstance(got, Tensor):
        raise ValueError(f"{what} must be a tensor, got a {type(got).__name__}")
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        raise ValueError(f"{what} must keep {wanted.shape} and {wanted.dtype}, got {got.shape} and {got.dtype}")


class ParametrizationList(ModuleList):
    """A chain of parametrizations, with what it starts from: `original`, or `original0`, `original1` and so on."""

    def __init__(self, modules: Sequence[Module], original: Tensor, unsafe: bool = False) -> None:
        if not modules:
            raise ValueError("a ParametrizationList needs at least one module")
        super().__init__(modules)
        before = original.detach()
        stored = self._stored_for(original)
        self.unsafe, self.is_tensor = unsafe, isinstance(stored, Tensor)
        self.ntensors = 1 if self.is_tensor else len(stored)
        if self.is_tensor:
            original.data = stored.detach()  # it stays the object that an optimizer may hold
        for name, tensor in zip(self._source_names(), [original] if self.is_tensor else stored, strict=True):
            if not isinstance(original, Parameter):
                self.register_buffer(name, tensor)
            else:
                self.register_parameter(name, original if self.is_tensor else Parameter(tensor, original.requires_grad))
        if not unsafe:
            _check_alike(self(), before, "a parametrization's result")

    def _source_names(self) -> list[str]:
        return ["original"] if self.is_tensor else [f"original{at}" for at in range(self.ntensors)]

    def _stored_for(self, value: Any) -> Any:
        for parametrization in reversed(list(self)):
            value = _invert(parametrization, value)
        return value

    def right_inverse(self, value: Tensor) -> None:
        """Sets the originals so that the chain gives `value`."""
        for parametrization in self:
            if not hasattr(parametrization, "right_inverse"):
                raise RuntimeError(
                    f"{type(parametrization).__name__} has no right_inverse, so it cannot be assigned to"
                )
        stored = self._stored_for(value)
        for name, tensor in zip(self._source_names(), [stored] if self.is_tensor else stored, strict=True):
            getattr(self, name).data = tensor.detach()

    def forward(self) -> Any:
        first, *rest = self
        value = first(*(getattr(self, name) for name in self._source_names()))
        for parametrization in rest:
            value = parametrization(value)
        return value


def _computed(name: str) -> property:
    def read(module: Module) -> Any:
        if not _caches:
            return module.parametrizations[name]()
        if (module, name) not in _caches[0]:
            _caches[0][module, name] = module.parametrizations[name]()
        return _caches[0][module, name]

    return property(read, lambda module, value: module.parametrizations[name].right_inverse(value))


def _refuse_pickling(module: Module, protocol: int) -> None:
    raise RuntimeError("a parametrized module cannot be pickled; save its state_dict")


def _deep_copy(module: Module, memo: dict[int, Any]) -> Module:
    twin = memo[id(module)] = object.__new__(type(module))
    twin.__setstate__(copy.deepcopy(module.__getstate__(), memo))
    return twin


def _set_class(module: Module, plain: type[Module]) -> None:
    """Gives the module a subclass of its own, with a property for each parametrized tensor."""
    members: dict[str, Any] = {name: _computed(name) for name in module.parametrizations}
    members.update(__reduce_ex__=_refuse_pickling, __deepcopy__=getattr(plain, "__deepcopy__", _deep_copy))
    module.__class__ = type(f"Parametrized{plain.__name__}", (plain,), members)


def is_parametrized(module: Module, tensor_name: str | None = None) -> bool:
    """Says whether the module has any parametrized tensor, or the named one."""
    chains = getattr(module, "parametrizations", None)
    return isinstance(chains, ModuleDict) and (len(chains) > 0 if tensor_name is None else tensor_name in chains)


def type_before_parametrizations(module: Module) -> type[Module]:
    """The class that the module was made with."""
    return type(module).__bases__[0] if is_parametrized(module) else type(module)


def register_parametrization(
    module: Module, tensor_name: str, parametrization: Module, *, unsafe: bool = False
) -> Module:
    """Makes reading a parameter or buffer give `parametrization(it)`. Unless `unsafe`, its shape must stay."""
    parametrization.train(module.training)
    if is_parametrized(module, tensor_name):
        chain = module.parametrizations[tensor_name]
        if not unsafe:
            current = chain()
            _check_alike(parametrization(current), current, "a parametrization's result")
        chain.append(parametrization)
        chain.unsafe |= unsafe
        return module
    if tensor_name not in module._parameters and tensor_name not in module._buffers:
        raise ValueError(f"{type(module).__name__} has no parameter or buffer named '{tensor_name}'")
    chain = ParametrizationList([parametrization], getattr(module, tensor_name), unsafe)
    plain = type_before_parametrizations(module)
    delattr(module, tensor_name)
    if not is_parametrized(module):
        module.parametrizations = ModuleDict()
    module.parametrizations[tensor_name] = chain
    _set_class(module, plain)
    return module


def remove_parametrizations(module: Module, tensor_name: str, leave_parametrized: bool = True) -> Module:
    """Makes a tensor plain again, with the value that it has now, or else with its original."""
    if not is_parametrized(module, tensor_name):
        raise ValueError(f"'{tensor_name}' of {type(module).__name__} is not parametrized")
    chain, plain = module.parametrizations[tensor_name], type_before_parametrizations(module)
    if chain.is_tensor:
        tensor = chain.original
        if leave_parametrized:
            tensor.data = chain().detach()
    elif leave_parametrized:
        tensor = Parameter(chain(), chain.original0.requires_grad) if chain._parameters else chain()
    else:
        raise ValueError(f"'{tensor_name}' is made from several tensors, so it has no one original to go back to")
    del module.parametrizations[tensor_name]
    if is_parametrized(module):
        _set_class(module, plain)
    else:
        del module.parametrizations
        module.__class__ = plain
    if isinstance(tensor, Parameter):
        module.register_parameter(tensor_name, tensor)
    else:
        module.register_buffer(tensor_name, tensor)
    return module


def transfer_parametrizations_and_params(
    from_module: Module, to_module: Module, tensor_name: str | None = None
) -> Module:
    """Has another module share the parametrizations, and the originals, of one tensor or of all."""
    chains = from_module.parametrizations if is_parametrized(from_module) else {}
    for name in [tensor_name] if tensor_name and chains else chains:
        if not hasattr(to_module, name):
            setattr(to_module, name, Parameter(getattr(from_module, name)))
        for parametrization in chains[name]:
            register_parametrization(to_module, name, parametrization)
        for source in chains[name]._source_names():
            setattr(to_module.parametrizations[name], source, getattr(chains[name], source))
    return to_module
