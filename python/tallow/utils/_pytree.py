"""Nests of containers, taken apart into their leaves and put together again. Libraries register their own types."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from tallow._types import _Result

Context: TypeAlias = Any
DumpableContext: TypeAlias = Any
KeyEntry: TypeAlias = Any
KeyPath: TypeAlias = tuple[KeyEntry, ...]
PyTree: TypeAlias = Any
FlattenFunc: TypeAlias = Callable[[Any], tuple[Iterable[Any], Context]]
UnflattenFunc: TypeAlias = Callable[[list[Any], Context], Any]
_IsLeaf: TypeAlias = Callable[[Any], bool] | None


@dataclasses.dataclass(frozen=True)
class SequenceKey:
    """A child's place in a sequence."""

    idx: int

    def __str__(self) -> str:
        return f"[{self.idx}]"

    def get(self, sequence: Any) -> Any:
        return sequence[self.idx]


@dataclasses.dataclass(frozen=True)
class MappingKey:
    """A child's key in a mapping."""

    key: Hashable

    def __str__(self) -> str:
        return f"[{self.key!r}]"

    def get(self, mapping: Any) -> Any:
        return mapping[self.key]


@dataclasses.dataclass(frozen=True)
class GetAttrKey:
    """A child's name in an object."""

    name: str

    def __str__(self) -> str:
        return f".{self.name}"

    def get(self, obj: Any) -> Any:
        return getattr(obj, self.name)


class NodeDef(NamedTuple):
    """How one type of container is taken apart, into its children and a context, and made from those."""

    flatten_fn: FlattenFunc
    unflatten_fn: UnflattenFunc
    flatten_with_keys_fn: FlattenFunc | None = None


def _dict_flatten(mapping: dict[Any, Any]) -> tuple[list[Any], Context]:
    return list(mapping.values()), list(mapping)


def _dict_flatten_with_keys(mapping: dict[Any, Any]) -> tuple[list[tuple[Any, Any]], Context]:
    return [(MappingKey(key), value) for key, value in mapping.items()], list(mapping)


def _dict_unflatten(values: Iterable[Any], keys: Context) -> dict[Any, Any]:
    return dict(zip(keys, values))


def _node(flatten: FlattenFunc, unflatten: UnflattenFunc, keys: Callable[[Any], Iterable[KeyEntry]]) -> NodeDef:
    return NodeDef(flatten, unflatten, lambda node: (list(zip(keys(node), flatten(node)[0])), flatten(node)[1]))


def _places(items: Sequence[Any]) -> Iterator[SequenceKey]:
    return map(SequenceKey, range(len(items)))


def _keys(mapping: Iterable[Hashable]) -> Iterator[MappingKey]:
    return map(MappingKey, mapping)


def _fields(items: Any) -> Iterator[GetAttrKey]:
    return map(GetAttrKey, items._fields)


SUPPORTED_NODES: dict[Any, NodeDef] = {
    tuple: _node(lambda items: (items, None), lambda items, _: tuple(items), _places),
    list: _node(lambda items: (items, None), lambda items, _: items, _places),
    dict: _node(_dict_flatten, _dict_unflatten, _keys),
    _Result: _node(lambda items: (items, type(items)), lambda items, kind: kind(items), _places),
    collections.namedtuple: _node(lambda items: (items, type(items)), lambda items, kind: kind(*items), _fields),
    collections.deque: _node(lambda items: (items, items.maxlen), collections.deque, _places),
    collections.OrderedDict: _node(_dict_flatten, lambda items, keys: collections.OrderedDict(zip(keys, items)), _keys),
    collections.defaultdict: _node(
        lambda mapping: (mapping.values(), (mapping.default_factory, list(mapping))),
        lambda values, context: collections.defaultdict(context[0], zip(context[1], values)),
        _keys,
    ),
}


def _register_pytree_node(
    cls: type,
    flatten_fn: FlattenFunc,
    unflatten_fn: UnflattenFunc,
    *,
    flatten_with_keys_fn: FlattenFunc | None = None,
    **for_export: object,
) -> None:
    SUPPORTED_NODES[cls] = NodeDef(flatten_fn, unflatten_fn, flatten_with_keys_fn)


def register_pytree_node(cls: type, flatten_fn: FlattenFunc, unflatten_fn: UnflattenFunc, **options: Any) -> None:
    """Makes a type a container. Key paths need `flatten_with_keys_fn`; other keywords serve only exported files."""
    if cls in SUPPORTED_NODES:
        raise ValueError(f"{cls} is already registered as a pytree node")
    _register_pytree_node(cls, flatten_fn, unflatten_fn, **options)


