"""Downloads, from a server on loopback, and the cache folder."""

import hashlib
import io
import os
import sys
import zipfile

import pytest
import torch


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    return tmp_path / "hub" / "checkpoints"


@pytest.fixture
def weights():
    stream = io.BytesIO()
    torch.save({"w": torch.tensor([1, 2])}, stream)
    return stream.getvalue()


def test_weights_are_downloaded_once(server, cache, weights):
    name = f"net-{hashlib.sha256(weights).hexdigest()[:8]}.pth"
    server.files[name] = weights
    for _ in range(2):
        assert torch.hub.load_state_dict_from_url(server.url + name, check_hash=True)["w"].tolist() == [1, 2]
        server.files.clear()
    assert (torch.hub.get_dir(), os.listdir(cache)) == (str(cache.parent), [name])


def test_a_wrong_hash_leaves_nothing_in_the_cache(server, cache, weights):
    server.files["net-00000000.pth"] = weights
    with pytest.raises(RuntimeError, match="invalid hash"):
        torch.hub.load_state_dict_from_url(server.url + "net-00000000.pth", check_hash=True)
    assert os.listdir(cache) == []


@pytest.mark.tallow_only
def test_a_broken_download_leaves_the_old_file(server, tmp_path):
    server.files["file"], server.withheld = b"new", 5
    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(ConnectionError, match="3 of 8 bytes"):
        torch.hub.download_url_to_file(server.url + "file", tmp_path / "file", progress=False)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.tallow_only
def test_a_failure_says_which_file_to_put_where(server, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.hub, "_chosen_dir", None)
    torch.hub.set_dir(tmp_path)
    with pytest.raises(OSError, match=f"save it as {tmp_path}/checkpoints/net.pth"):
        torch.hub.load_state_dict_from_url(server.url + "net.pth")


HUBCONF = """
dependencies = ["torch"]

def wide(width=1):
    "A wide layer."
    from hub_test_layers import Layer
    return Layer(width, 1)
"""
REPOSITORY = {"hubconf.py": HUBCONF, "hub_test_layers.py": "from torch.nn import Linear as Layer"}


def test_a_model_is_made_from_a_local_folder(tmp_path):
    for name, text in REPOSITORY.items():
        (tmp_path / name).write_text(text)
    assert torch.hub.load(str(tmp_path), "wide", source="local", width=3).in_features == 3
    with pytest.raises(RuntimeError, match="narrow"):
        torch.hub.load(str(tmp_path), "narrow", source="local")
    assert str(tmp_path) not in sys.path


@pytest.mark.tallow_only
def test_a_repository_is_fetched_once_and_only_if_it_is_trusted(tmp_path, server, monkeypatch):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, text in REPOSITORY.items():
            zipped.writestr(f"me-models-123/{name}", text)
    server.files["me/models/master"] = archive.getvalue()
    monkeypatch.setattr(torch.hub, "_ARCHIVE_URL", server.url + "{owner}/{name}/{ref}")
    monkeypatch.setattr(torch.hub, "_chosen_dir", str(tmp_path))
    with pytest.raises(RuntimeError, match="untrusted"):
        torch.hub.load("me/models", "wide")
    with pytest.raises(ValueError, match="fork"):
        torch.hub.load("me/models:0123abc", "wide", trust_repo=True)
    assert torch.hub.load("me/models", "wide", 2, trust_repo=True).in_features == 2
    server.files.clear()
    with pytest.raises(OSError, match="404"):
        torch.hub.list("me/models", force_reload=True)
    assert (torch.hub.list("me/models"), torch.hub.help("me/models:master", "wide")) == (["wide"], "A wide layer.")
