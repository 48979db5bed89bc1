"""Short jobs on libraries that are all installed together, against the numbers that they gave under PyTorch.

`make libraries` runs them. Under a Python that has PyTorch, `pytest tests/libraries --record` writes the numbers.
"""

import json
import os
from pathlib import Path

import pytest
import torch

RECORDED = Path(__file__).with_name("recorded.json")
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", TOKENIZERS_PARALLELISM="false", USE_HUB_KERNELS="NO")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="write the numbers instead of checking them")


def pytest_configure(config):
    config.addinivalue_line("markers", "download: fetches a pretrained model")
    if config.getoption("record") == ("tallow" in torch.__version__):
        raise pytest.UsageError("numbers are recorded under PyTorch, and checked under `tallow run`")


@pytest.fixture
def agree(request, tmp_path, monkeypatch):
    """Seeds a job and gives it an empty folder. It is called with the job's results, numbers or tensors."""
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)

    def check(*results):
        numbers = [float(f"{n:.6g}") for result in results for n in torch.as_tensor(result).flatten().tolist()]
        recorded = json.loads(RECORDED.read_text())
        if request.config.getoption("record"):
            lines = [
                f'"{name}": {values}' for name, values in sorted((recorded | {request.node.name: numbers}).items())
            ]
            RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        else:
            assert numbers == pytest.approx(recorded[request.node.name], rel=2e-3, abs=1e-5)

    return check
