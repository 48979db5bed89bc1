"""Checks, by calling it, that an op does what its registration says."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from tallow import _unbuilt
from tallow._C import Tensor
from tallow.library._registry import COMPOSITE, OpOverload, OpOverloadPacket
from tallow.testing import assert_close
from tallow.utils._pytree import tree_leaves, tree_map_only

_Arguments = tuple[list[Any], dict[str, Any]]


class OpCheckError(Exception):
    """An op and its registration disagree."""


def _tensors(values: object) -> list[Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, Tensor)]


def _call(op: OpOverload, given: _Arguments, device: str | None = None) -> tuple[list[Any], list[Tensor]]:
    """Copies of the arguments, in the schema's order, and the results for them."""
    args, keywords = tree_map_only(Tensor, lambda tensor: tensor.detach().to(device, copy=True), given)
    return [*args, *keywords.values()], _tensors(op(*args, **keywords))


def _check_schema(op: OpOverload, given: _Arguments) -> None:
    copies, results = _call(op, given)
    for argument, old, new in zip(op._schema.arguments, [*given[0], *given[1].values()], copies):
        for before, after in zip(_tensors(old), _tensors(new)):
            if not argument.is_write:
                complaint = f"it writes {argument.name!r}, and its schema does not say so"
                assert_close(after, before.detach(), rtol=0, atol=0, equal_nan=True, msg=complaint)
            if "(" not in argument.type and any(result._storage_id() == after._storage_id() for result in results):
                raise AssertionError(f"a result shares the memory of {argument.name!r}, and its schema does not say so")


def _check_autograd(op: OpOverload, given: _Arguments) -> None:
    has_gradient = op._backward or any(key == COMPOSITE or key.startswith("Autograd") for key in op._kernels)
    if has_gradient or not any(tensor.requires_grad for tensor in _tensors(given)):
        return
    if any(result.is_floating_point() or result.is_complex() for result in _call(op, given)[1]):
        raise AssertionError("an input requires a gradient, and the op has none: give it one with register_autograd")


def _check_shapes(op: OpOverload, given: _Arguments) -> None:
    if not op._schema.returns:
        return
    real, fake = ([(result.shape, result.dtype) for result in _call(op, given, device)[1]] for device in (None, "meta"))
    if real != fake:
        raise AssertionError(f"it gives {real}, but its rule for shapes gives {fake}")


_CHECKS: dict[str, Callable[[OpOverload, _Arguments], None]] = {
    "test_schema": _check_schema,
    "test_autograd_registration": _check_autograd,
    "test_faketensor": _check_shapes,
}


def opcheck(
    op: Any,
    args: Iterable[Any],
    kwargs: dict[str, Any] | None = None,
    *,
    test_utils: str | Iterable[str] = tuple(_CHECKS),
    raise_exception: bool = True,
) -> dict[str, Any]:
    """Gives "SUCCESS" or the exception for each check. PyTorch's checks of its compiler are not among them."""
    op = op.default if isinstance(op, OpOverloadPacket) else getattr(op, "_opoverload", op)
    given = op._schema.bind(tuple(args), kwargs or {})
    outcomes: dict[str, Any] = {}
    for name in [test_utils] if isinstance(test_utils, str) else test_utils:
        if name not in _CHECKS:
            _unbuilt.refuse(f"the check {name!r} in opcheck, only {', '.join(_CHECKS)}")
        try:
            _CHECKS[name](op, given)
            outcomes[name] = "SUCCESS"
        except (AssertionError, RuntimeError) as error:
            if raise_exception:
                raise OpCheckError(f"opcheck: {op.name()} failed {name}: {error}") from error
            outcomes[name] = error
    return outcomes
