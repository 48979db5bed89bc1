"""The MNIST family, read from IDX files that the tests write, and the transforms that usually follow it."""

import gzip
import hashlib
import struct
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import datasets, transforms

PIXELS = np.arange(3 * 28 * 28).reshape(3, 28, 28).astype(np.uint8)
LABELS = np.array([7, 0, 9], np.uint8)


def idx(array, code=8):
    return struct.pack(f">HBB{array.ndim}I", 0, code, array.ndim, *array.shape) + array.tobytes()


def files(prefix=""):
    parts = ("train", "test" if prefix else "t10k")
    kinds = {"images-idx3": PIXELS, "labels-idx1": LABELS}
    return {f"{prefix}{part}-{kind}-ubyte": idx(array) for part in parts for kind, array in kinds.items()}


def write(root, name, contents):
    folder = root / name / "raw"
    folder.mkdir(parents=True)
    for file, content in contents.items():
        (folder / file).write_bytes(content)


@pytest.mark.parametrize("name", ["MNIST", "FashionMNIST", "KMNIST"])
def test_samples(name, tmp_path):
    write(tmp_path, name, files())
    dataset = getattr(datasets, name)(tmp_path, train=False, target_transform=lambda label: f"#{label}")
    image, label = dataset[2]
    assert (len(dataset), label, image.mode, np.array(image).tolist()) == (3, "#9", "L", PIXELS[2].tolist())
    assert (dataset.targets.dtype, len(dataset.class_to_idx)) == (torch.int64, 10)
    assert "Number of datapoints: 3\n" in repr(dataset)


def test_the_relatives_with_other_files(tmp_path):
    write(tmp_path, "EMNIST", files("emnist-letters-"))
    assert datasets.EMNIST(tmp_path, "letters")[0][1] == 7
    facts = np.arange(24, dtype=">i4").reshape(3, 8)
    write(
        tmp_path,
        "QMNIST",
        {"qmnist-train-images-idx3-ubyte": idx(PIXELS), "qmnist-train-labels-idx2-int": idx(facts, 12)},
    )
    assert datasets.QMNIST(tmp_path)[1][1] == 8
    assert datasets.QMNIST(tmp_path, compat=False)[1][1].tolist() == list(range(8, 16))


def test_download(server, tmp_path):
    server.files.update({f"{name}.gz": gzip.compress(content) for name, content in files().items()})

    class Local(datasets.MNIST):
        mirrors = [server.url + "absent/", server.url]
        resources = [(name, hashlib.md5(content).hexdigest()) for name, content in server.files.items()]

    with pytest.raises(RuntimeError, match="Dataset not found"):
        Local(tmp_path)
    for _ in range(2):
        assert Local(tmp_path, download=True).targets.tolist() == [7, 0, 9]
        server.files.clear()


@pytest.mark.tallow_only
def test_the_zipped_sample():
    dataset = datasets.FashionMNIST(Path(__file__).parents[2] / "examples" / "data")
    assert (dataset.data.shape, dataset.targets[:5].tolist()) == ((6000, 28, 28), [9, 0, 0, 3, 0])


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<html>",
        idx(PIXELS)[:-1],
        idx(PIXELS) + b"!",
        idx(PIXELS[:2]),
        idx(LABELS),
        gzip.compress(idx(PIXELS))[:-5],
        struct.pack(">HBB3I", 0, 8, 3, *[2**32 - 1] * 3),
    ],
    ids=["empty", "page", "short", "long", "fewer", "labels", "zipped_short", "vast"],
)
def test_a_damaged_file_is_named(content, tmp_path):
    write(tmp_path, "MNIST", {**files(), "train-images-idx3-ubyte": content})
    with pytest.raises(RuntimeError, match="train-images-idx3-ubyte"):
        datasets.MNIST(tmp_path)


def test_to_tensor_and_normalize():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3) * 10
    mean, std = np.array([0.1, 0.2, 0.3]), np.array([0.5, 1, 2])
    prepare = transforms.Compose([transforms.ToTensor(), transforms.Normalize(mean.tolist(), std.tolist())])
    for source in (pixels, Image.fromarray(pixels)):
        result = prepare(source)
        assert (result.dtype, result.is_contiguous()) == (torch.float32, True)
        np.testing.assert_allclose(result.numpy(), ((pixels / 255 - mean) / std).transpose(2, 0, 1), atol=1e-6)
    with pytest.raises(RuntimeError):
        prepare(pixels[..., 0])
    with pytest.raises(ValueError, match="zero"):
        transforms.Normalize([0], [0])(torch.ones(1, 1, 1))
