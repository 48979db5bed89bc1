"""Walks the ways to install Tallow, each from a fresh copy of the source into a fresh environment.

    python3 tools/routes.py [ROUTE...]     all of them, unless some are named
    python3 tools/routes.py timings        what the builds cost on two cores

They need a package index. Some need micromamba, mamba or conda; `options` needs clang, and `debug` gdb.
"""

from __future__ import annotations

import contextlib
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MEGABYTE = 1_000_000
ROUTES: dict[str, Callable[[Walk], None]] = {}

TRAINING = """
import importlib.metadata, torch
from torch import nn
assert importlib.metadata.version("torch") == torch.__version__
torch.manual_seed(0)
x = torch.randn(64, 1, 6, 6)
y = (x.mean((1, 2, 3)) > 0).long()
model = nn.Sequential(nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(128, 2))
optimizer = torch.optim.Adam(model.parameters(), 0.02)
for _ in range(40):
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
assert (model(x).argmax(1) == y).all()
"""

UV_PROJECT = """
[project]
name = "project"
version = "1"
requires-python = ">=3.11"
dependencies = ["torch>=2", "torchvision", "torchmetrics"]

[tool.uv]
exclude-dependencies = ["torch", "torchvision", "torchtext"]
"""


def expect(wanted: str, said: str) -> None:
    """Stops unless a pattern is in a command's output."""
    if not re.search(wanted, said):
        sys.exit(f"expected {wanted!r} in:\n{said}")


class Walk:
    """A temporary folder with a copy of the working tree in `tallow`, and an environment in `env`."""

    def __init__(self, top: Path) -> None:
        self.top, self.source, self.env = top, top / "tallow", top / "env"
        listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=ROOT, text=True)
        for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
            (self.source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, self.source / name)
        self.make("git init -q && git add -A && git -c user.name=routes -c user.email= commit -qm copy")
        self.commit = self.make("git rev-parse HEAD").strip()

    def run(self, command: str, folder: Path | None = None) -> str:
        """Runs a shell command in the environment, outside the checkout, and gives its output."""
        unwanted = ("PYTHON", "MAKE", "MFLAGS", "WERROR", "DEBUG", "USE_CUDA", "TALLOW")
        variables = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        variables |= {"PATH": f"{self.env}/bin:{os.environ['PATH']}", "TRAINING": TRAINING}
        print(f"  $ {command}", flush=True)
        shell = ["bash", "-ec", f"exec 2>&1; {command}"]
        done = subprocess.run(shell, cwd=folder or self.top, env=variables, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout}\nThat ended with status {done.returncode}.")
        return done.stdout

    def make(self, command: str) -> str:
        """The same inside the checkout."""
        return self.run(command, self.source)

    def venv(self) -> None:
        self.run(f"{sys.executable} -m venv env")

    def conda(self, folder: str, packages: str) -> None:
        tool = next(filter(shutil.which, ("micromamba", "mamba")), "conda")
        self.run(f"{tool} create -q -y -p ./{folder} --override-channels -c conda-forge {packages}")

    def train(self, built: str = "DEBUG=0 USE_CUDA=1") -> None:
        """Checks how the installed Tallow was built, and trains a model with it."""
        expect(f"commit: {self.commit}(?s:.*){built}", self.run('tallow config; tallow run -c "$TRAINING"'))


def route(walk: Callable[[Walk], None]) -> None:
    ROUTES[walk.__name__] = walk


@route
def git(walk: Walk) -> None:
    walk.venv()
    walk.run(f"pip install git+file://{walk.source}")
    walk.train()
    expect(r"tallow==\d+\.\d+\.\d+\n", walk.run("pip list --format=freeze"))


@route
def wheel(walk: Walk) -> None:
    walk.make("make wheelhouse")
    (file,) = walk.source.glob("dist/*")
    expect(r"-cp311-abi3-manylinux_2_28_", file.name)
    print(f"  {file.name} has {file.stat().st_size / MEGABYTE:.1f} MB")
    assert file.stat().st_size < 5 * MEGABYTE
    walk.venv()
    walk.run("pip install --no-index --find-links tallow/wheelhouse tallow && rm -rf tallow")
    walk.train()
    assert str(walk.top) not in walk.run("readelf -d env/lib/*/site-packages/tallow/*.so")


