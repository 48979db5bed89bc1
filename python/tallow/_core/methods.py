"""The methods of Tensor that are written in Python. They are copied onto the extension's type."""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

from tallow import _C, _types, _unbuilt
from tallow._core import creation, dtypes, entrance, exchange, gpu_arrays, legacy, pickling, shared_memory
from tallow._core.printing import describe
from tallow._core.sparse import SparseMethods, new_like
from tallow._core.storage import TypedStorage, UntypedStorage, untyped_of

if TYPE_CHECKING:
    from tallow._C import Tensor


class _Exported:
    """Shows NumPy a tensor's memory, for as long as an array holds this."""

    def __init__(self, tensor: Tensor) -> None:
        name, itemsize = tensor.dtype._name, tensor.dtype.itemsize
        if name in ("bfloat16", "complex32") or name.startswith("float8"):
            raise TypeError(f"NumPy has no {name}: convert the tensor with float() first")
        address, self.lease = tensor._lease()
        self.__array_interface__ = {
            "version": 3,
            "typestr": f"={name[0]}{itemsize}",
            "shape": tuple(tensor.shape),
            "strides": tuple(stride * itemsize for stride in tensor.stride()),
            "data": (address or id(self), False),
        }


def _is_collection(item: Any) -> bool:
    return hasattr(item, "__len__") and hasattr(item, "__getitem__") and not isinstance(item, (str, bytes, dict))


def _index_item(item: Any) -> Any:
    """NumPy's scalars as Python's, and sequences as tensors. Only an array of bytes is a mask, not a single one."""
    if creation._is_numpy(item) and not hasattr(item, "__len__"):
        return item.item()
    if isinstance(item, _C.Tensor) or not _is_collection(item):
        return item
    index = creation.as_tensor(item.copy() if creation._is_numpy(item) else item, device="cpu")
    return index if index.dtype in (dtypes.bool, dtypes.uint8) else index.long()


