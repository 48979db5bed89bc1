"""Hints for a compiler leave code as it is, and what is not built says so."""

import importlib

import pytest
import torch

pytestmark = pytest.mark.tallow_only


def test_compiling_and_scripting_give_their_argument_back():
    model = torch.nn.Linear(1, 1)
    jit, dynamo = torch.jit, torch._dynamo
    hints = [
        torch.compile,
        torch.compile(mode="max-autotune", fullgraph=True),
        torch.compiler.disable,
        dynamo.disable(),
    ]
    hints += [jit.script, jit.export, jit.unused, jit.ignore(drop=True), torch.fx.wrap]
    assert all(hint(model) is model for hint in hints) and jit.annotate(list[int], [1]) == [1]
    assert not any(
        [jit.is_scripting(), jit.is_tracing(), torch.compiler.is_compiling(), torch.onnx.is_in_onnx_export()]
    )


def test_a_script_module_runs_as_python():
    class Doubler(torch.jit.ScriptModule):
        factor: torch.jit.Final[int] = 2

        @torch.jit.script_method
        def forward(self, x):
            return x * self.factor

    assert Doubler()(torch.ones(1)).item() == 2


def test_each_missing_name_can_be_had_and_raises_with_its_name():
    from tallow import _unbuilt

    paths = [f"{where}.{name}".lstrip(".") for where, names in _unbuilt.NAMES.items() for name in names.split()]
    for path in paths + [f"{module}.anything" for module in _unbuilt.MODULES.split()]:
        where, _, name = f"torch.{path}".rpartition(".")
        owner = torch.ones(1) if where == "torch.Tensor" else importlib.import_module(where)
        with pytest.raises(NotImplementedError, match=path):
            getattr(owner, name)()


def test_missing_classes_can_be_subclassed_and_unknown_names_are_not_there():
    from torch.fx.graph import Graph

    class Mine(Graph):
        nodes: Graph | None

    assert not isinstance(1, Graph) and not hasattr(torch, "no_such_name") and not hasattr(torch.cuda, "no_such_name")
    with pytest.raises(NotImplementedError, match="fx.graph.Graph"):
        Mine()


def test_a_star_import_and_dir_have_the_names_that_load_late():
    names = {}
    exec("from torch import *", names)
    assert {"zeros", "einsum", "save", "FloatTensor", "float32", "no_grad"} <= names.keys() & set(dir(torch))
    assert "os" not in names
