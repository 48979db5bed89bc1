"""Downloads of published weights, kept in the cache folder that PyTorch uses."""

from __future__ import annotations

import hashlib
import os
import re
import sys
import urllib.request
from typing import Any
from urllib.parse import urlparse as urlparse

from tallow import _unbuilt
from tallow._files import atomic_write
from tallow.serialization import load

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")  # resnet18-f37072fd.pth has a SHA-256 that starts with f37072fd

_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60  # of silence from the server
_chosen_dir: str | None = None


def _get_torch_home() -> str:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return os.path.expanduser(os.environ.get("TORCH_HOME") or os.path.join(caches, "torch"))


def get_dir() -> str:
    """Returns the cache folder: the one given to `set_dir`, or else `hub` in $TORCH_HOME or ~/.cache/torch."""
    return _chosen_dir if _chosen_dir is not None else os.path.join(_get_torch_home(), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Chooses the cache folder for this process."""
    global _chosen_dir
    _chosen_dir = os.path.expanduser(d)


def _download(url: str, path: str | os.PathLike[str], algorithm: str, prefix: str | None, progress: bool) -> None:
    """Nothing appears at `path` unless the whole body arrived and its hash starts with `prefix`."""
    from tqdm import tqdm

    request = urllib.request.Request(url, headers={"User-Agent": "tallow.hub"})
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response, atomic_write(path) as file:
        announced = response.headers.get("Content-Length", "")
        size = int(announced) if announced.isdecimal() else None
        received = 0
        with tqdm(total=size, disable=not progress, unit="B", unit_scale=True, unit_divisor=1024) as bar:
            while chunk := response.read(_CHUNK_BYTES):
                received += file.write(chunk)
                digest.update(chunk)
                bar.update(len(chunk))
        if size is not None and received != size:
            raise ConnectionError(f"the download of {url} broke off after {received} of {size} bytes")
        if prefix is not None and not digest.hexdigest().startswith(prefix):
            raise RuntimeError(f"invalid hash value for {url}: expected {algorithm} {prefix}, got {digest.hexdigest()}")


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Downloads a file whole or not at all, checking the start of its SHA-256 if that is given."""
    _download(url, os.path.expanduser(dst), "sha256", hash_prefix, progress)


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool | None = None,
) -> Any:
    """Loads a checkpoint from the cache folder, downloading it first if it is not there."""
    folder = os.path.join(get_dir(), "checkpoints") if model_dir is None else model_dir
    name = file_name or os.path.basename(urlparse(url).path)
    if not name:
        raise ValueError(f"{url} does not end in a file's name; give one as file_name")
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        os.makedirs(folder, exist_ok=True)
        match = HASH_REGEX.search(name) if check_hash else None
        print(f'Downloading: "{url}" to {path}', file=sys.stderr)
        try:
            download_url_to_file(url, path, match[1] if match else None, progress)
        except OSError as error:
            error.add_note(f"Fetch {url} some other way and save it as {path}")
            raise
    return load(path, map_location=map_location, weights_only=weights_only)


def __getattr__(name: str) -> Any:
    return _unbuilt.lookup(__name__, name)
