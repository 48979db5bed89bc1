"""Image folders as people keep them, CIFAR, and reading and writing images."""

import os
import pickle
import struct
import tarfile
import zlib

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import datasets, io, utils

GREY = (128, 128, 128)


def put(path, mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (4, 4), GREY).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    return path


def test_every_mode_and_spelling_is_read_as_rgb(tmp_path):
    for name, mode in {"猫/a.PNG": "RGBA", "猫/deep/b.Jpeg": "CMYK", "dog/é.png": "P", "dog/1.bmp": "L"}.items():
        put(tmp_path / name, mode)
    for stray in ("notes.txt", "dog/Thumbs.db", "dog/.DS_Store"):
        (tmp_path / stray).write_text("not a picture")
    folder = datasets.ImageFolder(tmp_path)
    assert (folder.classes, folder.targets) == (["dog", "猫"], [0, 0, 1, 1])
    assert [image.getpixel((1, 1)) for image, _ in folder] == [GREY] * 4


@pytest.mark.tallow_only
def test_litter_and_loops_of_links_are_passed_over_and_16_bits_are_scaled(tmp_path):
    put(tmp_path / ".ipynb_checkpoints/a.png")
    put(tmp_path / "x/.ipynb_checkpoints/a.png")
    (tmp_path / "x/._a.png").write_bytes(b"\0\5\x16\7")
    (tmp_path / "x/again").symlink_to(tmp_path / "x")
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(tmp_path / "x/a.png")
    assert [(image.getpixel((0, 0)), label) for image, label in datasets.ImageFolder(tmp_path)] == [(GREY, 0)]


def test_an_empty_class_is_named(tmp_path):
    put(tmp_path / "full/a.png")
    (tmp_path / "hollow").mkdir()
    with pytest.raises(FileNotFoundError, match="hollow"):
        datasets.ImageFolder(tmp_path)
    assert len(datasets.ImageFolder(tmp_path, allow_empty=True)) == 1


@pytest.mark.tallow_only
@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "truncated"), (b"", "empty"), (b"<!DOCTYPE html>", "web page"), (b"version https://git-lfs", "Git LFS")],
)
def test_a_damaged_image_is_named(tmp_path, content, cause):
    path = put(tmp_path / "x/broken.bmp")
    path.write_bytes(path.read_bytes()[:-20] if content is None else content)
    with pytest.raises(OSError, match=f"broken.bmp.*{cause}"):
        datasets.ImageFolder(tmp_path)[0]
    with pytest.raises(RuntimeError, match=f"broken.bmp.*{cause}"):
        io.read_image(path)


@pytest.mark.tallow_only
def test_cifar_is_read_from_its_folder_or_its_archive_and_runs_no_code(tmp_path, server, monkeypatch):
    folder, rows = tmp_path / "cifar-100-python", np.arange(2 * 3072).reshape(2, -1).astype(np.uint8) // 3
    folder.mkdir()
    (folder / "test").write_bytes(pickle.dumps({"data": rows, "fine_labels": [1, 0]}, 2))
    (folder / "meta").write_bytes(pickle.dumps({"fine_label_names": ["ant", "bee"]}))
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(folder, folder.name)
    server.files["c"] = (tmp_path / "all.tar.gz").read_bytes()
    monkeypatch.setattr(datasets.CIFAR100, "url", server.url + "c")
    monkeypatch.setattr(datasets.CIFAR100, "tgz_md5", None)
    for root in (tmp_path, tmp_path / "fetched"):
        cifar = datasets.CIFAR100(root, train=False, download=True)
        assert (cifar.classes, cifar.targets) == (["ant", "bee"], [1, 0])
        assert cifar[1][0].getpixel((5, 2)) == tuple(rows[1, 2 * 32 + 5 :: 1024])
    datasets.utils.download_and_extract_archive(
        server.url + "c", tmp_path / "unpacked", filename="c.tgz", remove_finished=True
    )
    assert datasets.CIFAR100(tmp_path / "unpacked", train=False).targets == [1, 0]
    with pytest.raises(RuntimeError, match="not found.*train"):
        datasets.CIFAR100(tmp_path)
    (folder / "test").write_bytes(pickle.dumps(os.getcwd))
    with pytest.raises(RuntimeError, match="test is damaged.*getcwd"):
        datasets.CIFAR100(tmp_path, train=False)


def test_fake_data_repeats_and_leaves_the_generator_alone():
    state, fake = torch.get_rng_state(), datasets.FakeData(3, (3, 4, 5))
    assert fake[1] == fake[1] != fake[2]
    assert (len(list(fake)), fake[0][0].size) == (3, (5, 4))
    assert torch.equal(state, torch.get_rng_state())


def test_a_saved_grid_reads_back(tmp_path, device):
    images = torch.tensor([2.0, 4.0, 6.0], device=device).view(3, 1, 1, 1)
    utils.save_image(images, tmp_path / "grid.png", nrow=2, padding=1, normalize=True, pad_value=0.2)
    expected = [[51] * 5, [51, 0, 51, 128, 51], [51] * 5, [51, 255, 51, 51, 51], [51] * 5]
    assert io.read_image(str(tmp_path / "grid.png")).tolist() == [expected] * 3
    encoded = io.encode_png(torch.tensor([expected], dtype=torch.uint8))
    assert io.decode_image(encoded, io.ImageReadMode.RGB).tolist() == [expected] * 3


@pytest.mark.tallow_only
def test_a_failed_save_leaves_the_old_image(tmp_path):
    before = put(tmp_path / "a.jpg").read_bytes()
    with pytest.raises(OSError, match="RGBA"):
        utils.save_image(torch.zeros(4, 2, 2), tmp_path / "a.jpg")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_gif_decodes_to_colours_and_an_animation_to_frames(tmp_path):
    image = Image.new("P", (2, 1))
    image.putpalette([200, 10, 20, 30, 40, 250])
    image.putpixel((1, 0), 1)
    image.save(tmp_path / "still.gif")
    image.save(tmp_path / "moving.gif", save_all=True, append_images=[image.rotate(180)])
    colours = io.decode_image(str(tmp_path / "still.gif"))
    assert colours.tolist() == [[[200, 30]], [[10, 40]], [[20, 250]]]
    assert torch.equal(
        io.decode_gif(io.read_file(str(tmp_path / "moving.gif"))), torch.stack([colours, colours.flip(2)])
    )


@pytest.mark.parametrize(("colour_type", "channels"), [(0, 1), (4, 2), (2, 3), (6, 4)])
def test_a_png_of_16_bits_keeps_them(colour_type, channels):
    values = [1, 300, 65535, 40000][:channels]
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(struct.pack(f">x{channels}H", *values)),
        b"IEND",
    ]
    parts = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    data = torch.tensor(list(b"\x89PNG\r\n\x1a\n" + b"".join(parts)), dtype=torch.uint8)
    assert (io.decode_image(data).dtype, io.decode_image(data).flatten().tolist()) == (torch.uint16, values)
    assert io.decode_image(data, "RGB").flatten().tolist() == (values[:3] if channels > 2 else values[:1] * 3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_pillow_applies_it(orientation, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(np.arange(6, dtype=np.uint8).reshape(2, 3)).save(tmp_path / "a.png", exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(tmp_path / "a.png")))
    assert io.decode_image(str(tmp_path / "a.png"), apply_exif_orientation=True)[0].tolist() == expected.tolist()
