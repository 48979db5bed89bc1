"""A moment of each fuzzer, which keeps the harness working."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.tallow_only
@pytest.mark.parametrize("target", ["checkpoint", "idx"])
def test_damaged_files_give_only_the_usual_errors(target):
    command = [sys.executable, Path(__file__).parents[1] / "fuzz" / "fuzz.py", target, "--seconds", "0.5"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
