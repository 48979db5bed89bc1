import json
import os
import resource
import signal
import struct

import numpy as np
import pytest
import torch

pytestmark = pytest.mark.tallow_only


def file_of(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def entry(dtype="U8", shape=(2,), offsets=(0, 2)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.safetensors"


def test_a_file_written_by_hand_is_read(path, device):
    header = {"flags": entry("BOOL", [2], [8, 10]), "__metadata__": {"a": "b"}, 'é"😀\n': entry("F32", [1, 2], [0, 8])}
    path.write_bytes(file_of(header, struct.pack("<2f", 1.5, -2) + b"\x00\x07"))
    loaded = torch.safetensors.load_file(path, device)
    assert [(name, t.tolist()) for name, t in loaded.items()] == [('é"😀\n', [[1.5, -2]]), ("flags", [False, True])]
    assert (loaded["flags"].device.type, loaded["flags"].sum().item()) == (device, 1)


def test_a_saved_file_is_aligned_and_holds_elements_in_row_major_order(path, device):
    matrix = torch.arange(6.0, device=device).view(2, 3).requires_grad_()
    torch.safetensors.save_file({"a\\\t": torch.tensor([7], dtype=torch.int8), "b": matrix.T * 2}, path, {"é": '"'})
    content = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    expected = {"__metadata__": {"é": '"'}, "b": entry("F32", [3, 2], [0, 24]), "a\\\t": entry("I8", [1], [24, 25])}
    assert (start % 8, json.loads(content[8:start])) == (0, expected)
    assert content[start:] == struct.pack("<6fb", 0, 6, 2, 8, 4, 10, 7)


def test_every_dtype_and_size_comes_back(path, device):
    names = [
        "uint8",
        "int8",
        "int16",
        "int32",
        "int64",
        "float16",
        "bfloat16",
        "float32",
        "float64",
        "uint16",
        "complex64",
    ]
    raw = torch.tensor(np.random.default_rng(0).integers(0, 256, 64, np.uint8), device=device)
    tensors = {name: raw.view(getattr(torch, name)) for name in names}
    tensors |= {"empty": torch.zeros(0, 3), "large": torch.arange(600_000)}
    torch.safetensors.save_file(tensors, path)
    for name, tensor in torch.safetensors.load_file(path).items():
        original = tensors.pop(name).cpu()
        assert (tensor.dtype, tensor.shape) == (original.dtype, original.shape)
        assert torch.equal(tensor.view(torch.uint8), original.view(torch.uint8))
    assert not tensors


DAMAGED = [
    (b"", "only 0 bytes"),
    (b"<!DOCTYPE html><title>Sign in</title>", "claims a header"),
    (file_of(b"[]"), "expected an object"),
    (file_of(b'{"a":' * 10000), "unknown or repeated field"),
    (file_of(b"{}{}"), "goes on"),
    (file_of(b'{"\xff":1}'), "UTF-8"),
    (file_of(b'{"\\ud800":1}'), "bad escape"),
    (file_of({"a\0b": entry()}, b"xy"), "zero character"),
    (file_of({"a": entry()}, b"x"), "cut short"),
    (file_of({"a": entry()}, b"xyz"), "3 follow"),
    (file_of({"a": entry(), "b": entry()}, b"xy"), "overlaps"),
    (file_of({"a": entry(offsets=(1, 3))}, b"xyz"), "gap"),
    (file_of({"a": entry("F32")}, b"xy"), "float32 of shape"),
    (file_of({"a": entry("F4")}, b"xy"), "F4"),
    (file_of({"a": entry(shape=[-2])}, b"xy"), "whole number"),
    (file_of({"a": entry(shape=[2**62, 4], offsets=(0, 0))}), "has 0 bytes"),
    (file_of({"a": entry(shape=[2**64])}), "too large"),
    (file_of({"a": entry(shape=[1] * 17, offsets=(0, 1))}, b"x"), "more than 16"),
    (file_of({"a": {"dtype": "U8"}}), "needs a dtype, a shape"),
    (file_of({"a": entry(), "b": entry(offsets=(2, 4))}, b"wxyz").replace(b'"b"', b'"a"'), "two tensors"),
]


@pytest.mark.parametrize(("content", "reason"), DAMAGED, ids=[reason for _, reason in DAMAGED])
def test_a_damaged_file_is_refused_with_the_reason(content, reason, path):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"{path.name}.*{reason}"):
        torch.safetensors.load_file(path)


def test_what_the_system_refuses_is_an_os_error(path):
    with pytest.raises(FileNotFoundError, match=path.name):
        torch.safetensors.load_file(path)
    with pytest.raises(FileNotFoundError):
        torch.safetensors.save_file({}, path / "below")
    with pytest.raises(IsADirectoryError):
        torch.safetensors.load_file(path.parent)
    os.mkfifo(path)
    with pytest.raises(OSError, match="regular file"):
        torch.safetensors.load_file(path)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path):
    path.write_bytes(b"old")
    for bad in ({"a": 1}, {"__metadata__": torch.ones(1)}, {"a\0": torch.ones(1)}, {1: torch.ones(1)}):
        with pytest.raises((ValueError, TypeError)):
            torch.safetensors.save_file(bad, path)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            torch.safetensors.save_file({"a": torch.ones(9000)}, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])


def test_saving_through_a_link_keeps_the_link_and_the_mode(path):
    path.touch(0o600)
    link = path.with_name("latest")
    link.symlink_to(path)
    torch.safetensors.save_file({"a": torch.tensor(2)}, link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o600)
    assert torch.safetensors.load_file(path)["a"].item() == 2
