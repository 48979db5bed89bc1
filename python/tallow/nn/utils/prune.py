"""Pruning: a parameter is kept as `_orig`, and multiplied by a buffer `_mask` before each forward."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.nn.modules.module import Module
from tallow.nn.utils import _derived


def _count(amount: float, total: int) -> int:
    """An int is a number of entries, and a float a fraction of them."""
    if not 0 <= amount <= (1 if isinstance(amount, float) else total):
        raise ValueError(f"the amount to prune must be a fraction, or a count from 0 to {total}, got {amount}")
    return round(amount * total) if isinstance(amount, float) else amount


def _without_lowest(scores: Tensor, amount: float, largest: bool = False) -> Tensor:
    """Ones, with zeros at the lowest (or largest) scores."""
    chosen = scores.reshape(-1).topk(_count(amount, scores.numel()), largest=largest).indices
    return scores.new_ones(scores.numel()).index_fill_(0, chosen, 0).reshape(scores.shape)


def _along(vector: Tensor, dim: int, like: Tensor) -> Tensor:
    if like.dim() < 2:
        raise ValueError(f"structured pruning needs at least 2 dimensions, got shape {tuple(like.shape)}")
    return vector.reshape([-1 if at == dim % like.dim() else 1 for at in range(like.dim())]).to(like)


class BasePruningMethod:
    """A way to choose a mask. An instance is also the forward pre-hook that applies it."""

    PRUNING_TYPE: str  # what a second pruning chooses among: "unstructured" entries, "structured" slices, or "global"
    _tensor_name: str

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """`default_mask` with more zeros, chosen by the scores `t`."""
        raise NotImplementedError(f"{type(self).__name__} does not define compute_mask")

    def apply_mask(self, module: Module) -> Tensor:
        """The pruned value of the module's parameter."""
        original: Tensor = getattr(module, self._tensor_name + "_orig")
        mask: Tensor = getattr(module, self._tensor_name + "_mask")
        return original * mask.to(original.dtype)

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self._tensor_name, self.apply_mask(module))

    def prune(self, t: Tensor, default_mask: Tensor | None = None, importance_scores: Tensor | None = None) -> Tensor:
        """A pruned copy of a tensor."""
        mask = _core.ones_like(t) if default_mask is None else default_mask
        return t * self.compute_mask(t if importance_scores is None else importance_scores, mask)

    @classmethod
    def apply(
        cls, module: Module, name: str, *args: Any, importance_scores: Tensor | None = None, **kwargs: Any
    ) -> BasePruningMethod:
        """Prunes a module's parameter, on top of any earlier pruning. The other arguments are the constructor's."""
        method: BasePruningMethod = cls(*args, **kwargs)
        method._tensor_name = name
        tensor = getattr(module, name)
        scores = (tensor if importance_scores is None else importance_scores).detach()
        if scores.shape != tensor.shape:
            raise AssertionError(f"importance_scores has shape {scores.shape}, but '{name}' has {tensor.shape}")
        key = _derived.find_hook(module, BasePruningMethod, name)
        if key is None:
            mask = method.compute_mask(scores, _core.ones_like(tensor))
            module.register_parameter(name + "_orig", module._parameters.pop(name))
        else:
            method = PruningContainer(module._forward_pre_hooks[key], method)
            mask = method.compute_mask(scores, getattr(module, name + "_mask"))
            del module._forward_pre_hooks[key]
        module.register_buffer(name + "_mask", mask)
        method(module, ())
        module.register_forward_pre_hook(method)
        return method


class PruningContainer(BasePruningMethod):
    """The methods that were applied to one parameter, in order."""

    def __init__(self, *args: BasePruningMethod) -> None:
        self._pruning_methods: tuple[Any, ...] = ()
        for method in args:
            self.add_pruning_method(method)

    def add_pruning_method(self, method: BasePruningMethod) -> None:
        """Adds a method, or all those of another container."""
        if not isinstance(method, BasePruningMethod):
            raise TypeError(f"a PruningContainer takes pruning methods, not {type(method).__name__}")
        if getattr(self, "_tensor_name", method._tensor_name) != method._tensor_name:
            raise ValueError(f"the container prunes '{self._tensor_name}', but the method '{method._tensor_name}'")
        self._tensor_name = method._tensor_name
        self._pruning_methods += getattr(method, "_pruning_methods", (method,))

    def __len__(self) -> int:
        return len(self._pruning_methods)

    def __getitem__(self, index: int) -> Any:
        return self._pruning_methods[index]

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        """Lets the last method choose among what the earlier ones left."""
        method, mask = self[-1], default_mask.to(t.dtype).clone()
        left: Any = ...
        if method.PRUNING_TYPE == "unstructured":
            left = mask == 1
        elif method.PRUNING_TYPE == "structured":
            left = (*[slice(None)] * (method.dim % t.dim()), _derived.as_matrix(mask, method.dim).sum(1) != 0)
        elif method.PRUNING_TYPE != "global":
            raise ValueError(f"{method.PRUNING_TYPE!r} is not a PRUNING_TYPE")
        mask[left] = method.compute_mask(t[left], default_mask=mask[left]).to(mask.dtype)
        return mask