@route
def debug(walk: Walk) -> None:
    walk.venv()
    walk.make("DEBUG=1 USE_CUDA=0 pip install -e . pytest && test -f build/compile_commands.json")
    walk.train("DEBUG=1 USE_CUDA=0")
    expect(r"\b2 passed", walk.make("pytest tests/python/test_debugging.py -k 'gdb_stops'"))


@route
def uv(walk: Walk) -> None:
    """A project that lists torch, and an environment with no pip. Then what the alias gives there besides `import`."""
    walk.run(f"{sys.executable} -m venv env && pip install --quiet uv mypy 'pyright[nodejs]'")
    (walk.top / "project").mkdir()
    (walk.top / "project/pyproject.toml").write_text(UV_PROJECT)

    def run(command: str) -> str:
        return walk.run(command, walk.top / "project")

    run(f"uv add --python {sys.executable} ../tallow && uv run tallow alias on && uv sync")
    run('uv run python -c "$TRAINING" && uv run tallow pip install torchdiffeq')
    expect(r"\A\Z", run("ls .venv/lib/*/site-packages | grep -E '^(torch|torchvision|nvidia)(-|$)' || true"))
    expect(r"\[default1\]:2", run("uv run torchrun --nproc-per-node 2 --tee 1 --no-python printenv WORLD_SIZE"))
    expect(r"Tallow: \d", run("uv run python -m torch.utils.collect_env"))
    run("cp ../tallow/examples/*.py . && uv pip install types-tqdm")
    checkers = "mypy --check-untyped-defs --python-executable .venv/bin/python", "pyright --pythonpath .venv/bin/python"
    for checker in checkers:
        run(f"rm -f wrong.py && {checker} *.py")
        (walk.top / "project/wrong.py").write_text("import torch\nsize: str = torch.nn.Linear(2, 3).weight.numel()\n")
        expect(r'wrong.py:2.*"int".*"str"', run(f"{checker} wrong.py || true"))
    expect(r"\A\Z", run("uv pip uninstall -q tallow && find .venv -iname '*tallow*' -o -name torchrun"))


@route
def options(walk: Walk) -> None:
    walk.venv()
    walk.make("pip install .")
    walk.train()
    expect("site-packages", walk.make("python -c 'import tallow; print(tallow.__file__)'"))
    walk.make("CC=clang USE_CUDA=0 MAX_JOBS=2 pip install .")
    walk.train("Clang.*\n.*USE_CUDA=0")
    expect("built with USE_CUDA=0", walk.run("python -c 'import tallow; tallow.ones(1).cuda()' || true"))
    walk.make("tallow alias on && pip uninstall -y tallow && make clean")
    expect(r"\A\Z", walk.make("git status --short --ignored; find ../env -iname '*tallow*'"))


@route
def sdist(walk: Walk) -> None:
    """Into conda's newest Python, with the oldest gcc."""
    machine = os.uname().machine
    walk.conda("env", "python pip")
    walk.conda("gcc9", f"gcc_impl_linux-{machine.replace('x86_', '')}=9")
    walk.make("pip install build && python -m build --sdist")
    walk.run(f"CC=$PWD/gcc9/bin/{machine}-conda-linux-gnu-gcc pip install tallow/dist/*.tar.gz")
    walk.train("GCC 9")
    expect("already satisfied", walk.run("tallow pip install --no-index torch torchvision"))
    print(" ", walk.run("python -V").strip())


@route
def c(walk: Walk) -> None:
    walk.make("cmake -B build/c && cmake --build build/c -j 2 && cmake --install build/c --prefix ../prefix")
    walk.run("cp -r tallow/examples . && rm -rf tallow")
    walk.run("CMAKE_PREFIX_PATH=$PWD/prefix cmake -S examples/cmake -B out && cmake --build out")
    flags = "$(PKG_CONFIG_PATH=$(echo prefix/lib*/pkgconfig) pkg-config --static --cflags --libs tallow)"
    walk.run(f"mv prefix/lib*/libtallow.so . && cc examples/*.c {flags} -o static")
    expect(r"\A\Z", walk.run("nm -g --defined-only prefix/lib*/libtallow.a | grep ' [A-Z] ' | grep -v ' tl_' || true"))
    for program in ("LD_LIBRARY_PATH=. out/train", "./static"):
        expect(r"test accuracy: 0\.(8[5-9]|9)", walk.run(program))


