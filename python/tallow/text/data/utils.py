"""Tokenizers, n-grams, and the shuffler that the iterators share."""

from __future__ import annotations

import importlib
import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

_SPACED = str.maketrans({mark: f" {mark} " for mark in "'.,()!?"} | {";": " ", ":": " "})


def _split_tokenizer(text: str) -> list[str]:
    return text.split()


def _basic_english_normalize(text: str) -> list[str]:
    return text.lower().replace('"', "").replace("<br />", " ").translate(_SPACED).split()


def _spacy_tokenize(text: str, spacy: Any) -> list[str]:
    return [token.text for token in spacy.tokenizer(text)]


def _library(name: str, tokenizer: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"the tokenizer {tokenizer!r} needs the package {error.name}", name=error.name
        ) from error


def get_tokenizer(tokenizer: Any, language: str = "en") -> Callable[[str], list[str]]:
    """Returns a function from text to tokens: None splits at spaces, a function is itself, and a name picks one."""
    if tokenizer is None or callable(tokenizer):
        return tokenizer or _split_tokenizer
    if tokenizer == "basic_english":
        if language != "en":
            raise ValueError(f"basic_english is for the language 'en', not {language!r}")
        return _basic_english_normalize
    if tokenizer == "spacy":
        spacy = _library("spacy", tokenizer)  # a bare language needs no model: its tokenizer is in spaCy itself
        return partial(_spacy_tokenize, spacy=spacy.blank(language) if len(language) == 2 else spacy.load(language))
    makers: dict[str, Callable[[], Callable[[str], list[str]]]] = {
        "moses": lambda: _library("sacremoses", tokenizer).MosesTokenizer().tokenize,
        "toktok": lambda: _library("nltk.tokenize.toktok", tokenizer).ToktokTokenizer().tokenize,
        "revtok": lambda: _library("revtok", tokenizer).tokenize,
        "subword": lambda: partial(_library("revtok", tokenizer).tokenize, decap=True),
    }
    if tokenizer not in makers:
        raise ValueError(
            f"tokenizer must be a function or basic_english, spacy, {', '.join(makers)}, not {tokenizer!r}"
        )
    return makers[tokenizer]()


def ngrams_iterator(token_list: Sequence[str], ngrams: int) -> Iterator[str]:
    """Yields the tokens, then each run of two joined by a space, and so on up to runs of `ngrams`."""
    yield from token_list
    for length in range(2, ngrams + 1):
        yield from (" ".join(token_list[start : start + length]) for start in range(len(token_list) - length + 1))


def interleave_keys(a: int, b: int) -> int:
    """Returns a sort key that is close for pairs in which both numbers are close, by alternating their bits."""
    return 2 * int(f"{a:b}", 4) + int(f"{b:b}", 4)


class RandomShuffler:
    """Shuffles with its own copy of the state that Python's `random` had when it was made, or of a given one."""

    def __init__(self, random_state: Any = None) -> None:
        self._random = random.Random(random_state if isinstance(random_state, int) else 0)
        if not isinstance(random_state, int):
            self.random_state = random_state or random.getstate()

    @property
    def random_state(self) -> Any:
        """The state from which the next shuffle starts."""
        return self._random.getstate()

    @random_state.setter
    def random_state(self, state: Any) -> None:
        self._random.setstate(state)

    def __call__(self, data: Sequence[Any]) -> list[Any]:
        return self._random.sample(data, len(data))