class Identity(BasePruningMethod):
    """Prunes nothing."""

    PRUNING_TYPE = "unstructured"

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask


class _Unstructured(BasePruningMethod):
    PRUNING_TYPE = "unstructured"

    def __init__(self, amount: float) -> None:
        self.amount = amount


class RandomUnstructured(_Unstructured):
    """Prunes entries at random."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * _without_lowest(_core.rand_like(t), self.amount, largest=True)


class L1Unstructured(_Unstructured):
    """Prunes the entries nearest to zero."""

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * _without_lowest(t.abs(), self.amount)


class RandomStructured(BasePruningMethod):
    """Prunes slices along a dimension at random."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, dim: int = -1) -> None:
        self.amount, self.dim = amount, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        return default_mask * _along(_without_lowest(_core.rand(t.shape[self.dim]), self.amount), self.dim, t)


class LnStructured(BasePruningMethod):
    """Prunes the slices along a dimension that have the least n-norm."""

    PRUNING_TYPE = "structured"

    def __init__(self, amount: float, n: float, dim: int = -1) -> None:
        self.amount, self.n, self.dim = amount, n, dim

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        norms = _derived.as_matrix(t, self.dim).norm(self.n, 1)
        return default_mask * _along(_without_lowest(norms, self.amount), self.dim, t)


class CustomFromMask(BasePruningMethod):
    """Prunes where a given mask is zero."""

    PRUNING_TYPE = "global"

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def compute_mask(self, t: Tensor, default_mask: Tensor) -> Tensor:
        if self.mask.shape != default_mask.shape:
            raise AssertionError(f"the mask has shape {self.mask.shape}, but the parameter has {default_mask.shape}")
        return default_mask * self.mask.to(default_mask.dtype)


def identity(module: Module, name: str) -> Module:
    """Gives a parameter a mask of ones."""
    Identity.apply(module, name)
    return module


def random_unstructured(module: Module, name: str, amount: float) -> Module:
    """Prunes a count or fraction of a parameter's entries at random."""
    RandomUnstructured.apply(module, name, amount)
    return module


def l1_unstructured(module: Module, name: str, amount: float, importance_scores: Tensor | None = None) -> Module:
    """Prunes a count or fraction of a parameter's entries, those nearest to zero."""
    L1Unstructured.apply(module, name, amount, importance_scores=importance_scores)
    return module


def random_structured(module: Module, name: str, amount: float, dim: int) -> Module:
    """Prunes a count or fraction of a parameter's slices at random."""
    RandomStructured.apply(module, name, amount, dim)
    return module


def ln_structured(
    module: Module, name: str, amount: float, n: float, dim: int, importance_scores: Tensor | None = None
) -> Module:
    """Prunes a count or fraction of a parameter's slices, those of least n-norm."""
    LnStructured.apply(module, name, amount, n, dim, importance_scores=importance_scores)
    return module


def custom_from_mask(module: Module, name: str, mask: Tensor) -> Module:
    """Prunes a parameter where the mask is zero."""
    CustomFromMask.apply(module, name, mask)
    return module


def global_unstructured(
    parameters: Iterable[tuple[Module, str]],
    pruning_method: Callable[..., BasePruningMethod],
    importance_scores: dict[tuple[Module, str], Tensor] | None = None,
    **kwargs: Any,
) -> None:
    """Prunes the entries of several (module, name) parameters as if they were one."""
    places, method = list(parameters), pruning_method(**kwargs)
    if method.PRUNING_TYPE != "unstructured":
        raise TypeError(f"global_unstructured needs an unstructured method, got {type(method).__name__}")
    method._tensor_name = "all"
    scores = [(importance_scores or {}).get(place, getattr(*place)).detach() for place in places]
    masks = [getattr(module, name + "_mask", _core.ones_like(getattr(module, name))) for module, name in places]
    flat_scores, flat_masks = (_core.cat([part.reshape(-1) for part in parts]) for parts in (scores, masks))
    chosen = PruningContainer(method).compute_mask(flat_scores, flat_masks).split([mask.numel() for mask in masks])
    for (module, name), old, new in zip(places, masks, chosen, strict=True):
        custom_from_mask(module, name, new.view_as(old))


def remove(module: Module, name: str) -> Module:
    """Makes the pruning permanent: the parameter takes its pruned value, and the mask goes."""
    pruned = _derived.take_hook(module, BasePruningMethod, name).apply_mask(module)
    parameter = module._parameters.pop(name + "_orig")
    parameter.data = pruned.detach()
    del module._buffers[name + "_mask"]
    setattr(module, name, parameter)
    return module


def is_pruned(module: Module) -> bool:
    """Says whether any parameter in the module's tree is pruned."""
    hooks = (hook for part in module.modules() for hook in part._forward_pre_hooks.values())
    return any(isinstance(hook, BasePruningMethod) for hook in hooks)
