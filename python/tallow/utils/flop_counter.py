"""Counting the floating-point operations of products, convolutions and attention, forward and backward."""

from __future__ import annotations

import collections
import importlib
from dataclasses import dataclass
from typing import Any, Self

from tallow import _C, _unbuilt
from tallow.nn.modules.module import Module, register_module_forward_hook, register_module_forward_pre_hook

__all__ = ["FlopCounterMode"]


@dataclass
class _Run:
    """One call of a module, and the numbers of the graph's nodes that it made."""

    name: str
    first_node: int
    end_node: int = 0


class FlopCounterMode:
    """Counts inside its `with` block, in all and for each module, and prints a table at the end if `display`.

    A multiplication and an addition count as two. It counts what is asked for, on `meta` too, whether or not that runs.
    """

    def __init__(self, mods: Any = None, depth: int = 2, display: bool = True, custom_mapping: Any = None) -> None:
        if custom_mapping:
            _unbuilt.refuse("FlopCounterMode's custom_mapping, as it counts below the ops")
        self.depth, self.display = depth, display
        self.flop_counts: dict[str, dict[Any, int]] = collections.defaultdict(lambda: collections.defaultdict(int))
        self._names: dict[Module, str] = {}
        self._runs: list[_Run] = []
        self._open: list[_Run] = []
        for module in [mods] if isinstance(mods, Module) else mods or ():
            self._name(module)

    def _name(self, module: Module) -> str:
        if module not in self._names:
            self._names = {
                inner: name for name, inner in module.named_modules(prefix=type(module).__name__)
            } | self._names
        return self._names[module]

    def _collect(self) -> None:
        aten = importlib.import_module("tallow.ops").aten
        for kind, count, node in _C._take_flops():
            runs = [run for run in self._runs if run.first_node <= node < run.end_node] if node else self._open
            for name in {"Global", *(run.name for run in runs)}:
                self.flop_counts[name][getattr(aten, kind)] += count

    def _begin(self, module: Module, args: Any) -> None:
        self._collect()
        self._open.append(_Run(self._name(module), _C._next_node_number()))

    def _end(self, module: Module, args: Any, result: Any) -> None:
        self._collect()
        self._runs.append(self._open.pop())
        self._runs[-1].end_node = _C._next_node_number()

    def __enter__(self) -> Self:
        _C._count_flops(True)
        self.flop_counts.clear()
        self._hooks = (
            register_module_forward_pre_hook(self._begin),
            register_module_forward_hook(self._end, always_call=True),
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._collect()
        _C._count_flops(False)
        for hook in self._hooks:
            hook.remove()
        self._runs.clear()
        if self.display:
            print(self.get_table())

    def get_flop_counts(self) -> dict[str, dict[Any, int]]:
        """For "Global" and for each module's name, the count of each kind of op."""
        self._collect()
        return {name: dict(counts) for name, counts in self.flop_counts.items()}

    def get_total_flops(self) -> int:
        """The count over everything."""
        return sum(self.get_flop_counts().get("Global", {}).values())

    def get_table(self, depth: int | None = None) -> str:
        """The counts as text, for modules down to a depth."""
        total, lines = self.get_total_flops() or 1, [f"{'Module':40} {'FLOP':>22} {'% Total':>8}"]
        for name, counts in sorted(self.get_flop_counts().items(), key=lambda item: (item[0] != "Global", item[0])):
            if name.count(".") < (depth or self.depth):
                rows = [(name, sum(counts.values())), *((f" - {op}", count) for op, count in counts.items())]
                lines += [
                    f"{' ' * name.count('.') + label:40} {count:22,} {count / total:8.2%}" for label, count in rows
                ]
        return "\n".join(lines)
