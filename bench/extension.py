"""The CPU time that an extension takes to compile, and the time of a call into it, beside PyTorch's.

tallow run bench/extension.py [--peer PYTHON]
"""

import argparse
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


def serve() -> None:
    """Compiles, and then times each call that is written to it. The sides take turns, to meet the same noise."""
    import torch
    from torch.utils.cpp_extension import load_inline

    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with tempfile.TemporaryDirectory() as folder:
        functions = ["same", "cube", "formula"]
        module = load_inline("measured", SOURCE, functions=functions, extra_cflags=["-O2"], build_directory=folder)
    print(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, flush=True)
    names = {"torch": torch, "module": module, "x": torch.rand(16)}
    for call in sys.stdin:
        print(min(timeit.repeat(call, globals=names, number=500, repeat=5)) / 500 * 1e6, flush=True)


def report(what: str, ours: float, theirs: float | None = None) -> None:
    print(f"{what:30} Tallow {ours:6.2f}" + (f"  PyTorch {theirs:6.2f}  ratio {ours / theirs:.2f}" if theirs else ""))


def ask(side: subprocess.Popen[str], call: str) -> float:
    print(call, file=side.stdin, flush=True)
    return float(side.stdout.readline())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", help="a Python that has PyTorch and ninja")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        sys.exit(serve())
    pythons = [(sys.executable, os.environ), (options.peer, {**os.environ, "PYTHONPATH": ""})]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    sides = [subprocess.Popen([python, __file__, "--serve"], env=env, **pipes) for python, env in pythons if python]
    report("compiling (s)", *(float(side.stdout.readline()) for side in sides))
    for what, call in CALLS.items():
        rounds = [[ask(side, call) for side in sides] for _ in range(100)]
        report(f"{what} (µs)", *map(min, zip(*rounds)))
    for side in sides:
        side.communicate()
