"""Symbolic tracing, and editing and running its graphs."""

import copy
import io
import math
import operator
import pickle

import pytest
import torch
import torch.nn.functional as F
from torch import fx, nn
from torch.fx.passes.shape_prop import ShapeProp

fx.wrap("len")


@fx.wrap
def positive_part(x):
    return x if x.sum() > 0 else -x


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.full((3,), 2.0))
        self.layers = nn.Sequential(nn.Linear(3, 3), nn.ReLU())
        self.register_buffer("shift", torch.ones(3))

    def forward(self, input, power=2):
        y = self.layers(input * self.scale) + self.shift
        rows, columns = y.shape
        y = torch.cat([y, F.gelu(y)], dim=0)[:, 1:].clamp(max=math.inf) ** power
        return {"y": positive_part(1 - y.T) / math.sqrt(columns), "n": len(y) + rows}


def same(a, b):
    return a.keys() == b.keys() and torch.equal(a["y"], b["y"]) and a["n"] == b["n"]


def test_a_graph_has_pytorchs_nodes_and_computes_the_same(device):
    model, x = Net().to(device), torch.randn(4, 3).to(device)
    traced = fx.symbolic_trace(model)
    first = [(node.op, node.name, node.target) for node in traced.graph.nodes][:8]
    assert first == [
        ("placeholder", "input_1", "input"),
        ("placeholder", "power", "power"),
        ("get_attr", "scale", "scale"),
        ("call_function", "mul", operator.mul),
        ("call_module", "layers_0", "layers.0"),
        ("call_module", "layers_1", "layers.1"),
        ("get_attr", "shift", "shift"),
        ("call_function", "add", operator.add),
    ]
    assert "%cat : [num_users=1] = call_function[target=torch.cat](args = ([%add, %gelu],), kwargs = {dim: 0})" in str(
        traced.graph
    )
    assert "cat = torch.cat([add, gelu], dim = 0)" in traced.code
    assert same(traced(x), model(x)) and same(traced(input=x[:2], power=3), model(x[:2], 3))
    assert same(fx.Interpreter(traced).run(x), model(x)) and same(fx.symbolic_trace(traced)(x), model(x))
    traced(x)["y"].sum().backward()
    assert model.scale.grad is not None and traced.state_dict().keys() == model.state_dict().keys()


def test_a_graph_module_is_copied_and_pickled():
    traced, x = fx.symbolic_trace(Net()), torch.randn(4, 3)
    torch.save(traced, file := io.BytesIO())
    copies = (
        copy.deepcopy(traced),
        pickle.loads(pickle.dumps(traced)),
        torch.load(io.BytesIO(file.getvalue()), weights_only=False),
    )
    for other in (*copies, copy.copy(traced)):
        assert same(other(x), traced(x)) and isinstance(other, fx.GraphModule)
    assert copies[0].scale is not traced.scale and copies[0].graph is not traced.graph


@pytest.mark.tallow_only
def test_a_long_graph_needs_no_deep_recursion():
    def count(x):
        for _ in range(1500):
            x = x + 1
        return x

    assert pickle.loads(pickle.dumps(copy.deepcopy(fx.symbolic_trace(count))))(0) == 1500


def test_nodes_are_edited_while_the_graph_is_walked():
    traced = fx.symbolic_trace(lambda x: (torch.relu(x + 1), x.cos())[0] * 2)
    for node in traced.graph.nodes:
        if node.target is torch.relu:
            with traced.graph.inserting_after(node):
                new = traced.graph.call_function(torch.neg, node.args)
            with pytest.raises(RuntimeError, match="Tried to erase"):
                traced.graph.erase_node(node)
            node.replace_all_uses_with(new)
            traced.graph.erase_node(node)
        elif node.target is operator.add:
            node.update_arg(1, 5)
    assert traced.graph.eliminate_dead_code()
    traced.graph.lint()
    traced.recompile()
    assert traced(torch.tensor(1.0)) == -12 and len(traced.graph.nodes) == 5
    new.append(new.args[0])
    with pytest.raises(RuntimeError, match="before it has been defined"):
        traced.graph.lint()


