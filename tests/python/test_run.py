"""`tallow run` behaves as `python` does, and the alias is what the import system and its users expect."""

import importlib
import importlib.metadata
import importlib.util
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.tallow_only

PACKAGE = Path(torch.__file__).parent
TALLOW = [sys.executable, "-m", "tallow"]
WITHOUT_ALIAS = {**os.environ, "PYTHONPATH": str(PACKAGE.parent)}


def call(command, cwd=None, env=WITHOUT_ALIAS):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=60, check=False)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("start", [["program.py"], ["-m", "program"], ["-u", "-W", "error", "program.py"]])
@pytest.mark.parametrize("ending", ["", "sys.exit(7)", "1 / 0"])
def test_a_program_sees_and_ends_as_under_python(start, ending, tmp_path):
    (tmp_path / "program.py").write_text(f"import sys\nprint(__name__, sys.argv, sys.path[0])\n{ending}\n")
    arguments = [*start, "--help", "two words", "-I"]
    assert call([*TALLOW, "run", *arguments], tmp_path) == call([sys.executable, *arguments], tmp_path)


def test_ctrl_c_reaches_the_program():
    code = "import time; print(flush=True); time.sleep(60)"
    with subprocess.Popen(
        [*TALLOW, "run", "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs inherit it ignored
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.stderr.read()
    assert process.returncode == -signal.SIGINT


def test_children_get_tallow_though_another_torch_is_installed(tmp_path):
    (tmp_path / "other" / "torch").mkdir(parents=True)
    (tmp_path / "other" / "torch" / "__init__.py").write_text("raise SystemExit('the other torch ran')")
    code = """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", "import torch, torchvision as v; print(torch.__file__, v.__file__)"])
    """
    env = {**os.environ, "PYTHONPATH": f"{tmp_path / 'other'}:{PACKAGE.parent}"}
    files = f"{PACKAGE / '__init__.py'} {PACKAGE / 'vision' / '__init__.py'}\n"
    assert call([*TALLOW, "run", "-c", textwrap.dedent(code)], env=env) == (0, files, "")


def test_the_folder_of_stubs_is_enough(tmp_path):
    env = {**os.environ, "PYTHONPATH": str(PACKAGE / "_alias" / "site")}
    code = "import torch.nn.functional as F; print(F.__name__, F.__spec__.name)"
    assert call([sys.executable, "-c", code], tmp_path, env) == (0, "torch.nn.functional tallow.nn.functional\n", "")


@pytest.mark.parametrize("options", [["-I"], ["-uE"], ["-W", "error", "-E"]])
def test_options_that_would_turn_the_alias_off_are_refused(options):
    status, output, errors = call([*TALLOW, "run", *options, "-c", "print('ran')"])
    assert (status, output) == (2, "")
    assert "PYTHONPATH" in errors


def test_help_version_and_an_unknown_command():
    assert "run" in call([*TALLOW, "--help"])[1]
    assert call([*TALLOW, "--version"])[1].startswith("tallow 0.")
    status, _, errors = call([*TALLOW, "walk"])
    assert status == 2
    assert "'walk'" in errors


def test_a_module_runs_under_its_alias():
    assert call([*TALLOW, "run", "-m", "torch", "--help"]) == call([*TALLOW, "--help"])


@pytest.mark.parametrize(
    ("alias", "native"),
    [
        ("torch", "tallow"),
        ("torch.nn.modules.conv", "tallow.nn.modules.conv"),
        ("torchvision.models.resnet", "tallow.vision.models.resnet"),
    ],
)
def test_both_names_give_one_module(alias, native):
    module = importlib.import_module(alias)
    assert module is importlib.import_module(native)
    assert module.__spec__.name == native


def test_importing_a_submodule_keeps_the_function_of_the_same_name():
    code = "import torch.multiprocessing.spawn; print(callable(torch.multiprocessing.spawn))"
    assert call([*TALLOW, "run", "-c", code]) == (0, "True\n", "")


@pytest.mark.parametrize("name", ["torch.absent", "torch.nn.absent", "torchvision.absent"])
def test_a_missing_module_is_not_found(name):
    assert importlib.util.find_spec(name) is None
    with pytest.raises(ModuleNotFoundError, match=name):
        importlib.import_module(name)


@pytest.mark.parametrize("name", ["torch", "torchvision"])
def test_metadata_agrees_with_the_package(name):
    assert importlib.metadata.version(name) == importlib.import_module(name).__version__


def test_importing_leaves_heavy_modules_alone():
    code = "import sys, torch, torch.nn, torch.optim, torch.utils.data; print(*sys.modules)"
    loaded = set(call([*TALLOW, "run", "-c", code])[1].split())
    assert "torch.optim" in loaded
    assert not loaded & {"numpy", "PIL", "tqdm", "multiprocessing", "zipfile"}
