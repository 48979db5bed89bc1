"""Looking into the graph and steering it: nodes, edges, their hooks, and checkpoints that choose."""

import functools
import gc
import weakref

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import graph
from torch.utils.checkpoint import CheckpointPolicy, checkpoint, create_selective_checkpoint_contexts

close = torch.testing.assert_close


def leaf(*shape, device):
    return torch.randn(shape, device=device, dtype=torch.float64, requires_grad=True)


def test_a_node_is_one_object_with_what_it_saved(device):
    a, b = leaf(3, device=device), leaf(3, device=device)
    y = (a * b).exp()
    y.grad_fn.metadata["seen"] = True
    product = y.grad_fn.next_functions[0][0]
    assert y.grad_fn is y.grad_fn and y.grad_fn.metadata == {"seen": True}
    assert product._saved_self is a and product._saved_other is b and "_saved_result" in dir(y.grad_fn)
    close(y.grad_fn._saved_result, y)
    y.sum().backward()
    with pytest.raises(RuntimeError, match="second time"):
        _ = product._saved_self


@pytest.mark.parametrize(
    "layer, shape, order", [(nn.Conv2d(2, 3, 1), (1, 2, 4, 4), "xwb"), (nn.Linear(2, 3), (4, 2), "bxw")]
)
def test_edges_come_in_pytorchs_order(layer, shape, order, device):
    layer, x, seen = layer.to(device, torch.float64), leaf(*shape, device=device), []
    y = layer(x)
    assert y.grad_fn.next_functions[order.index("x")][0].variable is x
    assert y.grad_fn.next_functions[order.index("b")][0].variable is layer.bias
    y.grad_fn.register_hook(lambda made, got: seen.extend(made) or tuple(2 * each for each in made))
    y.sum().backward()
    close(x.grad, 2 * seen[order.index("x")])


def test_hooks_run_around_a_node_and_around_a_leaf(device):
    x, log = leaf(2, device=device), []
    y = x * 3
    adder = y.grad_fn.next_functions[0][0]
    y.register_hook(lambda grad: log.append("tensor"))
    y.grad_fn.register_prehook(lambda grads: log.append("before") or (grads[0] * 5,))
    adder.register_prehook(lambda grads: (grads[0] * 7,))
    adder.register_hook(lambda made, got: log.append(x.grad.tolist()))
    x.register_hook(lambda grad: torch.autograd.Variable._execution_engine.queue_callback(lambda: log.append("end")))
    y.sum().backward()
    assert log == ["tensor", "before", [105, 105], "end"]


def test_a_hook_that_holds_its_own_node_is_collected():
    def make():
        y, ballast = torch.ones(1, requires_grad=True) * 2, nn.Module()
        node = y.grad_fn
        node.register_prehook(lambda grads: print(node, ballast))
        return weakref.ref(ballast)

    ballast = make()
    gc.collect()
    assert ballast() is None


def test_an_edge_stands_for_a_tensor_as_it_was(device):
    x = leaf(3, device=device)
    y = x * 2
    edge = graph.get_gradient_edge(y)
    found = torch.autograd.grad(y.mul_(5).sum(), [edge, graph.get_gradient_edge(x)], retain_graph=True)
    close(found, (torch.full_like(x, 5), torch.full_like(x, 10)))
    close(torch.autograd.grad(edge, x, torch.ones_like(x))[0], torch.full_like(x, 2))


def test_one_hook_for_several_tensors(device):
    a, b, unused = (leaf(1, device=device) for _ in range(3))
    every, first = [], []
    graph.register_multi_grad_hook([a, b, unused], every.append)
    graph.register_multi_grad_hook([a, b], first.append, mode="any")
    for _ in range(2):
        (a * b).backward()
    close(every, [[b, a, None]] * 2)
    assert len(first) == 2


def test_writes_that_autograd_is_told_of_or_spared(device):
    x = leaf(2, device=device).clone()
    y = x.sin()
    graph.increment_version(x)
    with pytest.raises(RuntimeError, match="inplace"):
        y.sum().backward()
    with graph.allow_mutation_on_saved_tensors():
        want, y = x.cos(), x.sin()
        edge = graph.get_gradient_edge(x)
        x.mul_(2)
        close(torch.autograd.grad(y.sum(), edge)[0], want)


def test_swapped_tensors_keep_their_identities(device):
    a, b = nn.Parameter(torch.ones(2, device=device)), torch.zeros(3, device=device)
    a.note = 1
    torch.utils.swap_tensors(a, b)
    assert (type(a), a.shape, type(b), b.note) == (torch.Tensor, (3,), nn.Parameter, 1)
    assert (b * 2).grad_fn.next_functions[0][0].variable is b


