"""Older names."""

from tallow.utils._pytree import SUPPORTED_NODES, TreeSpec, tree_is_leaf

_is_leaf = tree_is_leaf


class _Leaves(type):
    def __call__(cls) -> TreeSpec:
        return TreeSpec()

    def __instancecheck__(cls, spec: object) -> bool:
        return isinstance(spec, TreeSpec) and spec.is_leaf()


class LeafSpec(metaclass=_Leaves):
    """The shape of a single leaf."""


_list_flatten, _list_unflatten, _list_flatten_with_keys = SUPPORTED_NODES[list]
