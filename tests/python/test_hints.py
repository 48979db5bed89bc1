"""Hints for a compiler leave code as it is, and what is not built says so."""

import importlib
import subprocess
import sys
import types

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
    for path in paths:
        where, _, name = f"torch.{path}".rpartition(".")
        owner = torch.ones(1) if where == "torch.Tensor" else importlib.import_module(where)
        if not isinstance(missing := getattr(owner, name), types.ModuleType):
            with pytest.raises(NotImplementedError, match=name):
                missing()


def test_missing_classes_can_be_subclassed_and_unknown_names_are_not_there():
    from torch.distributed.fsdp import FullyShardedDataParallel, ShardingStrategy

    class Mine(FullyShardedDataParallel):
        strategy: ShardingStrategy | None = ShardingStrategy.FULL_SHARD

    assert not isinstance(1, FullyShardedDataParallel)
    with pytest.raises(NotImplementedError, match="Tallow does not have torch.distributed.fsdp.FullySharded"):
        Mine()
    owners = [
        torch,
        torch.cuda,
        torch.xpu,
        torch._C,
        torch._dynamo,
        torch._inductor.config,
        torch.distributed.fsdp,
        Mine,
    ]
    assert not any(hasattr(owner, "no_such_name") for owner in owners)
    with pytest.raises(ImportError):
        from torch.distributed.fsdp import NoSuchName  # noqa: F401


def test_the_insides_of_what_is_not_built_can_be_imported_and_refuse():
    from torch._inductor.pattern_matcher import Match, init_once_fakemode, register_graph_pattern

    assert not isinstance(1, Match) and register_graph_pattern("a pattern")(print) is print
    with pytest.raises(NotImplementedError, match="torch._inductor.pattern_matcher.init_once_fakemode"):
        init_once_fakemode()


def test_a_private_name_is_there_for_an_import_that_would_fail_but_not_for_one_that_asks():
    from torch.nn.modules.linear import _inner

    with pytest.raises(NotImplementedError, match="linear._inner"):
        _inner()
    with pytest.raises(ImportError):
        from torch.nn.modules.linear import _inner
    with pytest.raises(ImportError):
        exec("from torch.nn.modules.linear import Public")
    assert not hasattr(torch.nn.modules.linear, "_inner")


def test_a_name_that_is_there_comes_before_one_that_would_refuse():
    program = """if True:
        from torch import _check_is_size
        from torch.sparse._kernels import tuned
        from torch.utils._pytree import LeafSpec
        _check_is_size(LeafSpec().num_leaves)"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_questions_about_what_is_not_built_are_answered():
    askers = [torch.xpu, torch.mps, torch.mtia, torch.backends.mps, torch.backends.mkl, torch.distributed.rpc]
    assert not any(asker.is_available() for asker in askers) and torch.xpu.device_count() == 0
    with torch._dynamo.config.patch(suppress_errors=True), torch.compiler.set_stance("force_eager"):
        assert torch.cond(torch.ones(1) > 0, torch.neg, torch.abs, [torch.ones(1)]).item() == -1
    assert torch.jit.isinstance({"a": [1]}, dict[str, list[int] | None])
    assert not torch.jit.isinstance((1, 2), tuple[int, str])


@pytest.mark.parametrize(
    ("statement", "lack"),
    [("torch.cuda.cudart()", "torch.cuda.cudart"), ("from torch.nn import Missing", "torch.nn.Missing")],
)
def test_a_failure_ends_with_what_is_lacking_however_it_was_wrapped(statement, lack):
    program = f"import torch\ntry: {statement}\nexcept Exception: raise OSError('could not load the model')"
    errors = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert errors.splitlines()[-1].endswith(f"Tallow does not have {lack}")


def test_a_star_import_and_dir_have_the_names_that_load_late():
    names = {}
    exec("from torch import *", names)
    assert {"zeros", "einsum", "save", "FloatTensor", "float32", "no_grad"} <= names.keys() & set(dir(torch))
    assert "os" not in names
