"""Fetching and checking the files of data sets."""

from __future__ import annotations

import hashlib
import os

import tallow

_Path = str | os.PathLike[str]


def check_integrity(fpath: _Path, md5: str | None = None) -> bool:
    """Tells whether a file exists and, if an MD5 sum is given, has it."""
    if md5 is None or not os.path.isfile(fpath):
        return os.path.isfile(fpath)
    with open(fpath, "rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == md5


def download_url(url: str, root: _Path, filename: _Path | None = None, md5: str | None = None) -> None:
    """Downloads a file into the folder `root`, unless it is there already and sound."""
    folder = os.path.expanduser(root)
    path = os.path.join(folder, filename or os.path.basename(url))
    if not check_integrity(path, md5):
        os.makedirs(folder, exist_ok=True)
        try:
            tallow.hub._download(url, path, "md5", md5, progress=True)
        except OSError as error:
            raise RuntimeError(f"could not download {url} ({error}); fetch it and save it as {path}") from error
