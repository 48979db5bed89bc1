"""What the libraries written on PyTorch lean on, beyond tensors and layers."""

import collections
import pickle
import typing

import pytest
import torch
from torch.utils import _pytree


def test_the_annotations_of_every_layer_can_be_evaluated():
    layers = [kind for kind in vars(torch.nn).values() if isinstance(kind, type) and issubclass(kind, torch.nn.Module)]
    assert {typing.get_type_hints(kind)["training"] for kind in layers} == {bool}


def test_a_nest_comes_apart_and_together():
    class Box:
        def __init__(self, item):
            self.item = item

    _pytree.register_pytree_node(Box, lambda box: ([box.item], None), lambda items, _: Box(*items))
    Pair = collections.namedtuple("Pair", "left right")
    nest = {"b": [1, Pair(2, "three")], "a": Box((4,))}
    leaves, spec = _pytree.tree_flatten(nest)
    assert (leaves, spec.num_leaves) == ([1, 2, "three", 4], 4)
    doubled = _pytree.tree_map_only(int, lambda leaf: 2 * leaf, nest)
    assert (doubled["b"], doubled["b"][1].left, doubled["a"].item) == ([2, (4, "three")], 4, (8,))
    with pytest.raises(ValueError):
        _pytree.tree_unflatten(leaves[1:], spec)


def test_a_custom_op_has_the_gradient_that_it_is_given(device):
    @torch.library.custom_op(f"tests::scale_on_{device}", mutates_args=())
    def scale(x: torch.Tensor, by: float = 3.0) -> torch.Tensor:
        return x * by

    x = torch.ones(2, device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match="register_autograd"):
        scale(x).sum().backward()
    scale.register_autograd(
        lambda ctx, grad: (grad * ctx.by * 10, None),
        setup_context=lambda ctx, inputs, output: setattr(ctx, "by", inputs[1]),
    )
    y = getattr(torch.ops.tests, f"scale_on_{device}")(x, 2.0)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([2, 2], [20, 20])


def test_named_results_have_types_and_pickle():
    result = pickle.loads(pickle.dumps(torch.tensor([1, 5, 2]).max(0)))
    assert isinstance(result, torch.return_types.max)
    assert (result.values.item(), result.indices.item()) == (5, 1)


def test_a_check_raises_its_message():
    torch._check(True)
    with pytest.raises(RuntimeError, match="too wide"):
        torch._check(False, lambda: "too wide")


def test_a_device_has_a_module(device):
    assert torch.get_device_module(torch.device(device)) is getattr(torch, device)
    assert torch.get_device_module(device).is_available()
