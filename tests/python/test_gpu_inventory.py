"""Counting GPUs, and choosing libraries for them, before the driver starts. Small libraries stand in for NVIDIA's."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

VENDOR = Path(__file__).parents[2] / "src/cuda/vendor.h"

pytestmark = [
    pytest.mark.tallow_only,
    pytest.mark.skipif(not (shutil.which("cc") and VENDOR.is_file()), reason="needs a C compiler and the source"),
]

# A GPU for each digit of MAJORS.
NVML = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int nvmlDeviceGetCount_v2(unsigned *count) { return *count = strlen(getenv("MAJORS")), 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *gpu) { return *gpu = index, 0; }
int nvmlDeviceGetUUID(long gpu, char *text, unsigned room) { return snprintf(text, room, "GPU-ab%ld0-ff", gpu), 0; }
int nvmlDeviceGetMigMode(long gpu, unsigned *now, unsigned *later) { return 3; }
int nvmlDeviceGetCudaComputeCapability(long gpu, int *major, int *minor) {
    return *major = getenv("MAJORS")[gpu] - '0', *minor = 0;
}
"""
DRIVER = """
#include <stdlib.h>
int cuDriverGetVersion(int *version) { return *version = 13000, 0; }
int cuInit(unsigned flags) { abort(); }
"""
CUDNN = "long cudnnGetVersion(void) {{ return {}; }} long cudnnGetCudartVersion(void) {{ return {}; }}"


def build(path, family, source):
    """The functions of a family that the source lacks do nothing."""
    listed = VENDOR.read_text().split(f"#define {family}_FUNCTIONS(X)")[1].split("\n\n")[0]
    names = [name + suffix for name, suffix in re.findall(r"X\([^,]+, (\w+), (\w*),", listed)]
    source += "".join(f"int {name}(void) {{ return 0; }}" for name in names if f" {name}(" not in source)
    path.parent.mkdir(exist_ok=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", path], input=source, text=True, check=True)


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nvidia")
    build(folder / "libnvidia-ml.so.1", "NVML", NVML)
    build(folder / "libcuda.so.1", "DRIVER", DRIVER)
    for release, runtime in [(91900, 13000), (91200, 12090), (91002, 12080)]:
        build(folder / str(release) / "libcudnn_graph.so.9", "CUDNN", CUDNN.format(release, runtime))
    return folder


def printed(world, majors, releases, program):
    environment = {name: value for name, value in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    folders = ":".join(str(world / str(release)) for release in releases)
    environment |= {"LD_LIBRARY_PATH": str(world), "TALLOW_CUDA_PATH": folders, "MAJORS": majors}
    command = [sys.executable, "-c", f"import os, tallow as torch\n{program}"]
    return [int(word) for word in subprocess.check_output(command, env=environment).split()]


def test_the_count_follows_the_visible_devices_and_starts_no_driver(world):
    counts = {
        "": 0,
        "2,0": 2,
        "1, 2": 2,
        "0,-1,1": 1,
        "0,3": 1,
        "1,1": 0,
        "GPU-ab1,GPU-ab20-ff": 2,
        "GPU-ab": 0,
        "x": 0,
    }
    program = f"""
print(torch.cuda.device_count())
for os.environ["CUDA_VISIBLE_DEVICES"] in {list(counts)}:
    print(torch.cuda.device_count())"""
    assert printed(world, "888", [], program) == [3, *counts.values()]


@pytest.mark.parametrize(("majors", "chosen"), [("8", 91900), ("6", 91002), ("86", 91002)])
def test_cudnn_is_the_first_copy_that_serves_every_gpu(world, majors, chosen):
    assert printed(world, majors, [91900, 91200, 91002], "print(torch.backends.cudnn.version())") == [chosen]
