"""Vocabularies with the classic defaults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from tallow.text.vocab import FastText, GloVe, Vectors, Vocab, pretrained_aliases

__all__ = ["FastText", "GloVe", "Vectors", "Vocab", "build_vocab_from_iterator", "pretrained_aliases"]


def build_vocab_from_iterator(iterator: Iterable[Iterable[Any]], num_lines: int | None = None) -> Vocab:
    """Numbers tokens by frequency, after "<unk>" and "<pad>". `num_lines` only sizes a progress bar; none is shown."""
    return Vocab(Counter(token for tokens in iterator for token in tokens))
