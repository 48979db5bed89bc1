"""Checkpoints of the other byte order, and those that are mapped shared."""

import mmap
import zipfile

import numpy as np
import pytest

import tallow as torch
from tallow import serialization


def big_endian(folder, array, stated=True):
    torch.save(torch.from_numpy(array), folder / "little.pt")
    changed = {"archive/byteorder": b"big", "archive/data/0": array.byteswap().tobytes()}
    with zipfile.ZipFile(folder / "little.pt") as little, zipfile.ZipFile(folder / "big.pt", "w") as big:
        for name in little.namelist():
            if stated or name != "archive/byteorder":
                big.writestr(name, changed.get(name) or little.read(name))
    return folder / "big.pt"


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex64"])
def test_a_big_endian_checkpoint_gives_the_same_values(tmp_path, dtype):
    assert torch.load(big_endian(tmp_path, np.array([1, 2, 3], dtype))).tolist() == [1, 2, 3]


def test_bytes_of_no_stated_dtype_are_not_guessed_at(tmp_path):
    with pytest.raises(RuntimeError, match="byte order"):
        torch.load(big_endian(tmp_path, np.array([1, 2], "uint32")))


def test_the_default_byte_order_is_for_files_that_state_none(tmp_path):
    path = big_endian(tmp_path, np.array([1], "int16"), stated=False)
    assert torch.load(path).item() == 256
    serialization.set_default_load_endianness(serialization.LoadEndianness.BIG)
    try:
        assert (torch.load(path).item(), torch.load(tmp_path / "little.pt").item()) == (1, 1)
    finally:
        serialization.set_default_load_endianness(None)


def test_only_a_shared_mapping_writes_to_the_file(tmp_path):
    torch.save(torch.zeros(2), path := tmp_path / "x.pt")
    with serialization.set_default_mmap_options(mmap.MAP_SHARED):
        torch.load(path, mmap=True)[0] = 1
    torch.load(path, mmap=True)[1] = 1
    assert torch.load(path).tolist() == [1, 0]
