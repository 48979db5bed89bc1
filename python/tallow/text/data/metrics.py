"""Scores of generated text."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any


def _runs(tokens: Sequence[Any], max_n: int) -> Counter[tuple[Any, ...]]:
    return Counter(
        tuple(tokens[start : start + n]) for n in range(1, max_n + 1) for start in range(len(tokens) - n + 1)
    )


def bleu_score(
    candidate_corpus: Sequence[Sequence[Any]],
    references_corpus: Sequence[Sequence[Sequence[Any]]],
    max_n: int = 4,
    weights: Sequence[float] = (0.25,) * 4,
) -> float:
    """Returns BLEU, from 0 to 1, for lists of tokens that each have a list of references (Papineni et al. 2002)."""
    if len(weights) != max_n:
        raise AssertionError(f"max_n={max_n} needs as many weights, not {len(weights)}")
    if len(candidate_corpus) != len(references_corpus):
        raise AssertionError(f"{len(candidate_corpus)} candidates have {len(references_corpus)} lists of references")
    matched, offered, expected_length = [0] * max_n, [0] * max_n, 0
    for candidate, references in zip(candidate_corpus, references_corpus):
        expected_length += min(map(len, references), key=lambda length: abs(length - len(candidate)))
        allowed = Counter[tuple[Any, ...]]()
        for reference in references:
            allowed |= _runs(reference, max_n)
        for run, count in _runs(candidate, max_n).items():
            matched[len(run) - 1] += min(count, allowed[run])
            offered[len(run) - 1] += count
    if not all(matched):
        return 0.0
    precision = sum(weight * math.log(hits / total) for weight, hits, total in zip(weights, matched, offered))
    return math.exp(precision + min(1 - expected_length / offered[0], 0))