def _deregister_pytree_node(cls: type) -> None:
    del SUPPORTED_NODES[cls]


def register_dataclass(cls: type, *, serialized_type_name: str | None = None) -> None:
    """Makes a dataclass a container of those of its fields that are not None."""
    names = [field.name for field in dataclasses.fields(cls) if field.init]

    def present(node: Any) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(node, name)) is not None}

    SUPPORTED_NODES[cls] = _node(
        lambda node: _dict_flatten(present(node)),
        lambda values, keys: cls(**dict.fromkeys(names) | dict(zip(keys, values))),
        lambda node: map(GetAttrKey, present(node)),
    )


def register_constant(cls: type) -> None:
    """Makes a type's instances a part of a nest's shape, with no leaves."""
    SUPPORTED_NODES[cls] = _node(lambda node: ((), node), lambda _, node: node, lambda _: ())


def is_namedtuple_instance(obj: object) -> bool:
    """Tells whether this is an instance of a class that `namedtuple` made."""
    return isinstance(obj, tuple) and hasattr(obj, "_make")


def _get_node_type(node: Any) -> Any:
    if type(node) in SUPPORTED_NODES or not isinstance(node, tuple):
        return type(node)
    return _Result if isinstance(node, _Result) else collections.namedtuple if hasattr(node, "_make") else type(node)


