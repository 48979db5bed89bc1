"""Data sets in the layouts that translation, tagging and language modelling use. All are read from local files."""

from __future__ import annotations

import glob
import itertools
import os
from typing import Any

from tallow.text._reading import Path, fault, lines
from tallow.text.data import Dataset, Example, interleave_keys

__all__ = ["IMDB", "LanguageModelingDataset", "Multi30k", "SequenceTaggingDataset", "TranslationDataset"]


class LanguageModelingDataset(Dataset):
    """A whole file as one example, called `text`."""

    def __init__(
        self, path: Path, text_field: Any, newline_eos: bool = True, encoding: str = "utf-8", **kwargs: Any
    ) -> None:
        example: Any = Example()
        ending = ["<eos>"] if newline_eos else []
        example.text = [token for line in lines(path, encoding) for token in text_field.preprocess(line) + ending]
        super().__init__([example], [("text", text_field)], **kwargs)


class TranslationDataset(Dataset):
    """The lines of `path` with each of two endings, as `src` and `trg`; a pair with an empty side is left out."""

    def __init__(self, path: Path, exts: Any, fields: Any, **kwargs: Any) -> None:
        if not isinstance(fields[0], tuple | list):
            fields = list(zip(("src", "trg"), fields))
        paths, examples = [os.fspath(path) + ending for ending in exts], []
        for line, pair in enumerate(itertools.zip_longest(*map(lines, paths)), 1):
            sides = [(side or "").strip() for side in pair]
            if None in pair and any(sides):
                raise fault(paths[pair.index(None)], line, "the file has ended, but its translation goes on")
            if all(sides):
                examples.append(Example.fromlist(sides, fields))
        super().__init__(examples, fields, **kwargs)

    @staticmethod
    def sort_key(example: Any) -> int:
        """Orders by the lengths of both sides."""
        return interleave_keys(len(example.src), len(example.trg))

    @classmethod
    def splits(cls, exts: Any, fields: Any, path: Path | None = None, root: Path = ".data", **kwargs: Any) -> Any:  # type: ignore[override]
        """Reads the pairs of files that `train`, `validation` and `test` name."""
        names = {"train": "train", "validation": "val", "test": getattr(cls, "_test_name", "test")}
        return super().splits(path, root, exts=exts, fields=fields, **names | kwargs)


class Multi30k(TranslationDataset):
    """Captions in several languages, read from `root/multi30k`."""

    name, _test_name = "multi30k", "test2016"


class SequenceTaggingDataset(Dataset):
    """Sentences parted by empty lines, with a token and its tags on each line."""

    def __init__(self, path: Path, fields: Any, encoding: str = "utf-8", separator: str = "\t", **kwargs: Any) -> None:
        rows, examples = ((line, text.strip()) for line, text in enumerate(lines(path, encoding), 1)), []
        needed = max(place for place, (_, field) in enumerate(fields) if field is not None) + 1
        for filled, group in itertools.groupby(rows, lambda row: bool(row[1])):
            if filled:
                sentence = {line: text.split(separator) for line, text in group}
                if short := [line for line, cells in sentence.items() if len(cells) < needed]:
                    raise fault(path, short[0], f"there are fewer than {needed} columns parted by {separator!r}")
                examples.append(Example.fromlist([list(column) for column in zip(*sentence.values())], fields))
        super().__init__(examples, fields, **kwargs)

    @staticmethod
    def sort_key(example: Any) -> int:
        """Orders by the number of tokens."""
        return len(next(iter(vars(example).values())))


class IMDB(Dataset):
    """Reviews of films, labelled pos or neg, read from `root/imdb/aclImdb`."""

    name, dirname = "imdb", "aclImdb"

    def __init__(self, path: Path, text_field: Any, label_field: Any, **kwargs: Any) -> None:
        fields, examples = [("text", text_field), ("label", label_field)], []
        for label in ("pos", "neg"):
            for file in glob.iglob(os.path.join(glob.escape(os.fspath(path)), label, "*.txt")):
                examples.append(Example.fromlist(["".join(lines(file)), label], fields))
        if not examples:
            raise FileNotFoundError(f"{os.fspath(path)} has no reviews in pos/ and neg/")
        super().__init__(examples, fields, **kwargs)

    @staticmethod
    def sort_key(example: Any) -> int:
        """Orders by the number of tokens."""
        return len(example.text)

    @classmethod
    def splits(cls, text_field: Any, label_field: Any, root: Path = ".data", **kwargs: Any) -> Any:  # type: ignore[override]
        """Reads the training and the test reviews."""
        names: dict[str, Any] = {"train": "train", "test": "test"} | kwargs
        return super().splits(root=root, text_field=text_field, label_field=label_field, **names)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"torchtext.datasets has no {name}: Tallow downloads no text; TabularDataset reads your copy")
