"""Feeds damaged files to Tallow's readers: python tests/fuzz/fuzz.py {checkpoint,idx} [--seconds N] [--seed N]

A reader may return a value or raise one of its usual errors. Any other exception, a crash, a stall or a breach of the
memory cap is a finding, and the input that caused it is left in the file named at the start. Under the sanitizers, from
the root of a clone of its own, since this replaces the package's extension:

    cmake -B build/asan -G Ninja -DTALLOW_PYTHON=ON -DTALLOW_SANITIZE=ON && cmake --build build/asan
    cmake --install build/asan --prefix python --component python
    export ASAN_OPTIONS=detect_leaks=0:hard_rss_limit_mb=1024:allocator_may_return_null=1 PYTHONPATH=python
    LD_PRELOAD=$(cc -print-file-name=libasan.so) python tests/fuzz/fuzz.py checkpoint
"""

import argparse
import collections
import contextlib
import faulthandler
import gzip
import io
import json
import lzma
import os
import pickle
import random
import resource
import struct
import tempfile
import time
import warnings
import zipfile

import tallow
from tallow.vision.datasets._idx import read_idx

MEMORY_CAP = 1 << 30  # on top of what the process has at the start
STALL_SECONDS = 20
EDGES = [0, 1, 0x7F, 0xFF, 0xFFFF, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63 - 1, 2**63, 2**64 - 1]


def mutate(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        width, edge = rng.choice([1, 2, 4, 8]), rng.choice(EDGES)
        edits = [
            (1, rng.randbytes(1)),
            (width, (edge % 256**width).to_bytes(width, rng.choice(["little", "big"]))),
            (width, b""),
            (0, content[other : other + rng.randrange(40)]),
            (2, pickle.dumps(rng.choice([edge, -edge]), 2)[2:-1]),  # in the place of a small pickled integer
            (1, b"%d" % edge),  # in the place of a digit of JSON
        ]
        length, replacement = rng.choice(edits)
        content[at : at + length] = replacement
    return bytes(content[: rng.randrange(len(content) + 1)] if rng.random() < 0.05 else content)


def saved(value, **options):
    stream = io.BytesIO()
    tallow.save(value, stream, **options)
    return stream.getvalue()


def repacked(content, change, compression):
    """Changes the pickle inside an archive that stays sound, so that the reader gets as far as the pickle."""
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name.endswith(".pkl") else old.read(name))
    return stream.getvalue()


def checkpoint_inputs(rng):
    grid = tallow.arange(12.0).view(3, 4)
    parameter = tallow.nn.Parameter(grid[1])
    parameter.note = {"sizes": {tallow.Size([2])}, "raw": bytearray(b"\xff")}
    values = [grid.t(), collections.OrderedDict(a=parameter, b=[grid.half(), tallow.int8, tallow.empty(0)])]
    archives = [saved(value, pickle_protocol=protocol) for value in values for protocol in (2, 5)]
    header = json.dumps({"w": {"dtype": "F32", "shape": [2, 1], "data_offsets": [0, 8]}}).encode()
    files = [*archives, *(saved(value, _use_new_zipfile_serialization=False) for value in values)]
    files.append(repacked(archives[0], bytes, zipfile.ZIP_DEFLATED))
    while True:
        yield mutate(rng.choice(files), rng)
        yield repacked(rng.choice(archives), lambda program: mutate(program, rng), zipfile.ZIP_STORED)
        changed = mutate(header, rng)
        yield struct.pack("<Q", len(changed)) + changed + bytes(8)


def read_checkpoint(path, rng):
    with contextlib.suppress(RuntimeError, pickle.UnpicklingError, EOFError):
        value = tallow.load(path, map_location="cpu", mmap=rng.random() < 0.2)
        for tensor in value.values() if isinstance(value, dict) else [value]:
            if isinstance(tensor, tallow.Tensor) and not tensor.is_meta and tensor.numel() < 10_000:
                tensor.clone().data_ptr()  # a view past its storage shows only when it is read


def idx_inputs(rng):
    files = [struct.pack(">HBB3I", 0, code, 3, 2, 3, 2) + bytes(12 * width) for code, width in [(8, 1), (12, 4)]]
    zipped = [compress(file) for file in files for compress in (gzip.compress, lzma.compress)]
    while True:
        yield mutate(rng.choice(files + zipped), rng)
        yield gzip.compress(mutate(rng.choice(files), rng))


def read_images(path, rng):
    with contextlib.suppress(RuntimeError):
        read_idx(path, 3).clone().data_ptr()


TARGETS = {"checkpoint": (checkpoint_inputs, read_checkpoint), "idx": (idx_inputs, read_images)}


def cap_memory():
    """AddressSanitizer maps terabytes, so under it the cap is ASAN_OPTIONS=hard_rss_limit_mb=... instead."""
    if "ASAN_OPTIONS" not in os.environ:
        with open("/proc/self/statm") as sizes:
            cap = int(sizes.read().split()[0]) * resource.getpagesize() + MEMORY_CAP
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    inputs, read = TARGETS[arguments.target]
    rng = random.Random(arguments.seed)
    warnings.simplefilter("ignore")
    faulthandler.enable()
    tallow.set_num_threads(1)
    cap_memory()

    descriptor, path = tempfile.mkstemp(prefix="tallow-fuzz-")
    print(f"the input being read is in {path}", flush=True)
    deadline = time.monotonic() + arguments.seconds
    for count, content in enumerate(inputs(rng), start=1):
        os.ftruncate(descriptor, os.pwrite(descriptor, content, 0))
        faulthandler.dump_traceback_later(STALL_SECONDS, exit=True)
        read(path, rng)
        if time.monotonic() > deadline:
            print(f"{count} inputs, no finding")
            break
    os.unlink(path)


if __name__ == "__main__":
    main()
