"""Every path that a size, dtype, alignment, layout or library selects is reached, and is right there, gradients too."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from path_table import all_rows

pytestmark = pytest.mark.tallow_only

ROWS = all_rows()
SOURCE = Path(__file__).parents[2] / "src"
TOLERANCES = {torch.float64: 1e-6, torch.float32: 2e-5, torch.float16: 2e-3, torch.bfloat16: 1.5e-2}
STEP = 1e-7


def devices_of(row):
    named = {path.split(":")[0] for path in row.paths} - {"any"}
    return sorted(named) or ["cpu", "cuda"]


@contextlib.contextmanager
def paths_taken():
    """Gives a set, which holds their names once the block has ended."""
    from tallow import _C

    names = set()
    _C._record_paths(True)
    try:
        yield names
    finally:
        _C._record_paths(False)
    while name := _C._recorded_path(len(names)):
        names.add(name)


def as_array(tensor):
    return (tensor.detach().cpu().double() if tensor.is_floating_point() else tensor.cpu()).numpy()


def draw(rng, description, dtype):
    tensor = torch.from_numpy(rng.standard_normal(description) if isinstance(description, tuple) else description)
    return tensor.to(dtype) if tensor.is_floating_point() else tensor


def check_against_formula(row, device):
    rng, tolerance = np.random.default_rng(0), row.tolerance or TOLERANCES[row.dtype]
    drawn = [draw(rng, description, row.dtype) for description in row.inputs]
    arrays = [as_array(tensor) for tensor in drawn]
    tensors = [tensor.to(device, copy=True).requires_grad_(tensor.is_floating_point()) for tensor in drawn]
    got, expected = row.call(*tensors), row.formula(*arrays)
    assert got.shape == expected.shape
    if not got.is_floating_point():
        np.testing.assert_array_equal(as_array(got), expected)
        return
    assert np.linalg.norm(as_array(got) - expected) <= tolerance * np.linalg.norm(expected)

    # Along a direction of normal numbers, a gradient's error shows as a normal number times the error's norm.
    weights = draw(rng, expected.shape, got.dtype)
    got.backward(weights.to(device))
    for i, tensor in enumerate(tensors):
        for _ in range(2 if tensor.requires_grad else 0):
            direction, gradient = rng.standard_normal(tensor.shape), as_array(tensor.grad)
            moved = row.formula(*arrays[:i], arrays[i] + STEP * direction, *arrays[i + 1 :])
            slope = ((moved - expected) * as_array(weights)).sum() / STEP
            assert abs((gradient * direction).sum() - slope) <= 3 * tolerance * np.linalg.norm(gradient), f"input {i}"


@pytest.mark.parametrize(
    ("row", "device"),
    [
        pytest.param(row, device, id=f"{device}-{row.paths[0].split(': ')[1]}-{row.note}".rstrip("-"))
        for row in ROWS
        for device in devices_of(row)
    ],
    indirect=["device"],
)
def test_a_path_is_reached_and_right(row, device):
    with row.within(), paths_taken() as taken:
        if row.formula:
            check_against_formula(row, device)
        else:
            row.call(device)
    assert set(row.paths) <= taken


@pytest.mark.skipif(not SOURCE.is_dir(), reason="needs the source")
def test_every_path_in_the_source_has_a_row():
    texts = [path.read_text() for path in SOURCE.rglob("*.[ch]") if path.name != "path.h"]
    named = {name for text in texts for name in re.findall(r'"((?:cpu|cuda|any): [^"%]+)"', text)}
    assert named == {path for row in ROWS for path in row.paths}
