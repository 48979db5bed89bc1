"""The package is built in floors: a part imports only from parts on lower ones, and no modules import in a circle."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import pytest

pytestmark = pytest.mark.tallow_only

# From the ground up. A module belongs to the longest name here that it lies under.
FLOORS = """
    _types _caller _unbuilt _files _version _exceptions utils utils.hooks
    _C _foreign
    _alias
    _core __config__
    functional random overrides compiler return_types types version utils._pytree utils.dlpack utils.cpp_extension
    autograd cuda cpu backends testing linalg special fft signal sparse safetensors multiprocessing
    _lowrank masked amp accelerator _streams profiler library distributed quasirandom
    autograd.profiler cuda.amp cuda.graphs distributed.nn utils.collect_env utils.checkpoint
    nn
    serialization utils.flop_counter optim distributions func fx utils.data
    storage hub jit utils.tensorboard
    export vision text
    onnx
    _compat
    cli
    __main__
"""
HEIGHT = {part: height for height, floor in enumerate(FLOORS.strip().splitlines()) for part in floor.split()}
ROOT = Path(importlib.util.find_spec("tallow").origin).parent if importlib.util.find_spec("tallow") else Path("absent")
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
    if path != ROOT / "__init__.py" and not {"site", "share", "stubs"} & set(path.relative_to(ROOT).parts)
}


def statements(node):
    """All that can run, in functions too."""
    for child in ast.iter_child_nodes(node):
        if not (isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING"):
            yield child
            yield from () if isinstance(child, ast.expr) else statements(child)


def imported_by(path):
    """Tallow's modules, without that prefix. The package itself is the empty name."""
    for node in statements(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            inner = [f"{node.module}.{alias.name}" for alias in node.names]
            names = [name if name.removeprefix("tallow.") in {*FILES, "_C"} else node.module for name in inner]
        else:
            continue
        yield from (name.partition(".")[2] for name in names if name.partition(".")[0] == "tallow")


@pytest.fixture(scope="module")
def imports():
    return {module: set(imported_by(path)) - {module} for module, path in FILES.items()}


def part_of(module):
    return max((part for part in HEIGHT if f"{module}.".startswith(f"{part}.")), key=len, default=None)


def test_every_module_is_on_a_floor():
    assert [module for module in FILES if not part_of(module)] == []


def test_imports_go_downwards(imports):
    def is_allowed(user, used):
        return used is not None and (used == user or HEIGHT[used] < HEIGHT[user])

    arrows = [(module, target) for module, targets in imports.items() for target in targets]
    upwards = [f"{a} -> {b or 'tallow'}" for a, b in arrows if not is_allowed(part_of(a), part_of(b))]
    assert not upwards, "\n".join(upwards)


def test_no_modules_import_in_a_circle(imports):
    assert set(graphlib.TopologicalSorter(imports).static_order()) >= set(FILES)
