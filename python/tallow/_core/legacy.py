"""The classes that name a dtype and a device at once, such as FloatTensor and cuda.LongTensor."""

from __future__ import annotations

from typing import Any

from tallow import _C, _types
from tallow._C import Tensor
from tallow._core import creation

__all__ = [
    "BFloat16Tensor", "BoolTensor", "ByteTensor", "CharTensor", "DoubleTensor", "FloatTensor", "HalfTensor",
    "IntTensor", "LongTensor", "ShortTensor", "set_default_tensor_type", "typename",
]  # fmt: skip

_DTYPES = {
    "Bool": "bool", "Byte": "uint8", "Char": "int8", "Short": "int16", "Int": "int32", "Long": "int64",
    "Half": "float16", "BFloat16": "bfloat16", "Float": "float32", "Double": "float64",
}  # fmt: skip


class _TensorType(type):
    dtype: _types.dtype
    is_cuda: bool

    def __call__(cls, *args: Any, device: creation.DeviceLike = None, **keywords: Any) -> Tensor:
        if len(args) == 1 and isinstance(args[0], Tensor) and not isinstance(args[0], cls):
            raise TypeError(f"{cls.__name__}(): expected {cls._name()}, got {args[0].type()}; convert it with to()")
        place = ("cuda" if cls.is_cuda else "cpu") if device is None else device
        return creation.construct(cls.dtype, *args, device=place, **keywords)

    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, Tensor) and (instance.dtype, instance.is_cuda) == (cls.dtype, cls.is_cuda)

    def _name(cls) -> str:
        return f"torch.{'cuda.' * cls.is_cuda}{cls.__name__}"

    def __repr__(cls) -> str:
        return f"<class {cls._name()!r}>"


def _types_on(module: str) -> dict[str, _TensorType]:
    shared = {"__module__": module, "is_cuda": module != "tallow", "__doc__": "The tensors of one dtype and device."}
    return {
        f"{k}Tensor": _TensorType(f"{k}Tensor", (), {"dtype": _types.DTYPES[v], **shared}) for k, v in _DTYPES.items()
    }


ON_CPU, ON_GPU = _types_on("tallow"), _types_on("tallow.cuda")
_BY_NAME = {kind._name(): kind for kind in (*ON_CPU.values(), *ON_GPU.values())}

BoolTensor, ByteTensor, CharTensor, ShortTensor, IntTensor, LongTensor = list(ON_CPU.values())[:6]
HalfTensor, BFloat16Tensor, FloatTensor, DoubleTensor = list(ON_CPU.values())[6:]


def _resolve(kind: Any) -> _TensorType:
    if kind is Tensor or kind == "torch.Tensor":
        kind = typename(_C.empty(0))
    found = _BY_NAME.get(kind, kind)
    if not isinstance(found, _TensorType):
        raise ValueError(f"invalid type: {kind!r}")
    return found


def convert(tensor: Tensor, kind: Any) -> Tensor:
    """The tensor as one of the classes, given as itself or by name."""
    found = _resolve(kind)
    return (tensor.cuda() if found.is_cuda else tensor.cpu()).to(found.dtype)


def typename(obj: Any, /) -> str:
    """The name of a tensor's class, such as 'torch.FloatTensor', or the full name of any other object's."""
    if isinstance(obj, Tensor) and obj.is_sparse:
        return ".sparse.".join(typename(obj._values()).rsplit(".", 1))
    if isinstance(obj, Tensor):
        return next((name for name, kind in _BY_NAME.items() if isinstance(obj, kind)), "torch.Tensor")
    named = obj if hasattr(obj, "__qualname__") else type(obj)
    return f"{named.__module__}.{named.__qualname__}".removeprefix("builtins.")


def set_default_tensor_type(t: Any, /) -> None:
    """Sets the default dtype and the default device at once."""
    found = _resolve(t)
    _C.set_default_dtype(found.dtype)
    _C._set_default_device("cuda" if found.is_cuda else None)