class TensorMethods:
    """The namespace that holds them."""

    is_quantized = is_nested = is_mkldnn = is_mps = is_xpu = False

    @staticmethod
    def _construct(*args: Any, **keywords: Any) -> Tensor:
        return creation.construct(_C.get_default_dtype(), *args, **keywords)

    _from_data = staticmethod(creation.as_tensor)

    @staticmethod
    def _index_items(index: Any) -> tuple[Any, ...]:
        """An index as a tuple. A short list of slices, lists or tensors has always counted as one."""
        if isinstance(index, list) and len(index) < 32:
            is_nested = any(
                item is None or item is ... or isinstance(item, slice) or _is_collection(item) for item in index
            )
            index = tuple(index) if is_nested else index
        return tuple(map(_index_item, index if isinstance(index, tuple) else (index,)))

    # Shape

    @property
    def T(self: Tensor) -> Tensor:
        """A view with the dimensions in reverse order."""
        return self.permute(tuple(range(self.ndim - 1, -1, -1)))

    @property
    def mT(self: Tensor) -> Tensor:
        """A view with the last two dimensions swapped."""
        if self.ndim == 1:
            raise RuntimeError("mT needs a matrix or a batch of matrices, but the tensor has one dimension")
        return self.transpose(-2, -1) if self.ndim else self

    @property
    def H(self: Tensor) -> Tensor:
        """The conjugate transpose of a matrix."""
        if self.ndim > 2:
            raise RuntimeError("H is only supported on matrices; for batches of matrices, use mH")
        return self.adjoint()

    mH = property(_C.adjoint)
    real = property(_C.real, lambda self, values: _C.real(self).__setitem__(..., values))
    imag = property(_C.imag, lambda self, values: _C.imag(self).__setitem__(..., values))

    @property
    def itemsize(self: Tensor) -> int:
        """The bytes that one element takes."""
        return self.element_size()

    @property
    def nbytes(self: Tensor) -> int:
        """The bytes that all the elements take."""
        return self.numel() * self.element_size()

    def get_device(self: Tensor) -> int:
        """The index of the tensor's GPU, or -1."""
        return self.device.index or 0 if self.is_cuda else -1

    def set_(
        self: Tensor,
        source: Any = None,
        storage_offset: int = 0,
        size: Sequence[int] | None = None,
        stride: Sequence[int] | None = None,
    ) -> Tensor:
        """Makes the tensor look at the memory of another tensor or of a storage."""
        if source is None:
            source = self.new_empty(0)
        elif not isinstance(source, _C.Tensor):
            source = source._as_tensor(self.dtype)
        if size is not None:
            source = source.detach().as_strided(size, stride or _C.empty(size, device="meta").stride(), storage_offset)
        return self._set_(source)

    def new_tensor(
        self: Tensor,
        data: Any,
        *,
        dtype: _types.dtype | None = None,
        device: creation.DeviceLike = None,
        requires_grad: bool = False,
    ) -> Tensor:
        """A copy of the data in this tensor's dtype and on its device."""
        return creation.tensor(data, dtype or self.dtype, self.device if device is None else device, requires_grad)

    def new(self: Tensor, *args: Any, device: creation.DeviceLike = None, **keywords: Any) -> Tensor:
        """The old constructor of this tensor's dtype and device: integers are a shape, and all else is data."""
        if self.is_sparse:
            return new_like(self, args, device, **keywords)
        return creation.construct(self.dtype, *args, device=self.device if device is None else device, **keywords)

    def type(self: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
        """The name of the tensor's old class, such as 'torch.FloatTensor'; or the tensor as such a class or a dtype."""
        if isinstance(dtype, _types.dtype):
            return self.to(dtype)
        return legacy.typename(self) if dtype is None else legacy.convert(self, dtype)

    def is_nonzero(self: Tensor) -> bool:
        """bool() of the tensor's one element."""
        return bool(self)

    def is_conj(self) -> bool:
        """Always False: no view conjugates or negates, and inference_mode makes ordinary tensors."""
        return False

    is_neg = is_inference = is_conj

    def apply_(self: Tensor, callable: Callable[[Any], Any]) -> Tensor:
        """Replaces each element with what a Python function makes of it."""
        return self.copy_(self.new_tensor([callable(item) for item in self.flatten().tolist()]).view(self.shape))

    def module_load(self: Tensor, other: Tensor, assign: bool = False) -> Tensor:
        """What `load_state_dict` swaps into a parameter, if `__future__` says to swap. Subclasses may override it."""
        return (other if assign else self.copy_(other)).detach()

    @property
    def grad_dtype(self: Tensor) -> _types.dtype:
        """The dtype of the gradient, which is always the tensor's own."""
        return self.dtype

    @grad_dtype.setter
    def grad_dtype(self: Tensor, dtype: _types.dtype | None) -> None:
        if dtype is not self.dtype:
            _unbuilt.refuse("a grad_dtype other than the tensor's own dtype")

    # Storage

    def untyped_storage(self: Tensor) -> UntypedStorage:
        """The memory under the tensor, as bytes."""
        return untyped_of(self)

    def storage(self: Tensor) -> TypedStorage:
        """The memory under the tensor, as its elements."""
        return TypedStorage._of(self, self.dtype)

    def share_memory_(self: Tensor) -> Tensor:
        """Moves the storage to memory that other processes can map."""
        shared_memory.share(self)
        return self

    def is_shared(self: Tensor) -> bool:
        """Whether other processes can map the storage."""
        return bool(shared_memory.is_shared(self))

    def __reduce_ex__(self: Tensor, protocol: Any) -> Any:
        return pickling._reduce_tensor(self)

    def __deepcopy__(self: Tensor, memo: dict[Any, Any]) -> Any:
        return pickling._deepcopy_tensor(self, memo)

    def __getstate__(self) -> Any:
        return vars(self) or None

    def __dlpack__(
        self: Tensor,
        *,
        stream: int | None = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        return exchange.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Tensor) -> tuple[int, int]:
        return exchange.dlpack_device(self)

    __cuda_array_interface__ = property(gpu_arrays.describe)

    # Subclasses

    def __init_subclass__(cls: Any, **keywords: Any) -> None:
        if {cls.__torch_function__, cls.__torch_dispatch__} != {_C._disabled_torch_function_impl}:
            _C._add_watchers(0, 1)

    @classmethod
    def __torch_function__(cls: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return entrance.keep_class(cls, func, types, args, kwargs)

    # NumPy

    def numpy(self: Tensor, *, force: bool = False) -> Any:
        """A NumPy array that shares the tensor's memory; with `force`, a copy where it cannot."""
        import numpy

        if _C._takes_grad(self) and _C.is_grad_enabled() and not force:
            raise RuntimeError("Can't call numpy() on a Tensor that requires grad; use tensor.detach().numpy()")
        if self.layout is not _types.strided:
            raise TypeError("can't convert a sparse tensor to NumPy; call to_dense() first")
        if not self.is_cpu and not force:
            raise TypeError(f"can't convert a tensor on {self.device} to NumPy; copy it to the host with cpu() first")
        return numpy.asarray(_Exported(self.detach().cpu()))

    def __array__(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
        array = self.numpy()
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def _dtype_with_array(self: Tensor, array: Any, divides: bool) -> _types.dtype | None:
        """What NumPy would compute in, or None if it lacks the tensor's dtype."""
        import numpy

        if self.dtype._name.startswith(("bfloat", "float8", "complex32")):
            return None
        common = numpy.result_type(self.dtype._name, numpy.asarray(array).dtype)
        return dtypes.float64 if divides and common.kind in "biu" else creation._dtype_for(common)

    def __array_wrap__(self, array: Any, context: object = None, return_scalar: bool = False) -> Tensor:
        return creation.as_tensor(array, device="cpu")

    # Python's protocols

    def __complex__(self: Tensor) -> complex:
        if self.numel() != 1:
            raise ValueError(f"only one element tensors can be converted to Python scalars, not {self.shape}")
        return complex(self.item())

    def __iter__(self: Tensor) -> Iterator[Tensor]:
        if self.ndim == 0:
            raise TypeError("iteration over a 0-d tensor")
        return iter(self.unbind(0))

    def __reversed__(self: Tensor) -> Tensor:
        return self.flip(0) if self.ndim else self

    def __contains__(self: Tensor, element: Tensor | float) -> bool:
        return bool(self.eq(element).any())

    def __repr__(self: Tensor) -> str:
        return describe(self)

    def __format__(self: Tensor, spec: str) -> str:
        return format(self.item(), spec) if self.ndim == 0 and not self.is_meta else object.__format__(self, spec)


_SPECIAL_OPS = ("__array__", "__complex__", "__contains__", "__deepcopy__", "__format__", "__repr__", "__reversed__")


def _as_op(name: str, member: Any) -> Any:
    if isinstance(member, property) and name[0] != "_":
        return entrance.Attribute(member.fget, member.fset, doc=member.__doc__)
    is_op = isinstance(member, FunctionType) and (name[0] != "_" or name in _SPECIAL_OPS)
    return entrance.entry(member) if is_op and not hasattr(member, "_is_entry") else member


def extend_tensor(members: Mapping[str, Any]) -> None:
    """Gives Tensor the members of a class, but for those that only describe that class. The public ones are ops."""
    for name, member in members.items():
        if callable(member) or isinstance(member, (classmethod, property)) or not name.startswith("__"):
            setattr(_C.Tensor, name, _as_op(name, member))


extend_tensor({**vars(TensorMethods), **vars(SparseMethods)})
extend_tensor({name: stub for name, stub in _unbuilt.tensor_methods().items() if not hasattr(_C.Tensor, name)})
_C.Tensor.__array_priority__ = 1000  # type: ignore[attr-defined]
