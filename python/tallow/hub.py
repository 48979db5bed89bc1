"""Published weights and the code of published models, kept in the cache folder that PyTorch uses."""

from __future__ import annotations

import builtins
import contextlib
import hashlib
import importlib.util
import os
import re
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from types import ModuleType
from typing import Any
from urllib.parse import urlparse as urlparse
from urllib.request import urlopen as urlopen

from tallow import serialization
from tallow._files import atomic_write

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")  # resnet18-f37072fd.pth has a SHA-256 that starts with f37072fd

_CHUNK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60  # of silence from the server
_ARCHIVE_URL = "https://github.com/{owner}/{name}/zipball/{ref}"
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
    return serialization.load(path, map_location=map_location, weights_only=weights_only)


def _check_trust(owner: str, name: str, trust_repo: bool | str | None) -> None:
    """A repository's code runs with the user's rights, so none is fetched that the user has not approved."""
    listing, entry = os.path.join(get_dir(), "trusted_list"), f"{owner}_{name}"
    with open(listing, "a+") as file:
        file.seek(0)
        is_listed = entry in file.read().split()
        if is_listed and trust_repo is not False:
            return
        question = f"Download the repository {owner}/{name} and run its code? (y/N) "
        if trust_repo is not True and not (sys.stdin.isatty() and input(question).lower() in ("y", "yes")):
            raise RuntimeError(f"hub: {owner}/{name} is an untrusted repository; pass trust_repo=True to run its code")
        file.write("" if is_listed else f"{entry}\n")


def _unpack(url: str, folder: str, verbose: bool) -> None:
    """Replaces a folder with the one that an archive holds."""
    if verbose:
        print(f'Downloading: "{url}" to {folder}', file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=get_dir()) as scratch:
        download_url_to_file(url, archive := os.path.join(scratch, ".zip"), progress=False)
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(new := os.path.join(scratch, "new"))
        (inner,) = os.listdir(new)
        with contextlib.suppress(FileNotFoundError):
            os.rename(folder, os.path.join(scratch, "old"))
        os.rename(os.path.join(new, inner), folder)


def _fetched(github: str, force_reload: bool, trust_repo: bool | str | None, verbose: bool, any_ref: bool) -> str:
    """The cached copy of 'owner/name[:ref]'. With no ref, that of main or else of master."""
    if not (match := re.fullmatch(r"([\w.-]+)/([\w.-]+)(?::([\w./+-]+))?", github)):
        raise ValueError(f"hub: expected 'owner/name[:ref]', not {github!r}; a folder needs source='local'")
    owner, name, given = match.groups()
    refs = [given] if given else ["main", "master"]
    folders = {ref: os.path.join(get_dir(), f"{owner}_{name}_{ref.replace('/', '_')}") for ref in refs}
    if not force_reload and (cached := next(filter(os.path.isdir, folders.values()), None)):
        if verbose:
            print(f"Using cache found in {cached}", file=sys.stderr)
        return cached
    if not any_ref and re.fullmatch(r"[0-9a-fA-F]{4,40}|(refs/)?pull/.*", given or ""):
        raise ValueError(f"hub: {given} may be a fork's and not {owner}'s; name a branch, or pass skip_validation=True")
    os.makedirs(get_dir(), exist_ok=True)
    _check_trust(owner, name, trust_repo)
    for ref in refs:
        try:
            _unpack(_ARCHIVE_URL.format(owner=owner, name=name, ref=ref), folders[ref], verbose)
            break
        except OSError as error:
            if getattr(error, "code", None) != 404 or ref == refs[-1]:
                error.add_note(f"Fetch {github} some other way and put it in {folders[ref]}")
                raise
    return folders[ref]


@contextlib.contextmanager
def _hubconf(folder: str) -> Iterator[ModuleType]:
    """Runs a folder's hubconf.py, and lets it import its neighbours for a block."""
    spec: Any = importlib.util.spec_from_file_location("hubconf", os.path.join(folder, "hubconf.py"))
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        if missing := [name for name in getattr(module, "dependencies", ()) if not importlib.util.find_spec(name)]:
            raise RuntimeError(f"Missing dependencies: {', '.join(missing)}")
        yield module
    finally:
        sys.path.remove(folder)


def _entry_point(module: ModuleType, model: str) -> Any:
    if not callable(function := getattr(module, model, None)):
        raise RuntimeError(f"Cannot find callable {model} in {module.__file__}")
    return function


def load(
    repo_or_dir: str | os.PathLike[str],
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: bool | str | None = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Calls the function `model` of a repository's hubconf.py: 'owner/name[:ref]', or a folder if `source` is 'local'.

    A download needs `trust_repo=True` or the user's yes. A ref that is a bare commit needs `skip_validation` too, since
    GitHub serves any fork's commits under the owner's name.
    """
    if source.lower() not in ("github", "local"):
        raise ValueError(f"hub.load: source must be 'github' or 'local', not {source!r}")
    folder = os.fspath(repo_or_dir)
    if source.lower() == "github":
        folder = _fetched(folder, force_reload, trust_repo, verbose, skip_validation)
    with _hubconf(folder) as module:
        return _entry_point(module, model)(*args, **kwargs)


def list(
    github: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
    verbose: bool = True,
) -> builtins.list[str]:
    """The names of a repository's models."""
    with _hubconf(_fetched(github, force_reload, trust_repo, verbose, skip_validation)) as module:
        return [name for name in dir(module) if name[0] != "_" and callable(getattr(module, name))]


def help(
    github: str,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
) -> str | None:
    """The docstring of one of a repository's models."""
    with _hubconf(_fetched(github, force_reload, trust_repo, True, skip_validation)) as module:
        text: str | None = _entry_point(module, model).__doc__
    return text


def __getattr__(name: str) -> Any:
    """Libraries that download take their progress bar from here."""
    if name != "tqdm":
        raise AttributeError(name)
    from tqdm import tqdm

    return tqdm
