from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.autograd.grad_mode import no_grad
from tallow.optim._line_search import Point, strong_wolfe
from tallow.optim._rule import require
from tallow.optim.optimizer import Optimizer, ParamsT, _evaluate


def _as_reals(tensor: Tensor) -> Tensor:
    return _core.view_as_real(tensor) if tensor.is_complex() else tensor


def _largest(vector: Tensor) -> float:
    return float(vector.abs().max())


def _remember(state: dict[str, Any], grad: Tensor, most: int) -> None:
    """Adds the latest move to the history, if the curvature along it is positive."""
    moved, change = state["d"] * state["t"], grad - state["prev_flat_grad"]
    curvature = change.dot(moved)
    if curvature > 1e-10:
        for name, latest in (("old_dirs", change), ("old_stps", moved), ("ro", 1 / curvature)):
            state[name] = [*state[name], latest][-most:]
        state["H_diag"] = curvature / change.dot(change)


def _direction(state: dict[str, Any], grad: Tensor) -> Tensor:
    """Minus the gradient, times the inverse Hessian that the history implies."""
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"], strict=True))
    direction: Tensor = -grad
    weights = []
    for change, moved, inverse_curvature in reversed(history):
        weights.append(moved.dot(direction) * inverse_curvature)
        direction = direction.sub(change * weights[-1])
    direction = direction.mul(state["H_diag"])
    for change, moved, inverse_curvature in history:
        direction = direction.add(moved * (weights.pop() - change.dot(direction) * inverse_curvature))
    return direction


class LBFGS(Optimizer):
    """A quasi-Newton method with limited memory, which calls its closure several times a step."""

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        require(lr >= 0, "lr", lr, "at least 0")
        require(history_size >= 1, "history_size", history_size, "at least 1")
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError(f"LBFGS takes one parameter group, not {len(self.param_groups)}")

    @property
    def _params(self) -> list[Tensor]:
        params: list[Tensor] = self.param_groups[0]["params"]
        return params

    def _measure(self, closure: Callable[[], Any]) -> tuple[Any, Tensor]:
        """The loss, and all the gradients as one vector."""
        loss = _evaluate(closure)
        self.state[self._params[0]]["func_evals"] += 1
        grads = [_core.zeros_like(param) if param.grad is None else param.grad for param in self._params]
        return loss, _core.cat([_as_reals(grad).reshape(-1) for grad in grads])

    def _move(self, origin: list[Tensor], direction: Tensor, distance: float) -> None:
        params = [_as_reals(param) for param in self._params]
        for param, start, piece in zip(params, origin, direction.split([p.numel() for p in params]), strict=True):
            param.copy_(_as_reals(start).add(piece.view(param.shape), alpha=distance))

    def _search(self, closure: Callable[[], Any], start: Point, direction: Tensor, distance: float, most: int) -> Point:
        origin = [param.clone() for param in self._params]

        def probe(distance: float) -> Point:
            self._move(origin, direction, distance)
            loss, grad = self._measure(closure)
            return Point(distance, float(loss), float(grad.dot(direction)), grad)

        found = strong_wolfe(
            probe, start, distance, self.param_groups[0]["tolerance_change"] / _largest(direction), most
        )
        self._move(origin, direction, found.distance)
        return found

    def _descend(self, closure: Callable[[], Any], state: dict[str, Any], loss: float, grad: Tensor) -> None:
        options = self.param_groups[0]
        tolerance, last_call = options["tolerance_change"], state["func_evals"] - 1 + options["max_eval"]
        for iterations_left in reversed(range(options["max_iter"])):
            if _largest(grad) <= options["tolerance_grad"]:
                return
            distance = float(options["lr"])
            if state["n_iter"] == 0:
                state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
                distance *= min(1.0, 1 / float(grad.abs().sum()))
            else:
                _remember(state, grad, options["history_size"])
            direction = _direction(state, grad)
            state.update(n_iter=state["n_iter"] + 1, d=direction, t=distance, prev_flat_grad=grad, prev_loss=loss)
            here = Point(0.0, loss, float(grad.dot(direction)), grad)
            if here.slope > -tolerance:
                return
            if options["line_search_fn"] is not None:
                calls_left = max(last_call - state["func_evals"], 0) + 1
                state["t"], loss, _, grad = self._search(closure, here, direction, distance, calls_left)
            else:
                self._move(self._params, direction, distance)
                if iterations_left:
                    measured, grad = self._measure(closure)
                    loss = float(measured)
            if state["func_evals"] >= last_call:
                return
            if _largest(direction) * state["t"] <= tolerance or abs(loss - here.loss) < tolerance:
                return

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Makes up to max_iter moves, and returns the loss from before the first."""
        if (search := self.param_groups[0]["line_search_fn"]) not in (None, "strong_wolfe"):
            raise RuntimeError(f"line_search_fn must be None or 'strong_wolfe', not {search!r}")
        state = self.state[self._params[0]]
        state.setdefault("func_evals", 0)
        state.setdefault("n_iter", 0)
        with no_grad():
            loss, grad = self._measure(closure)
            self._descend(closure, state, float(loss), grad)
        return loss
