"""The CPU time that an extension takes to compile, and the time of a call into it, beside PyTorch's.

tallow run bench/extension.py [--peer PYTHON]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import timeit

SOURCE = """
torch::Tensor same(torch::Tensor x) { return x; }

torch::Tensor cube(const torch::Tensor &x) {
    TORCH_CHECK(x.is_contiguous(), "x must be contiguous");
    auto y = torch::empty_like(x);
    AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "cube", [&] {
        const scalar_t *in = x.data_ptr<scalar_t>();
        scalar_t *out = y.data_ptr<scalar_t>();
        for (int64_t i = 0, count = x.numel(); i < count; i++) out[i] = in[i] * in[i] * in[i];
    });
    return y;
}

double formula(const torch::Tensor &x) { return (torch::sigmoid(x) * x + 1).sum().item<double>(); }

TORCH_LIBRARY(measured, m) { m.def("cube(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(measured, CPU, m) { m.impl("cube", &cube); }
"""
CALLS = {
    "a tensor in and out": "module.same(x)",
    "a kernel on 16 elements": "module.cube(x)",
    "that through torch.ops": "torch.ops.measured.cube(x)",
    "four ops and item()": "module.formula(x)",
}


def measure() -> dict[str, float]:
    import torch
    from torch.utils.cpp_extension import load_inline

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        functions = ["same", "cube", "formula"]
        module = load_inline("measured", SOURCE, functions=functions, extra_cflags=["-O2"], build_directory=folder)
    figures = {"compiling (s)": sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before}
    names = {"torch": torch, "module": module, "x": torch.rand(16)}
    for what, call in CALLS.items():
        figures[f"{what} (µs)"] = min(timeit.repeat(call, globals=names, number=2000, repeat=25)) / 2000 * 1e6
    return figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", help="a Python that has PyTorch and ninja")
    parser.add_argument("--json", action="store_true", help="print only this Python's figures")
    options = parser.parse_args()
    if options.json:
        sys.exit(print(json.dumps(measure())))
    command, variables = [options.peer, __file__, "--json"], {**os.environ, "PYTHONPATH": ""}
    peer = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE) if options.peer else None
    ours, theirs = measure(), json.loads(peer.communicate()[0].splitlines()[-1]) if peer else {}
    for what, figure in ours.items():
        beside = f"  PyTorch {theirs[what]:6.2f}  ratio {figure / theirs[what]:.2f}" if theirs else ""
        print(f"{what:30} Tallow {figure:6.2f}{beside}")
