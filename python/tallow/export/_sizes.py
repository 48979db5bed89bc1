"""Finds out whether a recorded graph holds at other sizes, by running it there on tensors with no data."""

from __future__ import annotations

import contextlib
import operator
from typing import Any

from tallow import _C
from tallow._C import Tensor
from tallow._caller import warn
from tallow.export.dynamic_shapes import Dim
from tallow.fx import Node, map_arg
from tallow.fx.graph_module import _fetch
from tallow.jit._calls import TracerWarning, expect, on_meta, to_meta
from tallow.jit._recorder import Recorder

_ORDERINGS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
_LARGEST = 2**24  # of the sizes worth trying
_FROM_DATA = (
    "{} turns a value that depends on the inputs' data into a Python one, "
    "so the graph holds only for inputs like the example"
)
_FIXES = (
    "{} turns a size into a Python value, which fixes the dynamic dimension {}. "
    "Avoid int(), range() and branches on it (sym_int and sym_max stay symbolic), or make it static"
)

Sizes = dict[str, int]  # by the name of a Dim that others may derive from
Values = dict[Node, Any]


class ConstraintViolationError(RuntimeError):
    """The program does not allow the sizes that were asked for."""


def read_sizes(names: list[str], tensors: list[Tensor], free: list[dict[int, Dim]]) -> Sizes:
    """Each named size of some inputs. Raises if one is out of its range, or not the same everywhere."""
    sizes: Sizes = {}
    for name, tensor, dims in zip(names, tensors, free):
        for axis, dim in dims.items():
            size = tensor.shape[axis]
            root, rest = divmod(size - dim._offset, dim._scale)
            if rest or not dim.min <= size <= dim.max or sizes.setdefault(dim._root, root) != root:
                known = (
                    f"{dim._root} is {sizes[dim._root]}"
                    if sizes.get(dim._root, root) != root
                    else f"its range is [{dim.min}, {dim.max}]"
                )
                raise ConstraintViolationError(
                    f"dimension {axis} of {name} is {size}, which cannot be {dim.__name__}: {known}"
                )
    return sizes


