"""Finds a pattern in a graph, and puts another graph in its place."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from tallow._C import Tensor
from tallow.fx._symbolic_trace import symbolic_trace
from tallow.fx.graph_module import GraphModule, _fetch, _install
from tallow.fx.node import Node, _leaves, map_arg

__all__ = ["Match", "replace_pattern"]


class Match(NamedTuple):
    """One occurrence: the pattern's last result, and for each of the pattern's nodes what it stood for."""

    anchor: Node
    nodes_map: dict[Node, Any]


def _same_member(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, Tensor) and isinstance(theirs, Tensor):
        return ours.dtype == theirs.dtype and ours.equal(theirs.to(ours.device))
    return ours is theirs


def _matches(wanted: Any, found: Any, pairs: dict[Node, Any]) -> bool:
    """Whether part of a pattern fits part of a graph, given the pairs so far, to which it adds."""
    if isinstance(wanted, Node):
        if wanted in pairs or wanted.op == "placeholder":
            return bool(pairs.setdefault(wanted, found) == found)
        if not isinstance(found, Node) or wanted.op != found.op:
            return False
        pairs[wanted] = found
        if wanted.op == "get_attr":
            return _same_member(*(_fetch(node.graph.owning_module, node.target) for node in (wanted, found)))
        is_same = wanted.target == found.target
        return is_same and _matches((wanted.args, wanted.kwargs), (found.args, found.kwargs), pairs)
    if isinstance(wanted, slice) and isinstance(found, slice):
        return _matches((wanted.start, wanted.stop, wanted.step), (found.start, found.stop, found.step), pairs)
    if isinstance(wanted, dict) and isinstance(found, dict):
        return wanted.keys() == found.keys() and all(_matches(wanted[key], found[key], pairs) for key in wanted)
    if isinstance(wanted, list | tuple) and isinstance(found, list | tuple):
        return len(wanted) == len(found) and all(_matches(*both, pairs) for both in zip(wanted, found))
    return type(wanted) is type(found) and bool(wanted == found)


def _inner(pairs: dict[Node, Any]) -> set[Node]:
    return {found for wanted, found in pairs.items() if wanted.op.startswith("call")}


def _occurrences(results: list[Node], nodes: list[Node], pairs: dict[Node, Any]) -> list[dict[Node, Any]]:
    if not results:
        return [pairs]
    fitting = [more for node in nodes if _matches(results[0], node, more := dict(pairs))]
    return [whole for more in fitting for whole in _occurrences(results[1:], nodes, more)]


def _adopt_members(gm: GraphModule, replacement: GraphModule) -> dict[str, str]:
    """Gives `gm` what the replacement refers to, under other names where those mean something else."""
    renamed = {}
    for node in replacement.graph.nodes:
        if node.op in ("get_attr", "call_module") and node.target not in renamed:
            name, value = node.target, _fetch(replacement, node.target)
            try:
                is_free = _fetch(gm, name) is value
            except AttributeError:
                is_free = True
            if not is_free:
                name = next(fresh for i in itertools.count(1) if not hasattr(gm, fresh := f"{node.name}_{i}"))
            renamed[node.target] = name
            _install(gm, name, value)
    return renamed


def replace_pattern(gm: GraphModule, pattern: Callable[..., Any], replacement: Callable[..., Any]) -> list[Match]:
    """Replaces each occurrence of one function's graph with another's, which has as many inputs and results.

    An occurrence is left alone if it overlaps an earlier one, or if a value from inside it is used elsewhere.
    """
    old, new = (each if isinstance(each, GraphModule) else symbolic_trace(each) for each in (pattern, replacement))
    old_inputs, new_inputs = (each.graph.find_nodes(op="placeholder") for each in (old, new))
    results = _leaves(old.graph.output_node().args)
    if len(old_inputs) != len(new_inputs) or len(results) != len(_leaves(new.graph.output_node().args)):
        raise ValueError("the pattern and its replacement must have as many inputs, and as many results")
    if not all(node.users for node in old_inputs) or not all(node.op.startswith("call") for node in results):
        raise ValueError("the pattern must use each of its inputs, and compute each of its results")
    graph, matches, taken = gm.graph, list[Match](), set[Node]()
    for pairs in _occurrences(results, list(graph.nodes), {}):
        inner = _inner(pairs)
        hidden = inner - {pairs[result] for result in results}
        is_fed_back = inner.intersection(_leaves([pairs[node] for node in old_inputs]))
        if not (inner & taken or is_fed_back) and all(node.users.keys() <= inner for node in hidden):
            matches.append(Match(results[-1], pairs))
            taken |= inner

    renamed, successors = _adopt_members(gm, new) if matches else {}, dict[Node, Node]()
    for _, pairs in matches:
        inner = _inner(pairs)
        copies = {
            ours: map_arg(pairs[theirs], lambda n: successors.get(n, n)) for ours, theirs in zip(new_inputs, old_inputs)
        }
        last = next(node for node in reversed(graph.nodes) if node in inner)
        users = {user for node in inner for user in node.users} - inner
        with graph.inserting_before(next(node for node in graph.nodes if node in users or node is last)):
            made = _leaves(graph.graph_copy(new.graph, copies))
        for source, node in copies.items():
            if source.op in ("get_attr", "call_module"):
                node.target = renamed[source.target]
        for result, successor in zip(results, made):
            successors[pairs[result]] = successor
            pairs[result].replace_all_uses_with(successor)
        for node in reversed(graph.nodes):
            if node in inner:
                graph.erase_node(node)
    graph.lint()
    gm.recompile()
    return matches
