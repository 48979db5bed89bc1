"""Pickles and checkpoints name things as PyTorch does, so that either library opens them."""

import importlib
import io
import pickle
import subprocess
import sys
import zipfile

import pytest
import torch
import torch.nn.functional as F
from torch import nn

PUBLIC = """
    torch torch.amp torch.autograd torch.distributions torch.distributions.transforms torch.fft torch.linalg torch.nn
    torch.nn.functional torch.nn.init torch.nn.utils torch.nn.utils.rnn torch.optim torch.optim.lr_scheduler
    torch.optim.swa_utils torch.special torch.utils.data torchvision.models torchvision.ops torchvision.transforms
    torchvision.transforms.functional torchvision.transforms.v2 torchvision.transforms.v2.functional
"""


def saved(value):
    file = io.BytesIO()
    torch.save(value, file)
    return file.getvalue()


def opened(data, **options):
    return torch.load(io.BytesIO(data), **{"weights_only": False, **options})


def checkpoint_of(pickled):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", b"\x80\x02" + pickled + b".")
        archive.writestr("archive/version", "3\n")
    return file.getvalue()


@pytest.mark.tallow_only
@pytest.mark.parametrize("path", PUBLIC.split())
@pytest.mark.parametrize(("dump", "load"), [(saved, opened), (pickle.dumps, pickle.loads)], ids=["save", "pickle"])
def test_every_public_class_and_function_comes_back(path, dump, load):
    module = importlib.import_module(path)
    values = [getattr(module, name) for name in getattr(module, "__all__", None) or dir(module) if name[0] != "_"]
    named = [value for value in values if callable(value) and "unbuilt" not in type(value).__module__]
    data = dump(named)
    assert named and load(data) == named
    assert b"tallow" not in data


@pytest.mark.parametrize("dump", [saved, pickle.dumps], ids=["save", "pickle"])
def test_values_come_back_under_pytorchs_names(dump):
    layer = nn.TransformerEncoderLayer(4, 2, 8, activation="gelu").eval()
    x = torch.randn(3, 4)
    constants = [torch.float16, torch.strided, torch.device("cpu"), x.shape, torch.Tensor.norm, nn.Linear.forward]
    data = dump([layer, x[1:].t(), x.max(0), torch.optim.Adam(layer.parameters()), *constants])
    twin, view, largest, optimizer, *rest = opened(data) if dump is saved else pickle.loads(data)
    assert b"tallow" not in data and rest == constants
    assert torch.equal(twin(x), layer(x)) and optimizer.param_groups[0]["params"][0] is next(twin.parameters())
    assert (view.tolist(), view.stride()) == (x[1:].t().tolist(), (1, 4))
    assert largest.indices.tolist() == x.argmax(0).tolist()


def test_classes_and_modules_bear_pytorchs_names():
    values = [torch.Tensor, nn.Linear, F.mse_loss, torch.optim.lr_scheduler.StepLR, torch.utils.data.default_collate]
    assert [value.__module__ for value in values] == [
        "torch",
        "torch.nn.modules.linear",
        "torch.nn.functional",
        "torch.optim.lr_scheduler",
        "torch.utils.data._utils.collate",
    ]
    assert torch.__name__ == "torch"


@pytest.mark.tallow_only
def test_without_the_alias_checkpoints_have_the_same_names():
    program = "import sys, tallow as t; t.save([t.nn.ReLU, t.nn.functional.l1_loss, t.int8], sys.stdout.buffer)"
    data = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout
    assert b"torch.nn.functional\nl1_loss" in data and opened(data) == [nn.ReLU, F.l1_loss, torch.int8]


@pytest.mark.tallow_only
def test_functions_are_named_by_paths_that_pytorch_has():
    functions = [torch.fft.rfft, torch.special.entr, torch.hstack, torch.Tensor.fliplr, torch.Stream]
    paths = [f"{each.__module__}.{each.__qualname__}" for each in functions]
    assert paths == ["torch.fft.rfft", "torch.special.entr", "torch.hstack", "torch.fliplr", "torch.Stream"]


def test_what_pytorch_writes_opens():
    def text(value):
        return b"X" + len(value).to_bytes(4, "little") + value

    assert opened(checkpoint_of(b"ctorch._C._nn\ngelu\n")) is F.gelu
    assert opened(checkpoint_of(b"ctorch._C._nn\nlog_sigmoid\n")) is F.logsigmoid
    assert opened(checkpoint_of(b"ctorch._C._linalg\nlinalg_vector_norm\n")) is torch.linalg.vector_norm
    assert opened(checkpoint_of(b"ctorch\nFloatTensor\n"), weights_only=True) is torch.FloatTensor
    op = b"c__builtin__\ngetattr\nctorch._C\n_VariableFunctionsClass\n" + text(b"tanh") + b"\x86R"
    assert opened(checkpoint_of(op)) is torch.tanh
    layout = b"ctorch.serialization\n_get_layout\n" + text(b"torch.strided") + b"\x85R"
    assert opened(checkpoint_of(layout), weights_only=True) is torch.strided
    assert opened(checkpoint_of(b"ctorch.torch_version\nTorchVersion\n" + text(b"2.1.0") + b"\x85\x81")) > "2.0"
    assert opened(checkpoint_of(b"ctorch.return_types\naminmax\nK\x01K\x02\x86}\x86R")).max == 2


@pytest.mark.tallow_only
def test_what_the_first_release_wrote_opens():
    assert opened(checkpoint_of(b"ctorch._C\nnn_gelu\n")) is F.gelu
    assert pickle.loads(b"ctallow._creation\nfrom_numpy\n.") is torch.from_numpy
    assert pickle.loads(b"ctallow.nn.modules._state\nIncompatibleKeys\n.") is nn.modules.module._IncompatibleKeys
    assert pickle.loads(b"ctallow.storage\n_rebuild_untyped\nC\x02\x01\x02Vcpu\n\x86R.").tolist() == [1, 2]


def test_objects_with_state_go_on_from_where_they_were():
    optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], 0.1, 0.9)
    optimizer.step()
    schedules = [torch.optim.swa_utils.SWALR(optimizer, 0.5), torch.optim.lr_scheduler.CyclicLR(optimizer, 0.1, 0.2)]
    generator, scaler = torch.Generator().manual_seed(3), torch.amp.GradScaler("cpu", init_scale=8)
    data = pickle.dumps([schedules, generator, scaler])
    twins, generator_twin, scaler_twin = pickle.loads(data)
    for schedule in (*schedules, *twins):
        schedule.optimizer.step()
        schedule.step()
    assert [each.get_last_lr() for each in twins] == [each.get_last_lr() for each in schedules]
    assert torch.rand(1, generator=generator_twin) == torch.rand(1, generator=generator)
    assert scaler_twin.get_scale() == 8 and b"tallow" not in data
