"""Modules that learn the shapes of their parameters from their first input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow._C import Tensor
from tallow.nn.modules.module import Module
from tallow.nn.parameter import Parameter, UninitializedBuffer, UninitializedParameter, is_lazy


def _own_tensors(module: Module) -> dict[str, Any]:
    return module._parameters | module._buffers


class LazyModuleMixin:
    """Calls `initialize_parameters` with the first forward's arguments, then turns into `cls_to_become`."""

    cls_to_become: type | None = None

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._load_hook = self._register_load_state_dict_pre_hook(self._lazy_load_hook)
        self._initialize_hook = self.register_forward_pre_hook(self._infer_parameters, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materializes and fills the parameters, given the arguments of a forward."""
        raise NotImplementedError(f"{type(self).__name__} does not define initialize_parameters")

    def has_uninitialized_params(self: Any) -> bool:
        """Says whether any parameter or buffer still waits for its shape."""
        return any(map(is_lazy, _own_tensors(self).values()))

    def _lazy_load_hook(self: Any, state_dict: dict[str, Any], prefix: str, *_: Any) -> None:
        for name, tensor in _own_tensors(self).items():
            saved = state_dict.get(prefix + name)
            if is_lazy(tensor) and saved is not None and not is_lazy(saved):
                tensor.materialize(saved.shape)

    def _infer_parameters(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any] | None = None) -> None:
        module.initialize_parameters(*args, **(kwargs or {}))
        if module.has_uninitialized_params():
            raise RuntimeError(f"{type(module).__name__}.initialize_parameters left a parameter without a shape")
        module.__dict__.pop("_load_hook").remove()
        module.__dict__.pop("_initialize_hook").remove()
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become


class _LazyLayer(LazyModuleMixin):
    """A built-in layer without its first argument, the input's width. A subclass says how to find that."""

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(0, *args, **kwargs)
        for name, tensor in _own_tensors(self).items():
            if tensor is not None and tensor.dim() > 0:
                kind = UninitializedParameter if isinstance(tensor, Parameter) else UninitializedBuffer
                setattr(self, name, kind(device=tensor.device, dtype=tensor.dtype))

    def _fit(self, input: Tensor) -> dict[str, Sequence[int]]:
        """Notes the input's width, and returns the shape that each tensor should have."""
        raise NotImplementedError

    def reset_parameters(self: Any) -> None:
        """Draws new parameters, once they have a shape."""
        if "_initialize_hook" in self.__dict__ and not self.has_uninitialized_params():
            self.cls_to_become.reset_parameters(self)

    def initialize_parameters(self: Any, input: Tensor, *args: Any, **kwargs: Any) -> None:
        shapes = self._fit(input)
        waiting = {name: tensor for name, tensor in _own_tensors(self).items() if is_lazy(tensor)}
        for name, tensor in waiting.items():
            tensor.materialize(shapes[name])
        if waiting:
            self.reset_parameters()
