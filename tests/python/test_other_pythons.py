"""Builds of Python that lack something: conda's has no `os.memfd_create`, and Debian 12's no filters in `tarfile`."""

import io
import os
import tarfile

import pytest
import torch
from torchvision.datasets.utils import extract_archive


def test_processes_share_memory_without_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    loader = torch.utils.data.DataLoader(range(4), batch_size=2, num_workers=1, multiprocessing_context="fork")
    assert [batch.tolist() for batch in loader] == [[0, 1], [2, 3]]
    assert torch.ones(3).share_memory_().is_shared()


@pytest.mark.tallow_only
@pytest.mark.parametrize(("name", "kind"), [("../out", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)])
def test_an_archive_stays_in_its_folder_without_tarfiles_filter(tmp_path, monkeypatch, name, kind):
    good, bad = tarfile.TarInfo("a/b"), tarfile.TarInfo(name)
    good.size, bad.type, bad.linkname = 2, kind, ".."
    with tarfile.open(tmp_path / "all.tar", "w") as archive:
        archive.addfile(good, io.BytesIO(b"hi"))
        archive.addfile(bad)
    monkeypatch.delattr(tarfile, "data_filter", raising=False)
    monkeypatch.setattr(tarfile.TarFile, "extraction_filter", staticmethod(lambda member, _: member), raising=False)
    with pytest.raises(tarfile.TarError, match=name):
        extract_archive(tmp_path / "all.tar", tmp_path / "in")
    assert (tmp_path / "in/a/b").read_text() == "hi"
    assert (sorted(os.listdir(tmp_path)), os.listdir(tmp_path / "in")) == (["all.tar", "in"], ["a"])
