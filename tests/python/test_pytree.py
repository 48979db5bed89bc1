"""Nests of containers."""

import collections
import dataclasses

import pytest
import torch
from torch.utils import _pytree as pytree

Pair = collections.namedtuple("Pair", "left right")


def test_the_results_of_an_op_are_a_container():
    doubled = pytree.tree_map(lambda t: t * 2, torch.tensor([1, 5]).max(0))
    assert (doubled.values.item(), doubled.indices.item()) == (10, 2)


def test_paths_lead_to_the_leaves():
    pairs, spec = pytree.tree_flatten_with_path({"a": [1, Pair(2, 3)], "b": None})
    assert [pytree.keystr(path) for path, _ in pairs] == ["['a'][0]", "['a'][1].left", "['a'][1].right", "['b']"]
    assert spec.unflatten("wxyz") == {"a": ["w", Pair("x", "y")], "b": "z"}


def test_other_trees_are_matched_by_key_and_may_be_deeper():
    assert pytree.tree_map(lambda a, b: (a, b), {"x": 1, "y": 2}, {"y": [4], "x": 3}) == {"x": (1, 3), "y": (2, [4])}
    with pytest.raises(ValueError):
        pytree.tree_map(max, [1, 2], [1])
    assert pytree._broadcast_to_and_flatten((0, None), pytree.tree_structure(([1, 2], 3))) == [0, 0, None]


def test_a_dataclass_can_be_a_container():
    Output = dataclasses.make_dataclass("Output", ["loss", "extra"])
    pytree.register_dataclass(Output)
    assert pytree.tree_map_only(int, lambda n: -n, Output(1, None)) == Output(-1, None)
