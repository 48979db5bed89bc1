"""Checking derivatives against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from tallow import _C, _core, random
from tallow._C import Tensor
from tallow._caller import warn
from tallow.autograd import forward_ad
from tallow.autograd._passes import grad
from tallow.autograd.function import Function, _is_inexact


class GradcheckError(RuntimeError):
    """A derivative disagrees with finite differences."""


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, (tuple, list)) else (values,)


def _differentiable(values: Sequence[Any]) -> list[Tensor]:
    return [value for value in values if isinstance(value, Tensor) and _C._takes_grad(value)]


def _inexact(values: Any) -> list[Tensor]:
    return [y for y in _as_tuple(values) if _is_inexact(y)]


def _is_sparse(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout is not _core.strided


def _by_values(x: Tensor, masked: bool) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """A sparse tensor's elements as a dense leaf, and the way back. Unless `masked`, its zeros are among them."""
    listed = x.detach().to_sparse().coalesce()
    every = _C.ones(x.shape[: listed.sparse_dim()], device=x.device)
    indices = listed.indices() if masked else every.nonzero().T

    def rebuild(values: Tensor) -> Tensor:
        return _core.sparse_coo_tensor(indices, values, x.shape, is_coalesced=True).to_sparse(layout=x.layout)

    values = listed.values().clone() if masked else listed.to_dense().reshape(every.numel(), *listed.values().shape[1:])
    return values.requires_grad_(), rebuild