def tree_is_leaf(tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Tells whether this is no container."""
    return _get_node_type(tree) not in SUPPORTED_NODES or bool(is_leaf and is_leaf(tree))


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

    @property
    def num_children(self) -> int:
        """How many items the outermost container has."""
        return len(self.children_specs)

    def children(self) -> list[TreeSpec]:
        """The shapes of the outermost container's items."""
        return list(self.children_specs)

    def child(self, index: int) -> TreeSpec:
        """The shape of one of the outermost container's items."""
        return self.children_specs[index]

    def is_leaf(self) -> bool:
        """Tells whether the nest is a single leaf."""
        return self.type is None

    def unflatten(self, leaves: Iterable[Any]) -> PyTree:
        """Builds a nest of this shape from its leaves."""
        return tree_unflatten(leaves, self)

    def flatten_up_to(self, tree: PyTree) -> list[PyTree]:
        """Returns the parts of a nest that stand where this shape has leaves. A dictionary's order may differ."""
        if self.is_leaf():
            return [tree]
        if _get_node_type(tree) is not self.type:
            raise ValueError(f"the trees differ in shape: one has a {self.type} where the other has a {type(tree)}")
        children, context = SUPPORTED_NODES[self.type].flatten_fn(tree)
        if self.type in (dict, collections.OrderedDict) and set(context) == set(self.context):
            children, context = [tree[key] for key in self.context], self.context
        if len(children := list(children)) != self.num_children or context != self.context:
            raise ValueError(f"the trees differ in shape: the keys or the lengths of two of {self.type} differ")
        return [part for spec, child in zip(self.children_specs, children) for part in spec.flatten_up_to(child)]


def treespec_leaf() -> TreeSpec:
    """The shape of a single leaf."""
    return TreeSpec()


def _flatten(node: PyTree, is_leaf: _IsLeaf, leaves: list[Any]) -> TreeSpec:
    if tree_is_leaf(node, is_leaf):
        leaves.append(node)
        return TreeSpec()
    children, context = SUPPORTED_NODES[kind := _get_node_type(node)].flatten_fn(node)
    return TreeSpec(kind, context, [_flatten(child, is_leaf, leaves) for child in children])


def tree_flatten(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[Any], TreeSpec]:
    """Returns a nest's leaves in order, and its shape."""
    leaves: list[Any] = []
    return leaves, _flatten(tree, is_leaf, leaves)


def _build(spec: TreeSpec, leaves: Iterator[Any]) -> PyTree:
    if not spec.type:
        return next(leaves)
    return SUPPORTED_NODES[spec.type].unflatten_fn([_build(each, leaves) for each in spec.children_specs], spec.context)


def tree_unflatten(leaves: Iterable[Any], treespec: TreeSpec) -> PyTree:
    """Builds a nest of that shape from its leaves."""
    if len(leaves := list(leaves)) != treespec.num_leaves:
        raise ValueError(f"tree_unflatten: {len(leaves)} leaves were given for a tree of {treespec.num_leaves}")
    return _build(treespec, iter(leaves))


def tree_leaves(tree: PyTree, is_leaf: _IsLeaf = None) -> list[Any]:
    """Returns a nest's leaves in order."""
    return tree_flatten(tree, is_leaf)[0]


def tree_iter(tree: PyTree, is_leaf: _IsLeaf = None) -> Iterator[Any]:
    """Yields a nest's leaves in order."""
    return iter(tree_leaves(tree, is_leaf))


def arg_tree_leaves(*args: PyTree, **kwargs: PyTree) -> list[Any]:
    """Returns the leaves of all the arguments."""
    return tree_leaves((args, kwargs))


def tree_structure(tree: PyTree, is_leaf: _IsLeaf = None) -> TreeSpec:
    """Returns a nest's shape."""
    return tree_flatten(tree, is_leaf)[1]


def tree_map(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """Applies a function to each leaf, with the matching parts of any other nests."""
    leaves, spec = tree_flatten(tree, is_leaf)
    return spec.unflatten([func(*row) for row in zip(leaves, *map(spec.flatten_up_to, rests))])


def tree_map_(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """Calls a function on each leaf for its effect, and returns the nest itself."""
    tree_map(func, tree, *rests, is_leaf=is_leaf)
    return tree


def _only(kinds: Any, func: Callable[[Any], Any]) -> Callable[[Any], Any]:
    is_test = callable(kinds) and not isinstance(kinds, type)
    return lambda leaf: func(leaf) if (kinds(leaf) if is_test else isinstance(leaf, kinds)) else leaf


def tree_map_only(kinds: Any, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """Applies a function to the leaves of some types, or those that pass a test, and keeps the others."""
    return tree_map(_only(kinds, func), tree, is_leaf=is_leaf)


def tree_map_only_(kinds: Any, func: Callable[[Any], Any], tree: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """Calls a function on the leaves of some types for its effect, and returns the nest itself."""
    return tree_map_(_only(kinds, func), tree, is_leaf=is_leaf)


def tree_all(pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Tells whether every leaf passes a test."""
    return all(map(pred, tree_leaves(tree, is_leaf)))


def tree_any(pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Tells whether any leaf passes a test."""
    return any(map(pred, tree_leaves(tree, is_leaf)))


def tree_all_only(kinds: Any, pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Tells whether every leaf of some types passes a test."""
    return tree_all(lambda leaf: not isinstance(leaf, kinds) or pred(leaf), tree, is_leaf)


def tree_any_only(kinds: Any, pred: Callable[[Any], bool], tree: PyTree, is_leaf: _IsLeaf = None) -> bool:
    """Tells whether any leaf of some types passes a test."""
    return tree_any(lambda leaf: isinstance(leaf, kinds) and pred(leaf), tree, is_leaf)


def tree_leaves_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> list[tuple[KeyPath, Any]]:
    """Returns each leaf with the keys that lead to it."""
    if tree_is_leaf(tree, is_leaf):
        return [((), tree)]
    if (with_keys := SUPPORTED_NODES[_get_node_type(tree)].flatten_with_keys_fn) is None:
        raise ValueError(f"{type(tree)} was registered without flatten_with_keys_fn, so its items have no keys")
    children = with_keys(tree)[0]
    return [((key, *path), leaf) for key, child in children for path, leaf in tree_leaves_with_path(child, is_leaf)]


def tree_flatten_with_path(tree: PyTree, is_leaf: _IsLeaf = None) -> tuple[list[tuple[KeyPath, Any]], TreeSpec]:
    """Returns each leaf with the keys that lead to it, and the nest's shape."""
    return tree_leaves_with_path(tree, is_leaf), tree_structure(tree, is_leaf)


def tree_map_with_path(func: Callable[..., Any], tree: PyTree, *rests: PyTree, is_leaf: _IsLeaf = None) -> PyTree:
    """As `tree_map`, with the keys that lead to each leaf as a first argument."""
    pairs, spec = tree_flatten_with_path(tree, is_leaf)
    return spec.unflatten([func(*pair, *others) for pair, *others in zip(pairs, *map(spec.flatten_up_to, rests))])


def keystr(kp: KeyPath) -> str:
    """A path as Python would spell it, such as `[0]['a']`."""
    return "".join(map(str, kp))


def _broadcast_to_and_flatten(tree: PyTree, treespec: TreeSpec, is_leaf: _IsLeaf = None) -> list[Any] | None:
    """Repeats each leaf of a shallower nest for the leaves below its place in a shape. None if they do not agree."""
    if tree_is_leaf(tree, is_leaf):
        return [tree] * treespec.num_leaves
    children, context = SUPPORTED_NODES[kind := _get_node_type(tree)].flatten_fn(tree)
    if (kind, context, len(children := list(children))) != (treespec.type, treespec.context, treespec.num_children):
        return None
    parts = [_broadcast_to_and_flatten(child, spec, is_leaf) for child, spec in zip(children, treespec.children_specs)]
    return None if None in parts else [leaf for part in parts for leaf in part or ()]