@pytest.mark.tallow_only
def test_dead_code_keeps_writes():
    traced = fx.symbolic_trace(lambda x: (x.add_(1), x * 2)[1])
    assert not traced.graph.eliminate_dead_code()


def test_a_graph_is_built_by_hand_and_by_proxies():
    graph = fx.Graph()
    x = fx.Proxy(graph.placeholder("x"))
    graph.output(graph.call_module("block.act", (((-2) ** x + fx.Proxy(graph.get_attr("w"), x.tracer)).node,)))
    module = fx.GraphModule({"w": torch.tensor(1.0), "block.act": nn.Tanh()}, graph)
    assert module(torch.tensor(3.0)).item() == pytest.approx(math.tanh(-7))


@pytest.mark.tallow_only
def test_names_and_strings_stay_text():
    text = "a\"); raise SystemExit('\n\\"
    root, graph = nn.Module(), fx.Graph()
    root.add_module(text, nn.Tanh())
    x = graph.placeholder(text)
    graph.output((graph.call_module(text, (x,)), graph.call_function(dict, (), {text: text}), {text: -math.inf}))
    assert fx.GraphModule(root, graph)(torch.zeros(())) == (0, {text: text}, {text: -math.inf})


def test_control_flow_needs_concrete_arguments():
    def branch(x, flag):
        return x * 2 if flag else x

    with pytest.raises(fx.proxy.TraceError, match="control flow"):
        fx.symbolic_trace(branch)
    with pytest.raises(fx.proxy.TraceError, match="iterated"):
        fx.symbolic_trace(lambda x: list(iter(x)))
    traced = fx.symbolic_trace(branch, concrete_args={"flag": True})
    assert traced(3, True) == 6
    with pytest.raises(AssertionError, match="specialized"):
        traced(3, False)
    assert nn.Identity()(5) == 5 and math.sqrt(4) == 2 and isinstance(nn.Linear(1, 1).weight, torch.Tensor)


def test_a_tracer_chooses_its_leaves():
    class Shallow(fx.Tracer):
        def is_leaf_module(self, m, module_qualified_name):
            return True

    assert [node.target for node in Shallow().trace(Net()).nodes if node.op == "call_module"] == ["layers"]


def test_a_transformer_and_shape_propagation():
    class Negating(fx.Transformer):
        def call_function(self, target, args, kwargs):
            return -args[0] if target is torch.sigmoid else super().call_function(target, args, kwargs)

    traced = Negating(fx.symbolic_trace(lambda x: torch.sigmoid(x).sum(0) + 1)).transform()
    assert traced(torch.ones(2, 3)).tolist() == [-1] * 3
    ShapeProp(traced).propagate(torch.ones(2, 3))
    assert [tuple(node.meta["tensor_meta"].shape) for node in traced.graph.nodes] == [(2, 3), (2, 3), (3,), (3,), (3,)]


def test_patterns_are_replaced_unless_their_insides_are_needed():
    def program(x, y):
        once = torch.neg(x) + y
        twice = torch.neg(once) + y
        kept = torch.neg(twice)
        return (kept + y) * kept

    traced = fx.symbolic_trace(program)
    assert len(fx.replace_pattern(traced, lambda a, b: torch.neg(a) + b, lambda a, b: a * b)) == 2
    assert traced(torch.tensor(2.0), torch.tensor(3.0)) == (-18 + 3) * -18


def test_einsum_has_one_spelling_in_a_graph():
    def products(a, b):
        return torch.einsum("ij,jk", (a, b)) + torch.einsum(a, [0, 1], b, [1, 2], [0, 2])

    traced = torch.fx.symbolic_trace(products)
    assert [len(node.args) for node in traced.graph.nodes if node.target is torch.einsum] == [3, 3]
    a, b = torch.randn(2, 3), torch.randn(3, 4)
    torch.testing.assert_close(traced(a, b), 2 * a @ b)
