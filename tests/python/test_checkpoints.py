"""`save` and `load`. The format is checked with zipfile and pickletools, and against files put together by hand."""

import argparse
import collections
import io
import json
import os
import pickle
import pickletools
import struct
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import torch
from torch import nn

FORMATS = pytest.mark.parametrize("zipped", [True, False], ids=["zip", "legacy"])


def saved(value, zipped=True, **options):
    stream = io.BytesIO()
    torch.save(value, stream, _use_new_zipfile_serialization=zipped, **options)
    return stream.getvalue()


def loaded(content, **options):
    return torch.load(io.BytesIO(content), **options)


def text(value):
    return b"X" + struct.pack("<I", len(value)) + value.encode()


def number(value):
    return b"\x8a\x08" + struct.pack("<q", value)


def archive(members, compression=zipfile.ZIP_STORED):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as file:
        for name, content in {"version": "3", **members}.items():
            file.writestr(f"model/{name}", content)
    return stream.getvalue()


def by_hand(location="cpu", elements=3, size=2, stride=2, compression=zipfile.ZIP_STORED):
    """A checkpoint of every other element of [1.5, 0, -2]."""
    storage = b"(" + text("storage") + b"ctorch\nFloatStorage\n" + text("0") + text(location) + number(elements) + b"tQ"
    view = number(0) + number(size) + b"\x85" + number(stride) + b"\x85\x89ccollections\nOrderedDict\n)R"
    program = b"\x80\x02ctorch._utils\n_rebuild_tensor_v2\n(" + storage + view + b"tR."
    return archive({"data.pkl": program, "data/0": struct.pack("<3f", 1.5, 0, -2)}, compression)


def safetensors(header, content):
    encoded = json.dumps(header).encode()
    return struct.pack("<Q", len(encoded)) + encoded + content


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("weights_only", [True, False])
def test_a_file_made_by_hand_loads(compression, weights_only):
    assert loaded(by_hand(compression=compression), weights_only=weights_only).tolist() == [1.5, -2]


def test_a_saved_file_has_pytorchs_names_and_aligned_data():
    model = nn.Sequential(nn.Linear(2, 1), nn.TransformerEncoderLayer(2, 1, 2))
    content = saved([torch.tensor([1.5, -2]), model, torch.int8, torch.Size([1]), torch.device("cpu")])
    with zipfile.ZipFile(io.BytesIO(content)) as file:
        assert file.testzip() is None
        program, first = file.read("archive/data.pkl"), file.read("archive/data/0")
    assert (first, content.index(first) % 64) == (struct.pack("<2f", 1.5, -2), 0)
    names = {argument for opcode, argument, _ in pickletools.genops(program) if opcode.name == "GLOBAL"}
    assert b"tallow" not in program
    assert names >= {
        "torch FloatStorage", "torch Size", "torch device", "torch int8", "torch._utils _rebuild_parameter",
        "torch._utils _rebuild_tensor_v2", "torch.nn.functional relu", "torch.nn.modules.linear Linear",
    }  # fmt: skip


@FORMATS
def test_values_views_and_sharing_survive(zipped, device):
    whole = torch.arange(6.0, device=device).view(2, 3)
    kinds = [torch.bool, torch.uint8, torch.int16, torch.int64, torch.float16, torch.bfloat16, torch.float64]
    plain = {"set": {1}, "counts": collections.Counter("aa"), "bytes": b"\xff", "size": torch.Size([2]), "é": 1j}
    value = [whole[1], whole.t(), nn.Parameter(whole[0]), [whole.to(kind) for kind in kinds], torch.empty(0, 2), plain]
    row, transposed, parameter, casts, empty, others = loaded(saved(value, zipped))
    row.mul_(10)
    assert (transposed.tolist(), transposed.stride()) == ([[0, 30], [1, 40], [2, 50]], (1, 3))
    assert (type(parameter), parameter.requires_grad, parameter.device) == (nn.Parameter, True, whole.device)
    assert [(cast.dtype, cast.tolist()) for cast in casts] == [(kind, whole.to(kind).tolist()) for kind in kinds]
    assert (empty.shape, others) == ((0, 2), plain)


def test_a_trained_convolution_survives(device):
    def model():
        return nn.Sequential(nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8)).to(device)

    first, second, x = model(), model(), torch.randn(2, 8, 5, 5, device=device)
    first(x)
    second.load_state_dict(loaded(saved(first.state_dict())))
    whole = loaded(saved(first), weights_only=False)
    for other in (second, whole):
        assert other[0].weight.tolist() == first[0].weight.tolist()
        assert torch.allclose(other.eval()(x), first.eval()(x), atol=1e-5)


def test_legacy_checkpoints_can_follow_one_another():
    stream = io.BytesIO(saved(torch.ones(1), zipped=False) + saved(torch.zeros(2), zipped=False))
    assert [torch.load(stream).tolist(), torch.load(stream).tolist()] == [[1], [0, 0]]


def test_one_storage_as_two_types_is_refused():
    x = torch.ones(2)
    with pytest.raises(RuntimeError, match="different types"):
        saved([x, x.view(torch.int32)])


def test_map_location(device):
    elsewhere = by_hand("cuda:77")
    for choice in (device, torch.device(device), {"cuda:77": device}, lambda storage, tag: storage.to(device=device)):
        tensor = loaded(elsewhere, map_location=choice)
        assert (tensor.device.type, tensor.tolist()) == (device, [1.5, -2])
    assert loaded(elsewhere, map_location="meta").is_meta
    with pytest.raises(RuntimeError, match="map_location"):
        loaded(elsewhere)


