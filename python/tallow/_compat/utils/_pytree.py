"""Older names."""

from tallow.utils._pytree import TreeSpec, tree_is_leaf

_is_leaf = tree_is_leaf


class _Leaves(type):
    def __call__(cls) -> TreeSpec:
        return TreeSpec()

    def __instancecheck__(cls, spec: object) -> bool:
        return isinstance(spec, TreeSpec) and spec.is_leaf()


class LeafSpec(metaclass=_Leaves):
    """The shape of a single leaf."""
