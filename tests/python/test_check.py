"""`tallow check`. A line of a program that it should list ends in a comment with the name and how sure it is."""

import json
import re

import pytest
from doctor_world import library

pytestmark = pytest.mark.tallow_only

PROGRAM = """
import torch, torch.nn.functional as F
import torch.distributed.rpc as rpc  # torch.distributed.rpc certain
from torch import nn, no_such_name  # torch.no_such_name certain
from .torch import relative
open(__file__ + ".ran", "w")
def early():
    return late.no_such_model()  # torchvision.models.no_such_model certain
from torchvision import models as late
rpc.init_rpc("worker")  # torch.distributed.rpc.init_rpc certain
short = torch.nn
short.NoSuchLayer(3)  # torch.nn.NoSuchLayer certain
nn.Linear(2, 3, biass=False)  # torch.nn.Linear certain
nn.Linear(2, 3, bias=False).weight.sum(dim=0), torch.float32.is_floating_point, "torch.in_a_text"
def shadows(F, x: torch.distributed.tensor.DTensor):
    nn = x
    return F.whatever, nn.whatever, [torch.whatever for torch in x], isinstance(x, short.quantized.Linear)
class Model(nn.Module):
    F = 3
    def forward(self, x):
        x.values(), x.index(3)
        x.int_repr()  # torch.Tensor.int_repr possible
        return F.no_such_op(x)  # torch.nn.functional.no_such_op certain
try:
    import torch.no_such_module  # torch.no_such_module guarded
except ImportError:
    pass
if hasattr(torch, "npu") and torch.npu.is_available():  # torch.npu.is_available guarded
    pass
if torch.cuda.is_available():
    torch.cuda.no_such_call()  # torch.cuda.no_such_call certain
torch.my_patch = print
torch.my_patch()
torch.symeig(x)  # torch.symeig certain
"""


@pytest.fixture
def check(capsys):
    from tallow.cli import main

    def run(*arguments):
        status = main(["check", *map(str, arguments)])
        said = capsys.readouterr()
        return status, json.loads(said.out) if "--json" in arguments else said.out + said.err

    return run


def test_names_are_followed_through_imports_and_scopes_and_nothing_is_run(check, tmp_path):
    (tmp_path / "train.py").write_text(PROGRAM)
    status, report = check(tmp_path, "--json")
    marks = (re.search(r"# (\S+) (\w+)$", line) for line in PROGRAM.splitlines())
    expected = [(number, *mark.groups()) for number, mark in enumerate(marks, start=1) if mark]
    assert [(found["line"], found["name"], found["certainty"]) for found in report["findings"]] == expected
    assert (status, [file.name for file in tmp_path.iterdir()]) == (1, ["train.py"])


def test_the_examples_lack_nothing(check, request):
    status, said = check(request.config.rootpath / "examples")
    assert (status, "no uses" in said) == (0, True), said


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfimport torch\r\ntorch.absent\r\n",
        b"import torch  # coding\ntorch.absent('\xc3\xa9')\n",
        b"# coding: latin-1\nimport torch; torch.absent('\xe9')\n",
    ],
)
def test_a_file_is_read_as_python_reads_it(check, tmp_path, content):
    (tmp_path / "script").write_bytes(content)
    status, said = check(tmp_path / "script")
    assert (status, said.splitlines()[0]) == (1, f"{tmp_path}/script:2: torch.absent is not in Tallow")


def test_a_notebook_is_one_program_among_ipythons_lines(check, tmp_path):
    sources = [
        "!pip install \\\n  timm\nimport torch",
        "%%bash\nls -l $HOME",
        "%%time\nfor _ in '':\n  %ls\ntorch.absent",
    ]
    cells = [{"cell_type": "markdown", "source": "# A"}] + [{"cell_type": "code", "source": [s]} for s in sources]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    assert "a.ipynb:cell 4:4: torch.absent is" in check(tmp_path)[1]


def test_what_cannot_be_read_is_named_and_environments_are_passed_over(check, tmp_path):
    files = {"old.py": b"print 'x'", "null.py": b"\0", "a.ipynb": b"[]", "deep.py": b"x" + b".y" * 5000, "fine.py": b""}
    files |= {"env/pyvenv.cfg": b"", "env/lib.py": b"import torch.absent", ".git/hook.py": b"import torch.absent"}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    status, report = check("--json", tmp_path)
    assert (status, report["files"], report["findings"]) == (2, 1, [])
    assert sorted(report["unread"]) == sorted(str(tmp_path / name) for name in list(files)[:4])
    library(tmp_path / "ops.so", needs=[library(tmp_path / "libc10.so")])
    assert "ops.so: libtorch is linked with it" in check(tmp_path)[1]
    with pytest.raises(SystemExit, match="2"):
        check(tmp_path / "absent.py")