@pytest.mark.parametrize("last", [torch.exp, torch.sin, functools.partial(torch.softmax, dim=0), torch.relu_])
def test_a_checkpoint_stops_at_its_last_saved_tensor(last, device):
    x, calls = leaf(40, device=device), []

    def block(x):
        y = last(F.layer_norm(x, (40,)) * 2)
        calls.append(1)
        return y + 1

    found = torch.autograd.grad(checkpoint(block, x, use_reentrant=False).pow(3).sum(), x)
    assert len(calls) == 1
    close(found, torch.autograd.grad(block(x).pow(3).sum(), x))


def test_a_gradient_inside_a_checkpoint(device):
    x = leaf(3, device=device)
    slope = checkpoint(lambda x: torch.autograd.grad(x.sin().sum(), x, create_graph=True)[0], x, use_reentrant=False)
    slope.sum().backward()
    close(x.grad, -x.sin())


def test_a_selective_checkpoint_keeps_what_its_policy_names(device):
    x, w, scale = leaf(4, 4, device=device), leaf(4, 4, device=device), [1]

    def policy(ctx, op, *args, **kwargs):
        return CheckpointPolicy.MUST_SAVE if op == torch.ops.aten.mm.default else CheckpointPolicy.PREFER_RECOMPUTE

    contexts = functools.partial(create_selective_checkpoint_contexts, policy)
    y = checkpoint(lambda x: ((x + (scale[0] - 1)) @ w).sin(), x, use_reentrant=False, context_fn=contexts)
    scale[0] = 2  # which a product that was worked out again would show
    close(torch.autograd.grad(y.sum(), x)[0], (x @ w).cos() @ w.T)


def test_a_hook_on_an_unused_piece_is_given_none(device):
    x, seen = leaf(4, device=device), []
    for used, unused in x.unbind()[:2], x.chunk(2), x.split(3), x.split([1, 3]):
        with unused.register_hook(seen.append):
            used.sum().backward(retain_graph=True)
        unused.register_hook(lambda gradient, unused=unused: torch.ones_like(unused))
        with pytest.raises(RuntimeError, match="None"):
            used.sum().backward()
    used, unused = x.tensor_split(2)  # these are slices, each of its own
    unused.register_hook(seen.append)
    used.sum().backward()
    assert seen == [None] * 4 and x.grad.tolist() == [5, 3, 1, 0]


@pytest.mark.filterwarnings("ignore:a view that has a hook")
@pytest.mark.parametrize(("part", "expected"), [(..., [8, 8]), (0, [8, 6])])
def test_the_gradient_of_a_write_passes_by_the_hooks_of_views(device, part, expected):
    x, seen = leaf(2, device=device), []
    view = x.clone()[:]
    view.register_hook(seen.append)
    earlier = view * 5
    view[part].mul_(3)
    (view + earlier).sum().backward()
    assert [gradient.tolist() for gradient in seen] == [[5, 5]] and x.grad.tolist() == expected


@pytest.mark.tallow_only
def test_a_hook_that_a_write_passes_by_gives_a_warning():
    view = leaf(2, device="cpu").clone()[:]
    view.register_hook(print)
    with pytest.warns(UserWarning, match="will not see the gradient"):
        view.relu_()


def test_a_view_from_no_grad_says_what_its_base_does_and_is_a_constant(device):
    x, w = leaf(2, device=device), leaf(2, device=device)
    with torch.no_grad():
        view = x[:]
        assert view.requires_grad and view[0].requires_grad and not view.detach().requires_grad
    assert view.requires_grad and view.is_leaf
    view.register_hook(pytest.fail)
    (view * w).sum().backward()
    assert x.grad is None and torch.equal(w.grad, x)


@pytest.mark.tallow_only
def test_a_view_from_no_grad_can_go_wherever_a_constant_can():
    x, first = leaf(2, device="cpu"), torch.no_grad()(lambda x: x[:1])
    assert first(x).numpy().tolist() == x[:1].tolist()
    assert torch.func.jacrev(first)(x).tolist() == torch.autograd.functional.jacobian(first, x).tolist() == [[0, 0]]


@pytest.mark.parametrize("cut", [lambda x: x.unbind(1), lambda x: x.split([2, 0, 1, 0, 1, 2], 1)])
def test_pieces_without_a_gradient_count_as_zeros(device, cut):
    def some(x):
        return tuple(cut(x)[i].sin() for i in (0, 2, 3))

    x = leaf(2, 6, device=device)
    assert torch.autograd.gradcheck(some, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(lambda x: sum(y.sum() for y in some(x)), x, fast_mode=True)
