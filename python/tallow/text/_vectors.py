"""Word vectors, from text files in which each line is a token and its numbers."""

from __future__ import annotations

import array
import contextlib
import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any

import numpy as np

from tallow import _core, hub
from tallow._C import Tensor
from tallow.serialization import load, save
from tallow.text._reading import Path, decoded, fault


def _parse(lines: Iterable[str], path: Path, limit: int | None) -> tuple[list[str], Tensor]:
    tokens: list[str] = []
    numbers, dim, promised = array.array("f"), 0, None
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        token, rest = [*re.split("[ \t]", text.lstrip(" \t"), maxsplit=1), ""][:2]
        cells = rest.split()
        if not dim and len(cells) == 1 and token.isdecimal() and cells[0].isdecimal():
            promised, dim = int(token), int(cells[0])  # word2vec's header
            continue
        dim = dim or len(cells)
        if len(cells) > dim and not _is_number(cells[-dim - 1]):  # a token with spaces
            token, cells = text.rsplit(None, dim)[0], cells[-dim:]
        if len(cells) != dim or not dim:
            expected = f"vectors here have {dim}" if dim else "a line is a token and its numbers, parted by spaces"
            raise fault(path, line, f"{token[:40]!r} has {len(cells)} numbers, but {expected}")
        try:
            numbers.extend(map(float, cells))
        except ValueError as error:
            raise fault(path, line, f"{error}; numbers take a decimal point, and binary files are not read") from None
        tokens.append(token)
        if len(tokens) == limit:
            break
    else:
        if promised not in (None, len(tokens)):
            raise ValueError(f"{path} is incomplete: its header gives {promised} vectors, but it holds {len(tokens)}")
    if not tokens:
        raise ValueError(f"{path} holds no vectors")
    return tokens, _core.from_numpy(np.frombuffer(numbers, np.float32).reshape(-1, dim))


def _is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) is not None


@contextlib.contextmanager
def _opened(path: str, member: str) -> Iterator[IO[bytes]]:
    """Opens a file, or one of that name in a zip archive."""
    if not path.endswith(".zip") or member.endswith(".zip"):
        with open(path, "rb") as file:
            yield file
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if member not in archive.namelist():
                raise ValueError(f"{path} has no {member}, only {', '.join(archive.namelist())}")
            with archive.open(member) as stream:
                yield stream
    except zipfile.BadZipFile as error:
        raise ValueError(f"{path} is damaged: {error}") from None


class Vectors:
    """The vectors in the file `name`, which is looked for as a path, then in the folder `cache`, then at `url`."""

    def __init__(
        self,
        name: Path,
        cache: Path | None = None,
        url: str | None = None,
        unk_init: Callable[[Tensor], Tensor] | None = None,
        max_vectors: int | None = None,
    ) -> None:
        self.unk_init = unk_init
        self.itos, self.vectors = self._load(os.path.expanduser(name), cache or ".vector_cache", url, max_vectors)
        self.stoi, self.dim = {token: row for row, token in enumerate(self.itos)}, self.vectors.shape[1]

    @staticmethod
    def _load(name: str, cache: Path, url: str | None, limit: int | None) -> tuple[list[str], Tensor]:
        cached = os.path.join(cache, name)
        fetched = os.path.join(cache, os.path.basename(url)) if url else cached
        source = next(filter(os.path.isfile, (name, cached, fetched)), None)
        # Published files take long to parse and never change, so they are kept parsed, as torchtext keeps them.
        parsed = os.path.join(cache, os.path.basename(name) + (f"_{limit}.pt" if limit else ".pt"))
        keep = url is not None and source != name
        if os.path.isfile(parsed) and (
            source is None or (keep and os.path.getmtime(parsed) >= os.path.getmtime(source))
        ):
            tokens, _, vectors, _ = load(parsed)
            return tokens, vectors
        if source is None:
            if url is None:
                raise RuntimeError(f"no vectors found at {name} or at {cached}")
            os.makedirs(cache, exist_ok=True)
            try:
                hub.download_url_to_file(url, source := fetched)
            except OSError as error:
                raise RuntimeError(f"could not download {url} ({error}); fetch it and save it as {fetched}") from error
        with _opened(source, os.path.basename(name)) as file:
            tokens, vectors = _parse(decoded(file, source, strict=False), source, limit)
        if keep:
            with contextlib.suppress(OSError):  # the folder may be read-only
                save((tokens, {token: row for row, token in enumerate(tokens)}, vectors, vectors.shape[1]), parsed)
        return tokens, vectors

    def __len__(self) -> int:
        return len(self.itos)

    def __contains__(self, token: str) -> bool:
        return token in self.stoi

    def __iter__(self) -> Iterator[str]:
        return iter(self.itos)

    def __getitem__(self, token: str) -> Tensor:
        if token in self.stoi:
            return self.vectors[self.stoi[token]]
        return _core.zeros(self.dim) if self.unk_init is None else self.unk_init(_core.zeros(self.dim))

    def get_vecs_by_tokens(self, tokens: Any, lower_case_backup: bool = False) -> Tensor:
        """Returns one token's vector, or a row for each of a list; an unknown token may be tried in lower case."""
        if isinstance(tokens, str):
            return self[tokens.lower() if lower_case_backup and tokens not in self else tokens]
        return _core.stack([self.get_vecs_by_tokens(token, lower_case_backup) for token in tokens])


class GloVe(Vectors):
    """The vectors that Stanford publishes (Pennington et al. 2014)."""

    url = {
        name: f"https://nlp.stanford.edu/data/glove.{name}{suffix}.zip"
        for name, suffix in {"6B": "", "42B": ".300d", "840B": ".300d", "twitter.27B": ""}.items()
    }

    def __init__(self, name: str = "840B", dim: int | str = 300, **kwargs: Any) -> None:
        if name not in self.url:
            raise ValueError(f"GloVe's sets are {', '.join(self.url)}, not {name!r}")
        super().__init__(f"glove.{name}.{dim}d.txt", url=self.url[name], **kwargs)


class FastText(Vectors):
    """The vectors that were learned from each language's Wikipedia (Bojanowski et al. 2017)."""

    url_base = "https://dl.fbaipublicfiles.com/fasttext/vectors-wiki/wiki.{}.vec"

    def __init__(self, language: str = "en", **kwargs: Any) -> None:
        super().__init__(f"wiki.{language}.vec", url=self.url_base.format(language), **kwargs)


_GLOVE_SIZES = {"6B": (50, 100, 200, 300), "42B": (300,), "840B": (300,), "twitter.27B": (25, 50, 100, 200)}
pretrained_aliases: dict[str, Callable[..., Vectors]] = {
    **{f"glove.{name}.{dim}d": partial(GloVe, name, dim) for name, dims in _GLOVE_SIZES.items() for dim in dims},
    **{f"fasttext.{language}.300d": partial(FastText, language) for language in ("en", "simple")},
}