class Survey:
    """Runs of a graph at several sizes. `fixed` gets the names of those that the program has made constants of."""

    def __init__(self, recorder: Recorder, free: list[dict[int, Dim]]) -> None:
        self.recorder, self.free = recorder, free
        self.example = read_sizes(
            [each.name for each in recorder.inputs], [each.tensor for each in recorder.inputs], free
        )
        self.checks = [
            node for node in recorder.graph.find_nodes(op="call_function", target=expect) if "is_own" in node.meta
        ]
        self.nodes = [
            node
            for node in recorder.graph.nodes
            if node.op not in ("placeholder", "output") and node.target is not expect
        ]
        self.fixed: set[str] = set()
        self.runs: list[tuple[Sizes, Values]] = []
        self.known: Values = {}
        if self.example or self.checks:
            self.known = self._run(self.example)[0]
            self.nodes = [node for node in self.nodes if node in self.known]  # the others need the data
        for sizes, must_finish in self._trials():
            values, has_finished = self._run(sizes, stops=True)
            if has_finished or not must_finish:
                self.runs.append((sizes, values))

    def _evaluate(self, node: Node, values: Values) -> Any:
        if node.op == "get_attr":
            constant = _fetch(self.recorder.root, node.target)
            return to_meta(constant) if constant.ndim else constant.detach().cpu().clone()  # it may serve as a number
        function = getattr(Tensor, node.target) if node.op == "call_method" else node.target
        return on_meta(function, *map_arg((node.args, node.kwargs), values.__getitem__))

    def _run(self, sizes: Sizes, stops: bool = False) -> tuple[Values, bool]:
        values: Values = {}
        for (_, tensor, node), dims in zip(self.recorder.inputs, self.free):
            shape = [
                sizes[dims[i]._root] * dims[i]._scale + dims[i]._offset if i in dims else n
                for i, n in enumerate(tensor.shape)
            ]
            values[node] = _C.empty(shape, dtype=tensor.dtype, device="meta") if dims else to_meta(tensor)
        for node in self.nodes:
            if node not in values:
                with contextlib.suppress(Exception):
                    values[node] = self._evaluate(node, values)
                if stops and node not in values:
                    return values, False
        return values, True

    def _allows(self, sizes: Sizes) -> bool:
        dims = (dim for dims in self.free for dim in dims.values())
        return all(max(dim.min, 1) <= sizes[dim._root] * dim._scale + dim._offset <= dim.max for dim in dims)

    def _trials(self) -> list[tuple[Sizes, bool]]:
        """Sizes to try. Those that were equal change together, unless the graph runs to its end with them apart."""
        compared = (item for node in self.nodes if node.target in _ORDERINGS for item in node.args)
        edges = {item + step for item in compared if type(item) is int and item < _LARGEST for step in (0, 1)}
        edges |= {
            (bound - dim._offset) // dim._scale
            for dims in self.free
            for dim in dims.values()
            for bound in (dim.min, dim.max)
            if bound < _LARGEST
        }
        trials = [({name: size * factor for name, size in self.example.items()}, False) for factor in (2, 3)]
        for name, size in self.example.items():
            equal = [other for other in self.example if self.example[other] == size]
            for other in (size + 1, 2 * size, 64 * size + 1, 1, *sorted(edges)[-12:]):
                trials.append((self.example | dict.fromkeys(equal, other), False))
                trials.append((self.example | {name: other}, len(equal) > 1))
        distinct = {tuple(sizes.items()): (sizes, must_finish) for sizes, must_finish in reversed(trials)}
        return [trial for trial in reversed(distinct.values()) if trial[0] != self.example and self._allows(trial[0])]

    def judge(self, is_strict: bool) -> None:
        """Warns of each value that the program relied on and that is not always the same.

        If `is_strict`, it raises instead where that leaves a dimension one size only, or the value comes from data.
        """
        problems: dict[str, bool] = {}
        may_be_fixed = {dim._root for dims in self.free for dim in dims.values() if dim._may_be_fixed}
        for check in self.checks:
            node, traced, place, _ = check.args
            if node not in self.known:
                problems[_FROM_DATA.format(place)] = not check.meta["is_own"]
                continue
            outcomes = [(sizes, values[node] == traced) for sizes, values in self.runs if node in values]
            moved = {
                name: [holds for sizes, holds in outcomes if sizes[name] != size] for name, size in self.example.items()
            }
            fixed = {name for name, results in moved.items() if results and not any(results)}
            failures = [sizes for sizes, holds in outcomes if not holds]
            self.fixed |= fixed & may_be_fixed
            if fixed - may_be_fixed:
                sizes = ", ".join(f"{name}={self.example[name]}" for name in sorted(fixed))
                problems[_FIXES.format(place, sizes)] = True
            elif failures and not fixed:
                sizes = ", ".join(f"{name}={size}" for name, size in failures[0].items())
                problems.setdefault(
                    f"{place} relies on a size, so the graph may be wrong at some others, such as {sizes}", False
                )
        problems |= {
            f"{escape} leaves the graph, which would hold what is made of it as a constant": True
            for escape in self.recorder.escapes
        }
        if is_strict and any(problems.values()):
            raise ConstraintViolationError("\n".join(problem for problem, is_fatal in problems.items() if is_fatal))
        for problem in problems:
            warn(problem, TracerWarning)

    def shape_of(self, node: Node) -> list[int | str | None] | None:
        """For each dimension of a node's value: its one size, the name of the Dim that it equals, or None."""
        if node not in self.known:
            return None
        runs = [(self.example, self.known), *((sizes, values) for sizes, values in self.runs if node in values)]
        shape: list[int | str | None] = []
        for axis, size in enumerate(self.known[node].shape):
            names = (name for name in self.example if all(v[node].shape[axis] == sizes[name] for sizes, v in runs))
            is_constant = len(runs) > 1 and all(values[node].shape[axis] == size for _, values in runs)
            shape.append(size if is_constant else next(names, None))
        return shape
