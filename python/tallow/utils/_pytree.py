"""Nests of containers, taken apart into their leaves and put together again. Libraries register their own types."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Context = Any
PyTree = Any
_IsLeaf = Callable[[Any], bool] | None


class NodeDef(NamedTuple):
    """How one type of container is taken apart, into its children and a context, and made from those."""

    flatten_fn: Callable[[Any], tuple[Iterable[Any], Context]]
    unflatten_fn: Callable[[list[Any], Context], Any]


def _dict_flatten(mapping: dict[Any, Any]) -> tuple[list[Any], Context]:
    return list(mapping.values()), list(mapping)


def _dict_flatten_with_keys(mapping: dict[Any, Any]) -> tuple[list[tuple[Any, Any]], Context]:
    return list(mapping.items()), list(mapping)


def _dict_unflatten(values: Iterable[Any], keys: Context) -> dict[Any, Any]:
    return dict(zip(keys, values))


SUPPORTED_NODES: dict[Any, NodeDef] = {
    tuple: NodeDef(lambda items: (items, None), lambda items, _: tuple(items)),
    list: NodeDef(lambda items: (items, None), lambda items, _: items),
    dict: NodeDef(_dict_flatten, _dict_unflatten),
    collections.namedtuple: NodeDef(lambda items: (items, type(items)), lambda items, kind: kind(*items)),
    collections.deque: NodeDef(lambda items: (items, items.maxlen), collections.deque),
    collections.OrderedDict: NodeDef(_dict_flatten, lambda values, keys: collections.OrderedDict(zip(keys, values))),
    collections.defaultdict: NodeDef(
        lambda mapping: (mapping.values(), (mapping.default_factory, list(mapping))),
        lambda values, context: collections.defaultdict(context[0], zip(context[1], values)),
    ),
}


def register_pytree_node(
    cls: type,
    flatten_fn: Callable[[Any], tuple[Iterable[Any], Context]],
    unflatten_fn: Callable[[list[Any], Context], Any],
    **for_export: object,
) -> None:
    """Makes a type a container. The keywords serve only key paths and export, which are not built."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already registered as a pytree node")
    SUPPORTED_NODES[cls] = NodeDef(flatten_fn, unflatten_fn)


_register_pytree_node = register_pytree_node


@dataclasses.dataclass
class TreeSpec:
    """The shape of a nest. A leaf's has no type."""

    type: Any = None
    context: Context = None
    children_specs: list[TreeSpec] = dataclasses.field(default_factory=list)

    @property
    def num_leaves(self) -> int:
        """How many leaves the nest has."""
        return sum(child.num_leaves for child in self.children_specs) if self.type else 1


def tree_flatten(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """Returns a nest's leaves in order, and its shape."""
    leaves = []

    def visit(node: Any) -> TreeSpec:
        is_named = isinstance(node, tuple) and hasattr(node, "_make") and type(node) not in SUPPORTED_NODES
        kind = collections.namedtuple if is_named else type(node)
        if kind not in SUPPORTED_NODES or (is_leaf and is_leaf(node)):
            leaves.append(node)
            return TreeSpec()
        children, context = SUPPORTED_NODES[kind].flatten_fn(node)
        return TreeSpec(kind, context, [visit(child) for child in children])

    spec = visit(tree)
    return leaves, spec


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """Builds a nest of that shape from its leaves."""
    left = list(leaves)[::-1]
    if len(left) != treespec.num_leaves:
        raise ValueError(f"tree_unflatten: {len(left)} leaves were given for a tree of {treespec.num_leaves}")

    def build(spec: TreeSpec) -> Any:
        if not spec.type:
            return left.pop()
        return SUPPORTED_NODES[spec.type].unflatten_fn([build(child) for child in spec.children_specs], spec.context)

    return build(treespec)


def tree_leaves(tree: PyTree, is_leaf: _IsLeaf = None) -> list[Any]:
    """Returns a nest's leaves in order."""
    return tree_flatten(tree, is_leaf)[0]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """Applies a function to each leaf, with the matching leaves of any other nests of the same shape."""
    columns, specs = zip(*(tree_flatten(each, is_leaf) for each in (tree, *rests)))
    if any(spec != specs[0] for spec in specs):
        raise ValueError("tree_map: the trees differ in shape")
    return tree_unflatten([func(*row) for row in zip(*columns)], specs[0])


def tree_map_only(kinds: Any, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """Applies a function to the leaves of some types, and keeps the others."""
    return tree_map(lambda leaf: func(leaf) if isinstance(leaf, kinds) else leaf, tree, is_leaf=is_leaf)
