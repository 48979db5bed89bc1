"""`tallow alias` and `tallow pip`, in a bare environment that sees this Tallow."""

import os
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.tallow_only


@pytest.fixture
def venv(tmp_path):
    def python(*arguments):
        plain = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PIP_"))}
        command = [tmp_path / "bin/python", *arguments]
        done = subprocess.run(command, env=plain, cwd=tmp_path, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout + done.stderr

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    (python.site,) = tmp_path.glob("lib/python*/site-packages")
    python.torchrun = tmp_path / "bin/torchrun"
    (python.site / "tallow").symlink_to(Path(torch.__file__).parent)
    return python


def test_the_alias_is_turned_on_and_off(venv):
    before = sorted(venv.site.iterdir())
    assert "is on" in venv("-m", "tallow", "alias", "on")[1]
    assert venv("-I", "-c", "import torch.nn as nn; print(nn.__name__)") == (0, "torch.nn\n")
    assert "PET_NPROC_PER_NODE" in subprocess.check_output([venv.torchrun, "--help"], text=True)
    stub = venv.site / "tallow-alias/torch-stubs/nn/__init__.py"
    assert "from tallow.nn.modules.linear import Linear as Linear\n" in stub.read_text()
    assert "is off" in venv("-m", "tallow", "alias", "off")[1]
    assert "No module named 'torch'" in venv("-c", "import torch")[1]
    assert (sorted(venv.site.iterdir()), venv.torchrun.exists()) == (before, False)


def test_another_torchrun_is_neither_replaced_nor_claimed(venv):
    record = venv.site / "tallow-0.2.0.dist-info/RECORD"
    record.parent.mkdir()
    record.write_text('"tallow/a,b.py",,\n')
    venv.torchrun.write_text("theirs")
    assert venv("-m", "tallow", "alias", "on")[0] == 0
    assert ("tallow-alias.pth" in record.read_text(), "torchrun" in record.read_text()) == (True, False)
    assert venv("-m", "tallow", "alias", "off")[0] == 0
    assert (venv.torchrun.read_text(), record.read_text()) == ("theirs", '"tallow/a,b.py",,\n')


def test_collect_env_reports_this_build():
    from torch.utils import collect_env

    report = collect_env.get_pretty_env_info()
    for line in (f"PyTorch version: {torch.__version__}", f"Is CUDA available: {torch.cuda.is_available()}", "numpy=="):
        assert line in report


def test_the_alias_gives_way_to_a_pytorch_that_is_installed_later(venv):
    assert venv("-m", "tallow", "alias", "on")[0] == 0
    (venv.site / "torch").mkdir()
    assert "No module named 'torchvision'" in venv("-c", "import torchvision")[1]


@pytest.mark.parametrize("command", [["alias", "on"], ["pip", "install", "--no-index", "timm"]])
def test_real_pytorch_is_left_alone(venv, command):
    (venv.site / "torch").mkdir()
    (venv.site / "torch/__init__.py").touch()
    status, said = venv("-m", "tallow", *command)
    assert (status, "real PyTorch is installed here" in said, list(venv.site.glob("*.pth"))) == (1, True, [])


@pytest.mark.skipif(not find_spec("pip"), reason="there is no pip")
def test_pip_never_brings_pytorch(venv, tmp_path):
    (venv.site / "pip").symlink_to(Path(find_spec("pip").origin).parent)
    for name, version, needs in [
        ("torch", "1.0", []),
        ("new", "1", ["torch>=2", "torchvision"]),
        ("old", "1", ["torch<2"]),
    ]:
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            wheel.writestr(
                f"{name}-{version}.dist-info/METADATA", fields + "".join(f"Requires-Dist: {n}\n" for n in needs)
            )
            wheel.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")
    install = ["-m", "tallow", "pip", "install", "--no-index", "--find-links", tmp_path]
    assert venv(*install, "new")[0] == 0
    assert "torch==2.13.0+tallow" in venv(*install, "old")[1]
    assert [record.name for record in venv.site.glob("*.dist-info")] == ["new-1.dist-info"]
