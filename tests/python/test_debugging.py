"""What a build says of itself, the switch that runs ops at once, and gdb."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import torch

pytestmark = pytest.mark.tallow_only


def test_the_build_describes_itself():
    pattern = r"Tallow \d+\.\d+\.\d+\n  commit: (\w{40}(-dirty)?|unknown)\n  compiler: \w+ \d.*\n  options: DEBUG=(\d) "
    assert re.match(pattern, torch.__config__.show())[3] == str(int(torch.version.debug))


def test_under_the_sync_switch_a_bad_index_is_raised_by_its_own_op(device):
    script = f"""if True:
        import tallow
        x = tallow.ones(4, device="{device}")
        before = tallow._C._launch_count(x.device)
        y = (x + 1) * 2
        print(tallow._C._launch_count(x.device) - before)
        try:
            x.gather(0, tallow.tensor([9], device=x.device))
        except (IndexError, RuntimeError) as error:
            print(str(error).partition(":")[0])
    """
    said = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"TALLOW_SYNC": "1"}, text=True)
    assert said.split() == ["2", "gather"]


@pytest.mark.skipif(not shutil.which("gdb"), reason="there is no gdb")
@pytest.mark.parametrize("sync", ["1", "0"])
def test_gdb_stops_in_an_op_and_prints_its_tensors(sync):
    if not torch.version.debug:
        pytest.skip("this is not a build with DEBUG=1")
    helper = subprocess.check_output([sys.executable, "-m", "tallow", "config", "--gdb"], text=True).strip()
    script = """if True:
        import torch
        image = torch.nn.functional.conv2d(torch.arange(16.0).view(1, 8, 1, 2), torch.eye(8).view(8, 8, 1, 1))
        torch.mm(torch.tensor([[1.0, 2.0], [3.0, 4.5]], requires_grad=True).t() * 2, image[0, 2:4, 0])
    """
    steps = [f"--eval-command={step}" for step in ("break tl_mm", "run", "print a", "print *b", "kill")]
    command = [
        "gdb",
        "-nx",
        "-batch",
        "-x",
        helper,
        *steps,
        "--args",
        sys.executable,
        "-m",
        "tallow",
        "run",
        "-c",
        script,
    ]
    said = subprocess.check_output(command, env=os.environ | {"TALLOW_SYNC": sync}, text=True, stderr=subprocess.STDOUT)
    assert re.search(r"tl_mm \(.*src/ops/matmul.c:\d+\n\d+\s+OP_WITH_SPARSE\(", said), said
    values = "[[2, 6], [4, 9]]" if sync == "1" else "<not computed yet: run with TALLOW_SYNC=1>"
    assert f"$1 = tensor({values}, size=(2, 2), dtype=float32, device=cpu, requires_grad=True)" in said, said
    assert "$2 = tensor([[4, 5], [6, 7]], size=(2, 2)" in said, said