def test_mapped_tensors_do_not_write_to_the_file(tmp_path):
    path = tmp_path / "model.pt"
    torch.save([torch.ones(3), torch.empty(0)], path)
    mapped, _ = torch.load(path, mmap=True)
    with open("/proc/self/maps") as maps:
        assert str(path) in maps.read()
    assert (mapped.add_(1).tolist(), torch.load(path)[0].tolist()) == ([2] * 3, [1] * 3)


@pytest.mark.tallow_only
@pytest.mark.parametrize("mmap", [False, True])
def test_safetensors(mmap, tmp_path):
    path = tmp_path / "model.safetensors"
    header = {
        "__metadata__": {"format": "pt"},
        "w": {"dtype": "F32", "shape": [2, 1], "data_offsets": [1, 9]},
        "flag": {"dtype": "BOOL", "shape": [], "data_offsets": [0, 1]},
        "none": {"dtype": "I64", "shape": [0, 3], "data_offsets": [9, 9]},
    }
    path.write_bytes(safetensors(header, struct.pack("<?2f", True, 1.5, -2)))
    values = {name: tensor.tolist() for name, tensor in torch.load(path, mmap=mmap).items()}
    assert values == {"w": [[1.5], [-2]], "flag": True, "none": []}


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@FORMATS
def test_code_runs_only_with_consent(zipped, tmp_path):
    content = saved(MakesFolder(tmp_path / "ran"), zipped)
    with pytest.raises(pickle.UnpicklingError, match="mkdir"):
        loaded(content)
    assert not (tmp_path / "ran").exists()
    loaded(content, weights_only=False)
    assert (tmp_path / "ran").exists()


def test_safe_globals():
    content = saved([argparse.Namespace(depth=3), nn.Linear(1, 1)])
    names = torch.serialization.get_unsafe_globals_in_checkpoint(io.BytesIO(content))
    assert sorted(names) == ["argparse.Namespace", "torch.nn.modules.linear.Linear"]
    with torch.serialization.safe_globals([argparse.Namespace, nn.Linear]):
        settings, layer = loaded(content)
    assert (settings.depth, layer.in_features) == (3, 1)
    with pytest.raises(pickle.UnpicklingError, match="Namespace"):
        loaded(content)


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    "program",
    [
        b"ctorch\nTensor\n" + number(1 << 40) + b"\x85R",
        b"c__builtin__\nbytearray\n" + number(1 << 40) + b"\x85R",
        b"ctorch._utils\n_rebuild_tensor\n}" + text("note") + b"Nsb",
        b"(ctorch\nTensor\no",
        b"\x96" + struct.pack("<Q", 1 << 50),
    ],
    ids=["allocates", "allocates_bytes", "changes_a_function", "old_call", "long_bytes"],
)
def test_allowed_names_cannot_be_put_to_other_uses(program):
    with pytest.raises(pickle.UnpicklingError):
        loaded(archive({"data.pkl": b"\x80\x02" + program + b"."}))


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n<!DOCTYPE html><html>", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (bytes(1000), "zeros"),
        (pickle.dumps({"a": 1}), "plain pickle"),
        (archive({}), "not a checkpoint"),
        (archive({"data.pkl": "", "constants.pkl": ""}), "TorchScript"),
        (by_hand()[:-9], "cut short"),
        (by_hand(elements=1 << 50), "has 12 bytes"),
        (by_hand(size=3), "storage"),
        (by_hand(size=5, stride=1 << 62), "storage|overflow"),
        (safetensors({"w": {"dtype": "U8", "shape": [1 << 50], "data_offsets": [0, 1 << 50]}}, b""), "cut short"),
        (safetensors({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 2]}}, b".."), "do not agree"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_of_a_failure_is_named(content, cause):
    with pytest.raises(RuntimeError, match=cause):
        loaded(content)


@pytest.mark.tallow_only
@FORMATS
def test_no_part_of_a_checkpoint_passes_for_the_whole(zipped):
    content = saved({"w": torch.ones(4)}, zipped)
    for length in range(len(content)):
        with pytest.raises((RuntimeError, pickle.UnpicklingError, EOFError), match="cannot load"):
            loaded(content[:length])


@pytest.mark.tallow_only
def test_a_failed_save_leaves_the_old_file(tmp_path):
    """A limit on the size of files stands in for a full disk. The child uses Tallow by its own name."""
    path = tmp_path / "model.pt"
    code = f"""if True:
        import resource, sys, tallow
        tallow.save(tallow.nn.Linear(1, 3), {str(path)!r})
        assert tallow.load({str(path)!r}, weights_only=False).out_features == 3 and "torch" not in sys.modules
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        tallow.save(tallow.ones(100_000), {str(path)!r})
    """
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False).stderr
    assert "File too large" in errors
    assert (os.listdir(tmp_path), torch.load(path, weights_only=False).out_features) == (["model.pt"], 3)


def test_saving_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "epoch.pt", tmp_path / "latest.pt"
    target.touch(0o600)
    link.symlink_to(target)
    torch.save(5, link)
    assert (link.is_symlink(), target.stat().st_mode & 0o777, torch.load(target)) == (True, 0o600, 5)
    with pytest.raises(RuntimeError, match="Parent directory"):
        torch.save(5, tmp_path / "absent" / "model.pt")


def test_a_generators_state_is_stored_as_pytorch_stores_it():
    generator = torch.Generator().manual_seed(7)
    torch.rand(5, generator=generator)
    state = bytes(generator.get_state().tolist())
    assert (len(state), struct.unpack_from("<QiiQ", state)) == (5056, (7, 620, 1, 5))
    (reference := np.random.RandomState(7)).bytes(4)
    assert list(struct.unpack_from("<624Q", state, 24)) == reference.get_state()[1].tolist()
    resumed = torch.Generator().set_state(loaded(saved(generator.get_state())))
    assert torch.equal(torch.rand(700, generator=resumed), torch.rand(700, generator=generator))
