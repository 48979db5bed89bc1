"""Fetching and checking the files of data sets."""

from __future__ import annotations

import gzip
import hashlib
import os
import re
import shutil
import tarfile
import zipfile

from tallow import hub
from tallow._files import atomic_write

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
            hub._download(url, path, "md5", md5, progress=True)
        except OSError as error:
            raise RuntimeError(f"could not download {url} ({error}); fetch it and save it as {path}") from error


def _harmless(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Stands in for tarfile's filter, which came with Python 3.11.4. It is stricter: it takes no link at all."""
    if not (member.isfile() or member.isdir()) or os.path.isabs(member.name) or ".." in member.name.split("/"):
        raise tarfile.TarError(f"{member.name!r} is not a plain file or folder inside the archive")
    member.mode = member.mode & 0o755 | (0o700 if member.isdir() else 0o600)
    member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
    return member


def extract_archive(from_path: _Path, to_path: _Path | None = None, remove_finished: bool = False) -> _Path:
    """Unpacks a zip, tar or gzip file, by default beside it. No member may lead out of the folder."""
    name = os.fspath(from_path)
    result = folder = os.path.dirname(name) if to_path is None else to_path
    if name.endswith(".zip"):
        with zipfile.ZipFile(name) as zipped:
            zipped.extractall(folder)
    elif re.search(r"\.(tar(\.\w+)?|tgz|tbz2?)$", name):
        with tarfile.open(name) as archive:
            if hasattr(tarfile, "data_filter"):
                archive.extractall(folder, filter="data")
            else:
                archive.extractall(folder, map(_harmless, archive))
    elif name.endswith(".gz"):
        result = os.path.join(folder, os.path.basename(name).removesuffix(".gz"))
        os.makedirs(folder or ".", exist_ok=True)
        with gzip.open(name) as source, atomic_write(result) as file:
            shutil.copyfileobj(source, file)
    else:
        raise RuntimeError(f"{name} is not named as a zip, tar or gzip file is")
    if remove_finished:
        os.remove(name)
    return result


def download_and_extract_archive(
    url: str,
    download_root: _Path,
    extract_root: _Path | None = None,
    filename: _Path | None = None,
    md5: str | None = None,
    remove_finished: bool = False,
) -> None:
    """Does `download_url`, and then `extract_archive`."""
    download_url(url, download_root, filename, md5)
    path = os.path.join(os.path.expanduser(download_root), filename or os.path.basename(url))
    extract_archive(path, extract_root, remove_finished)