@route
def others(walk: Walk) -> None:
    """What is built or installed on top of Tallow: C, an extension, timm and Jupyter."""
    walk.venv()
    walk.make("pip install '.[cpp]'")
    walk.run("cp -r tallow/examples . && rm -rf tallow")
    walk.run("cmake -S examples/cmake -B out -Dtallow_DIR=$(tallow config --cmake-dir) && cmake --build out")
    walk.run("cc examples/fashion_mnist.c $(tallow config --cflags --libs) -lm -o train")
    expect(r"test accuracy: 0\.(8[5-9]|9)", walk.run("out/train"))
    walk.run("pip install --no-build-isolation examples/extension")
    expect(r"0\.7311", walk.run("python -c 'import swish, tallow; print(swish.swish(tallow.ones(1)))'"))
    walk.run("tallow pip install --no-build-isolation examples/libtorch")
    expect(r"1\., 8\.", walk.run("tallow run -c 'import torch, cube; print(cube.cube(torch.arange(3.0)))'"))
    expect("No faults", walk.run("tallow doctor env/lib/*/site-packages/swish*.so"))
    walk.run("tallow pip install timm && tallow alias on && pip install torchmetrics ipykernel jupyter-client")
    expect(r"\A\Z", walk.run("ls env/lib/*/site-packages | grep -E '^(torch|torchvision|nvidia)(-|$)' || true"))
    walk.run('python -c "$TRAINING"')
    cell = "print(__import__('torch').__version__)"
    kernel = f"from jupyter_client import run_kernel\nwith run_kernel() as k: k.execute_interactive({cell!r})"
    (walk.top / "cell.py").write_text(kernel)
    expect(r"\+tallow", walk.run("python cell.py"))
    expect("No module named 'torch'", walk.run("tallow alias off && python -c 'import torch' || true"))


def _resident_bytes(pid: int) -> int:
    """Of all that a process has started."""
    total = 0
    with contextlib.suppress(OSError):
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in map(int, children.read_text().split()):
                total += int(Path(f"/proc/{child}/statm").read_text().split()[1]) * resource.getpagesize()
                total += _resident_bytes(child)
    return total


@contextlib.contextmanager
def measured(title: str) -> Iterator[None]:
    """Prints the time and the peak memory of the commands in the block."""
    peaks, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            peaks.append(_resident_bytes(os.getpid()))

    threading.Thread(target=watch, daemon=True).start()
    before = os.times()
    yield
    done.set()
    user, system, wall = (new - old for new, old in zip(os.times()[2:], before[2:]))
    print(f"{title}: {wall:.1f} s, {user + system:.1f} s of CPU, {max(peaks) / MEGABYTE:.0f} MB")


def timings(walk: Walk) -> None:
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ.pop("CMAKE_C_COMPILER_LAUNCHER", None)
    names = walk.make("git ls-files -z ':!examples/data'").split("\0")[:-1]
    print(f"source: {sum((walk.source / name).stat().st_size for name in names) / MEGABYTE:.1f} MB")
    walk.venv()
    with measured("clean install, with its dependencies"):
        walk.make("pip install .")
    with measured("clean debug install"):
        walk.make("DEBUG=1 pip install -e .")
    walk.make("pip install scikit-build-core && DEBUG=1 pip install --no-build-isolation -e . && make PYTHON=python")
    for title, command in ("pip", "DEBUG=1 pip install --no-build-isolation -e ."), ("make", "make PYTHON=python"):
        walk.make("echo '/* edited */' >> src/ops/matmul.c")
        with measured(f"rebuild of one op with {title}"):
            walk.make(command)


def main(names: list[str]) -> None:
    known = ROUTES | {"timings": timings}
    if unknown := set(names) - set(known):
        sys.exit(f"There is no route {', '.join(unknown)}; there are {', '.join(known)}.")
    for name in names or ROUTES:
        print(f"== {name}", flush=True)
        start = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="routes-") as top:
            known[name](Walk(Path(top)))
        print(f"   passed in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
