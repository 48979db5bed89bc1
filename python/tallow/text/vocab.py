"""Vocabularies. One class has both of torchtext's interfaces: `stoi` and `itos`, and the later `lookup_` methods."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from tallow import _core
from tallow._C import Tensor
from tallow.text._vectors import FastText, GloVe, Vectors, pretrained_aliases

__all__ = ["FastText", "GloVe", "Vectors", "Vocab", "build_vocab_from_iterator", "pretrained_aliases", "vocab"]


class UnknownToken(KeyError, RuntimeError):
    """Older programs catch the first class, and newer ones the second."""


class _Indices(dict[Any, int]):
    default: int | None = None

    def __missing__(self, token: Any) -> int:
        if self.default is None:
            raise UnknownToken(f"Token {token!r} not found, and the vocabulary has no default index")
        return self.default


def _by_frequency(counter: Mapping[Any, int], specials: Sequence[Any]) -> list[Any]:
    """The most frequent first, and equals in alphabetical order."""
    return sorted((token for token in counter if token not in specials), key=lambda token: (-counter[token], token))


class Vocab:
    """Numbers the tokens of a Counter by frequency, after some specials; "<unk>" stands for all others."""

    UNK = "<unk>"

    def __init__(
        self,
        counter: Mapping[Any, int],
        max_size: int | None = None,
        min_freq: int = 1,
        specials: Sequence[Any] = ("<unk>", "<pad>"),
        vectors: Any = None,
        unk_init: Callable[[Tensor], Tensor] | None = None,
        vectors_cache: Any = None,
        specials_first: bool = True,
    ) -> None:
        tokens = [token for token in _by_frequency(counter, specials) if counter[token] >= max(min_freq, 1)][:max_size]
        self.freqs, self.stoi = counter, _Indices()
        self._number([*specials, *tokens] if specials_first else [*tokens, *specials])
        self.set_default_index(self.stoi.get(self.UNK))
        self.vectors: Tensor | None = None
        if vectors is not None:
            self.load_vectors(vectors, unk_init=unk_init, cache=vectors_cache)

    def _number(self, tokens: list[Any]) -> None:
        if len(set(tokens)) != len(tokens):
            raise RuntimeError(f"Token {Counter(tokens).most_common(1)[0][0]!r} already exists in the vocabulary")
        self.itos = tokens
        self.stoi.update((token, index) for index, token in enumerate(tokens))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"stoi": dict(self.stoi), "unk_index": self.unk_index}  # as torchtext 0.6 stores it

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, stoi=_Indices(state["stoi"]))
        self.set_default_index(vars(self).pop("unk_index", None))

    def __len__(self) -> int:
        return len(self.itos)

    def __contains__(self, token: Any) -> bool:
        return token in self.stoi

    def __iter__(self) -> Iterator[Any]:
        return iter(self.itos)

    def __getitem__(self, token: Any) -> int:
        return self.stoi[token]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vocab) or (self.itos, self.freqs) != (other.itos, other.freqs):
            return False
        return (
            self.vectors is other.vectors
            if self.vectors is None or other.vectors is None
            else self.vectors.equal(other.vectors)
        )

    def lookup_indices(self, tokens: Iterable[Any]) -> list[int]:
        """Returns the index of each token."""
        if isinstance(tokens, str):
            raise TypeError(f"expected a list of tokens, not the string {tokens[:40]!r}; vocab[token] looks up one")
        return [self.stoi[token] for token in tokens]

    __call__ = forward = lookup_indices

    def lookup_token(self, index: int) -> Any:
        """Returns the token at an index."""
        if not 0 <= index < len(self):
            raise RuntimeError(f"index {index} is out of bounds for a vocabulary of {len(self)} tokens")
        return self.itos[index]

    def lookup_tokens(self, indices: Iterable[int]) -> list[Any]:
        """Returns the token at each index."""
        return [self.lookup_token(index) for index in indices]

    def get_stoi(self) -> dict[Any, int]:
        """Returns a new dict of each token's index."""
        return dict(self.stoi)

    def get_itos(self) -> list[Any]:
        """Returns a new list of the tokens."""
        return list(self.itos)

    def get_default_index(self) -> int | None:
        """Returns the index of unknown tokens, or None if they are errors."""
        return self.stoi.default

    def set_default_index(self, index: int | None) -> None:
        """Chooses the index of unknown tokens; None makes them errors."""
        self.stoi.default = index

    unk_index = property(get_default_index, set_default_index)

    def insert_token(self, token: Any, index: int) -> None:
        """Puts a new token at an index, moving up those from there on."""
        if not 0 <= index <= len(self):
            raise RuntimeError(f"index {index} is out of bounds for a vocabulary of {len(self)} tokens")
        self._number([*self.itos[:index], token, *self.itos[index:]])

    def append_token(self, token: Any) -> None:
        """Puts a new token at the end."""
        if token in self:
            raise RuntimeError(f"Token {token!r} already exists in the vocabulary")
        self.stoi[token] = len(self)
        self.itos.append(token)

    def extend(self, v: Any, sort: bool = False) -> None:
        """Appends the tokens of another vocabulary that this one lacks."""
        for token in sorted(v.itos) if sort else v.itos:
            if token not in self:
                self.append_token(token)

    def load_vectors(self, vectors: Any, **kwargs: Any) -> None:
        """Sets `vectors` to a row for each token, from `Vectors`, a published set's name, or a list, side by side."""
        sources = []
        for source in vectors if isinstance(vectors, list) else [vectors]:
            if not isinstance(source, Vectors) and source not in pretrained_aliases:
                raise ValueError(f"vectors must be a Vectors or one of {', '.join(pretrained_aliases)}, not {source!r}")
            sources.append(source if isinstance(source, Vectors) else pretrained_aliases[source](**kwargs))
        self.vectors = _core.stack([_core.cat([source[token.strip()] for source in sources]) for token in self.itos])

    def set_vectors(
        self, stoi: Mapping[Any, int], vectors: Any, dim: int, unk_init: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        """Sets `vectors` from the rows that `stoi` points to; `unk_init` fills those of other tokens."""
        fill = unk_init or Tensor.zero_
        rows = (vectors[stoi[token]] if token in stoi else fill(_core.zeros(dim)) for token in self.itos)
        self.vectors = _core.stack([_core.as_tensor(row, dtype=_core.float32) for row in rows])


def vocab(
    ordered_dict: Mapping[Any, int],
    min_freq: int = 1,
    specials: Sequence[Any] | None = None,
    special_first: bool = True,
) -> Vocab:
    """Numbers tokens in the order of a dict of their frequencies. Unknown tokens are errors until a default is set."""
    specials, result = specials or (), Vocab({}, specials=())
    tokens = [token for token, count in ordered_dict.items() if count >= min_freq and token not in specials]
    result.freqs = Counter(ordered_dict)
    result._number([*specials, *tokens] if special_first else [*tokens, *specials])
    return result


def build_vocab_from_iterator(
    iterator: Iterable[Iterable[Any]],
    min_freq: int = 1,
    specials: Sequence[Any] | None = None,
    special_first: bool = True,
    max_tokens: int | None = None,
) -> Vocab:
    """Counts lists of tokens and numbers the tokens by frequency; `max_tokens` includes the specials."""
    specials, counter = specials or (), Counter(token for tokens in iterator for token in tokens)
    if max_tokens is not None and max_tokens <= len(specials):
        raise ValueError(f"max_tokens={max_tokens} leaves no room beside {len(specials)} specials")
    tokens = _by_frequency(counter, specials)[: None if max_tokens is None else max_tokens - len(specials)]
    return vocab({token: counter[token] for token in tokens}, min_freq, specials, special_first)
