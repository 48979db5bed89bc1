"""Tensors that a module registers when they are assigned to it."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, Self

from tallow import _C, _core
from tallow._C import Tensor
from tallow._core.pickling import _set_obj_state, pickled_in
from tallow.nn.common_types import _Device, _DType

__all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter", "is_lazy"]


class _ParameterType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        if super().__instancecheck__(instance):
            return True
        return cls is Parameter and isinstance(instance, Tensor) and getattr(instance, "_is_param", False)


class Parameter(Tensor, metaclass=_ParameterType):
    """A tensor that a module trains. It shares its elements with `data`, and keeps any subclass that that is of."""

    __torch_function__ = _C._disabled_torch_function_impl  # type: ignore[assignment]

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None or type(data) in (Tensor, Parameter) or cls is not Parameter:
            return Tensor._make_subclass(cls, _core.empty(0) if data is None else data, requires_grad)
        marked: Any = data.detach().requires_grad_(requires_grad)
        if type(marked) is Tensor:
            return Tensor._make_subclass(cls, marked, requires_grad)
        marked._is_param = True
        return marked  # type: ignore[no-any-return]

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = type(self)(self.data.clone(), self.requires_grad)
        return twin

    def __reduce_ex__(self, protocol: Any) -> Any:
        fields: tuple[Any, ...] = (self.data, self.requires_grad, OrderedDict())
        if self.__dict__:
            return _rebuild_parameter_with_state, (*fields, self.__dict__)
        return _rebuild_parameter, fields

    def __repr__(self) -> str:
        return f"Parameter containing:\n{self.detach().requires_grad_(self.requires_grad)!r}"


@pickled_in("tallow._utils")
def _rebuild_parameter(data: Tensor, requires_grad: bool, backward_hooks: Any) -> Tensor:
    return Parameter(data, requires_grad)


@pickled_in("tallow._utils")
def _rebuild_parameter_with_state(data: Tensor, requires_grad: bool, backward_hooks: Any, state: Any) -> Tensor:
    return _set_obj_state(_rebuild_parameter(data, requires_grad, backward_hooks), state)


class _BufferType(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor) and "_is_buffer" in instance.__dict__


class Buffer(metaclass=_BufferType):
    """Marks a tensor as state that a module keeps, moves and saves, but does not train."""

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        marked = _core.empty(0) if data is None else data.detach().requires_grad_(data.requires_grad)
        marked.__dict__.update(persistent=persistent, _is_buffer=True)
        return marked


class UninitializedTensorMixin:
    """A stand-in for a tensor whose shape is known only at a lazy module's first call."""

    cls_to_become: type
    # What needs no shape: reading and setting attributes, and conversions.
    _allowed = frozenset({
        "__get__", "__set__", "bfloat16", "copy_", "cpu", "cuda", "detach", "double", "float", "get_device", "half",
        "is_complex", "is_floating_point", "requires_grad_", "size", "to",
    })  # fmt: skip

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ not in cls._allowed:
            raise ValueError(
                f"{func.__name__}() cannot use an uninitialized parameter, which has no shape yet; "
                "call its module once, or load a state_dict"
            )
        with _C.DisableTorchFunctionSubclass():  # type: ignore[attr-defined]
            return func(*args, **kwargs or {})

    def materialize(self: Any, shape: Sequence[int], device: _Device = None, dtype: _DType = None) -> None:
        """Becomes an ordinary tensor of this shape, whose elements are not set."""
        self.data = _core.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become

    @property
    def shape(self) -> Any:
        raise RuntimeError(f"an {type(self).__name__} has no shape yet; call its module once, or load a state_dict")

    def numel(self) -> int:
        """Raises, since the count is not known yet."""
        raise ValueError(f"an {type(self).__name__} has no elements yet; call its module once, or load a state_dict")

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        twin = memo[id(self)] = type(self)(self.requires_grad, self.device, self.dtype)
        return twin

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        return type(self), (self.requires_grad,)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter that has no shape yet."""

    cls_to_become = Parameter

    def __new__(cls, requires_grad: bool = True, device: _Device = None, dtype: _DType = None) -> Self:
        return Tensor._make_subclass(cls, _core.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):
    """A buffer that has no shape yet."""

    cls_to_become = Tensor

    def __new__(
        cls, requires_grad: bool = False, device: _Device = None, dtype: _DType = None, persistent: bool = True
    ) -> Self:
        marked = Tensor._make_subclass(cls, _core.empty(0, device=device, dtype=dtype), requires_grad)
        marked.__dict__.update(persistent=persistent, _is_buffer=True)
        return marked


def is_lazy(param: object) -> bool:
    """Says whether a parameter or buffer still waits for its shape."""
    return isinstance(param, UninitializedTensorMixin)


def _blank(shape: Sequence[int], device: _Device, dtype: _DType) -> Parameter:
    """A parameter for `reset_parameters` to fill."""
    return Parameter(_core.empty(shape, device=device, dtype=dtype))
