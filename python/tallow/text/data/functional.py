"""Helpers for streams of text."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any


def to_map_style_dataset(iter_data: Iterable[Any]) -> list[Any]:
    """Gathers a stream, so that a DataLoader can shuffle it."""
    return list(iter_data)


def simple_space_split(iterator: Iterable[str]) -> Iterator[list[str]]:
    """Yields each text split at its spaces."""
    return (text.split() for text in iterator)


def custom_replace(replace_pattern: Iterable[tuple[str, str]]) -> Callable[[Iterable[str]], Iterator[str]]:
    """Returns a function that applies pairs of (regular expression, replacement) to each text of a stream."""
    rules = [(re.compile(pattern), replacement) for pattern, replacement in replace_pattern]

    def replace(texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            for pattern, replacement in rules:
                text = pattern.sub(replacement, text)
            yield text

    return replace


def numericalize_tokens_from_iterator(
    vocab: Any, iterator: Iterable[Iterable[str]], removed_tokens: Container[int] | None = None
) -> Iterator[Iterator[int]]:
    """Yields the indices of each list of tokens, less those in `removed_tokens`."""
    for tokens in iterator:
        indices = (vocab[token] for token in tokens)
        yield (index for index in indices if index not in (removed_tokens or ()))