def _on_dense(
    func: Callable[..., Any], arguments: tuple[Any, ...], masked: bool
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The same function and arguments, with dense tensors wherever a derivative is taken."""
    sparse = {i: _by_values(x, masked) for i, x in enumerate(arguments) if _is_sparse(x) and x.requires_grad}

    def dense(*values: Any) -> tuple[Any, ...]:
        results = func(*(sparse[i][1](value) if i in sparse else value for i, value in enumerate(values)))
        return tuple(y.to_dense() if _is_sparse(y) else y for y in _as_tuple(results))

    return dense, tuple(sparse[i][0] if i in sparse else value for i, value in enumerate(arguments))


def _as_vector(*tensors: Tensor) -> Tensor:
    """The two parts of a complex number count as two variables."""
    dense = [x if x.layout is _core.strided else x.to_dense() for x in tensors]
    reals = [_C.view_as_real(x) if x.is_complex() else x for x in dense]
    if not reals:
        return _C.zeros(0).double()
    device = reals[0].device
    return _C.cat([x.flatten().to(device) for x in reals]).double()


def _shaped_like(x: Tensor, vector: Tensor) -> Tensor:
    return (_C.view_as_complex(vector.view(*x.shape, 2)) if x.is_complex() else vector.view(x.shape)).to(x)


def _identity_for(vector: Tensor) -> Tensor:
    return _C.eye(len(vector), dtype=vector.dtype, device=vector.device)


class _PassesNothingBack(Function):
    @staticmethod
    def forward(ctx: Any, y: Tensor) -> Tensor:
        return y.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> None:
        return None


class _Jacobian:
    """The derivatives by one input, found in several ways. Each is (weights, directions) of the whole matrix."""

    def __init__(self, func: Callable[..., Any], arguments: tuple[Any, ...], x: Tensor, fast: bool) -> None:
        self.func, self.arguments, self.x = func, arguments, x
        self.kinds: list[Any] | None = None
        draws = random.Generator().manual_seed(0)  # the program's own numbers stay as they would be

        def probes(like: Tensor) -> Tensor:
            if not fast:
                return _identity_for(like)
            vector = _C.rand(1, len(like), dtype=like.dtype, generator=draws).to(like.device)
            return vector / vector.norm()

        self.weights = probes(_as_vector(*self.outputs()))
        self.direction = probes(_as_vector(x)) if fast else None
        self.slack = 1 if self.direction is None else max((self.weights.sum() * self.direction.sum()).item(), 1)

    def directions(self) -> Iterator[Tensor]:
        """One at a time, as all of a large input's axes would not fit in memory."""
        if self.direction is not None:
            yield self.direction[0]
            return
        like = _as_vector(self.x).detach()
        places = _C.arange(len(like), device=like.device)
        yield from ((places == i).to(like.dtype) for i in range(len(like)))

    def outputs(self) -> list[Tensor]:
        results = _inexact(self.func(*self.arguments))
        before, self.kinds = self.kinds, [(y.shape, y.dtype) for y in results]
        if before not in (None, self.kinds):
            raise AssertionError(f"gradcheck: a small change of the input turned outputs {before} into {self.kinds}")
        return results

    def numerical(self, eps: float) -> Tensor:
        """It moves x's own elements, so a function may also reach x as a module's parameter."""
        data, original, columns = self.x.data, self.x.detach().clone(), []
        try:
            for direction in self.directions():
                nudge = _shaped_like(data, direction * eps)
                data.copy_(original + nudge)
                ahead = _as_vector(*map(Tensor.detach, self.outputs()))
                data.copy_(original - nudge)
                columns.append((ahead - _as_vector(*map(Tensor.detach, self.outputs()))) / (2 * eps))
        finally:
            data.copy_(original)
        return self.weights @ _C.stack(columns, 1)

    def _each(self, function: Callable[[Tensor], Tensor], rows: Tensor, batched: bool) -> Tensor:
        from tallow.autograd._mapping import vmap  # here, to keep `import tallow` quick

        return (vmap(function, randomness="same")(rows) if batched else _C.stack(list(map(function, rows)))).detach()

    def backward(self, batched: bool = False) -> Tensor:
        """A unit vector weighs one output, so its pass starts from that alone."""

        def row(y: Tensor, seed: Tensor) -> Tensor:
            found = grad(y, self.x, seed, retain_graph=True, allow_unused=True)[0] if _C._takes_grad(y) else None
            return _as_vector(_C.zeros_like(self.x) if found is None else found).to(self.weights.device)

        if self.direction is not None:
            rows = self._each(partial(row, _as_vector(*self.outputs())), self.weights, batched)
            return rows @ self.direction.T.to(rows.device)
        vectors = [_as_vector(y) for y in self.outputs() if y.numel()]
        return _C.cat([self._each(partial(row, y), _identity_for(y), batched) for y in vectors])

    def forward(self, batched: bool = False) -> Tensor:
        def column(direction: Tensor) -> Tensor:
            with forward_ad.dual_level():
                dual = forward_ad.make_dual(self.x.detach(), _shaped_like(self.x, direction.clone()))
                results = self.func(*(dual if value is self.x else value for value in self.arguments))
                pairs = map(forward_ad.unpack_dual, _inexact(results))
                return _as_vector(*(_C.zeros_like(y) if tangent is None else tangent for y, tangent in pairs))

        return self.weights @ self._each(column, _C.stack(list(self.directions())), batched).T

    def takes_no_gradient(self) -> bool:
        """Whether a backward pass in which the outputs get no gradient gives none, or zeros."""
        roots = [_PassesNothingBack.apply(y) for y in _differentiable(_as_tuple(self.func(*self.arguments)))]
        found = grad(roots, self.x, list(map(_C.ones_like, roots)), True, allow_unused=True)[0] if roots else None
        return found is None or not found.any()


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    nondet_tol: float = 0.0,
    check_undefined_grad: bool = True,
    check_grad_dtypes: bool = False,
    check_batched_grad: bool = False,
    check_batched_forward_grad: bool = False,
    check_forward_ad: bool = False,
    check_backward_ad: bool = True,
    fast_mode: bool = False,
    masked: bool | None = None,
) -> bool:
    """Whether the Jacobian agrees with central differences, and is the same twice. Use float64 or complex128.

    `fast_mode` compares one random projection of it for each input. The `check_` options add forward mode, either mode
    under vmap, and gradients that are None. A gradient always has its input's dtype, so `check_grad_dtypes` holds.
    With `masked`, only the elements that a sparse input lists are variables.
    """
    if not check_forward_ad and (check_batched_forward_grad or not check_backward_ad):
        raise AssertionError("gradcheck: these options need check_forward_ad=True")
    func, arguments = _on_dense(func, _as_tuple(inputs), bool(masked))
    if not (leaves := _differentiable(arguments)):
        raise ValueError("gradcheck needs at least one input that requires grad")
    if any(x.dtype not in (_core.float64, _core.complex128) for x in leaves):
        warn("gradcheck: an input is not of double precision, so the check will likely fail")
    ways: dict[str, tuple[bool, Callable[[_Jacobian], Tensor]]] = {
        "": (check_backward_ad, lambda j: j.backward()),
        " under vmap": (check_batched_grad, lambda j: j.backward(batched=True)),
        " computed with forward mode": (check_forward_ad, lambda j: j.forward()),
        " computed with forward mode under vmap": (check_batched_forward_grad, lambda j: j.forward(batched=True)),
    }

    def complaints(i: int, jacobian: _Jacobian) -> Iterator[str]:
        numerical = jacobian.numerical(eps)
        for way, (wanted, compute) in ways.items():
            if wanted and not (found := compute(jacobian)).allclose(numerical, rtol, atol * jacobian.slack):
                yield f"Jacobian{way} mismatch for input {i}:\nnumerical: {numerical}\nanalytical: {found}"
            if wanted and not way and not found.allclose(compute(jacobian), 0, nondet_tol):
                yield f"the gradient of input {i} differs between two runs by more than nondet_tol={nondet_tol}"
        if check_backward_ad and check_undefined_grad and not jacobian.takes_no_gradient():
            yield f"input {i} gets a gradient other than zero where the outputs have none"

    for i, x in enumerate(leaves):
        jacobian = _Jacobian(func, arguments, x, fast_mode)
        if x.numel() and jacobian.weights.numel() and (complaint := next(complaints(i, jacobian), None)):
            if raise_exception:
                raise GradcheckError(complaint)
            return False
    return True


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Any = None,
    *,
    gen_non_contig_grad_outputs: bool = False,
    check_fwd_over_rev: bool = False,
    check_rev_over_rev: bool = True,
    **options: Any,
) -> bool:
    """gradcheck() of the function's gradient, by a second backward pass or by forward mode."""
    arguments = _as_tuple(inputs)
    if grad_outputs is None:
        outputs = _differentiable(_as_tuple(func(*arguments)))
        draws = [_C.randn(*y.shape, 1 + gen_non_contig_grad_outputs, dtype=y.dtype, device=y.device) for y in outputs]
        grad_outputs = [draw[..., 0].requires_grad_() for draw in draws]
    wanted = [isinstance(value, Tensor) and value.requires_grad for value in arguments]

    def gradient(*values: Any) -> tuple[Tensor, ...]:
        given, seeds = values[: len(arguments)], values[len(arguments) :]
        leaves = [x.requires_grad_() for x, is_wanted in zip(given, wanted) if is_wanted]
        roots = _differentiable(_as_tuple(func(*given)))
        return grad(roots, leaves, seeds, create_graph=True, materialize_grads=True)

    options = {"check_forward_ad": check_fwd_over_rev, "check_backward_ad": check_rev_over_rev} | options
    return gradcheck(gradient, arguments + _as_tuple(grad_outputs), **options)
