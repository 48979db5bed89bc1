"""Fields: how one column of a data set goes from text to tokens, and from tokens to tensors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from tallow import _core
from tallow.text.data.dataset import Dataset
from tallow.text.data.utils import get_tokenizer
from tallow.text.vocab import Vocab

_Step = Callable[..., Any] | None


class RawField:
    """A column whose batches stay lists. `preprocessing` sees each value, and `postprocessing` each batch."""

    def __init__(self, preprocessing: _Step = None, postprocessing: _Step = None, is_target: bool = False) -> None:
        self.preprocessing, self.postprocessing, self.is_target = preprocessing, postprocessing, is_target

    def preprocess(self, x: Any) -> Any:
        """Returns what an example stores for one value."""
        return x if self.preprocessing is None else self.preprocessing(x)

    def process(self, batch: Any, device: Any = None) -> Any:
        """Returns what a batch holds for a list of values."""
        return batch if self.postprocessing is None else self.postprocessing(batch)


class Field(RawField):
    """A column that is tokenised, padded and numbered by a vocabulary; batches are (length, batch) by default."""

    vocab_cls = Vocab

    def __init__(
        self,
        sequential: bool = True,
        use_vocab: bool = True,
        init_token: Any = None,
        eos_token: Any = None,
        fix_length: int | None = None,
        dtype: _core.dtype = _core.int64,
        preprocessing: _Step = None,
        postprocessing: _Step = None,
        lower: bool = False,
        tokenize: Any = None,
        tokenizer_language: str = "en",
        include_lengths: bool = False,
        batch_first: bool = False,
        pad_token: Any = "<pad>",
        unk_token: Any = "<unk>",
        pad_first: bool = False,
        truncate_first: bool = False,
        stop_words: Iterable[str] | None = None,
        is_target: bool = False,
    ) -> None:
        super().__init__(preprocessing, postprocessing, is_target)
        self.sequential, self.use_vocab, self.dtype, self.lower = sequential, use_vocab, dtype, lower
        self.init_token, self.eos_token, self.unk_token = init_token, eos_token, unk_token
        self.pad_token, self.pad_first = pad_token if sequential else None, pad_first
        self.fix_length, self.truncate_first = fix_length, truncate_first
        self.include_lengths, self.batch_first = include_lengths, batch_first
        self.tokenizer_args, self.tokenize = (tokenize, tokenizer_language), get_tokenizer(tokenize, tokenizer_language)
        self.stop_words = None if stop_words is None else set(stop_words)

    def __getstate__(self) -> dict[str, Any]:
        """As torchtext 0.6 stores it. A tokenizer that was chosen by name is made again on loading."""
        tokenize = None if isinstance(self.tokenizer_args[0], str) else self.tokenize
        return vars(self) | {"tokenize": tokenize, "dtype": str(self.dtype).removeprefix("torch.")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        tokenize = state["tokenize"] or get_tokenizer(*state["tokenizer_args"])
        vars(self).update(state, tokenize=tokenize, dtype=getattr(_core, state["dtype"]))

    def preprocess(self, x: Any) -> Any:
        """Tokenises one value, lowers its case and drops its stop words, as far as the field asks for those."""
        if self.sequential and isinstance(x, str):
            x = self.tokenize(x.rstrip("\n"))
        if self.lower:
            x = x.lower() if isinstance(x, str) else [token.lower() for token in x]
        if self.sequential and self.use_vocab and self.stop_words:
            x = [token for token in x if token not in self.stop_words]
        return super().preprocess(x)

    def build_vocab(self, *args: Any, **kwargs: Any) -> None:
        """Sets `vocab` from this field's columns in data sets, or from lists of values; keywords go to `Vocab`."""
        counter = Counter[Any]()
        for source in args:
            names = (
                [name for name, field in source.fields.items() if field is self]
                if isinstance(source, Dataset)
                else None
            )
            for column in [source] if names is None else [getattr(source, name) for name in names]:
                for value in column:
                    for token in value if self.sequential else [value]:
                        counter.update(token if self.sequential and isinstance(token, list) else (token,))
        specials = (self.unk_token, self.pad_token, self.init_token, self.eos_token, *kwargs.pop("specials", ()))
        self.vocab = self.vocab_cls(
            counter, specials=[token for token in dict.fromkeys(specials) if token is not None], **kwargs
        )
        if self.unk_token is not None:
            self.vocab.set_default_index(self.vocab[self.unk_token])

    def pad(self, minibatch: Iterable[Any]) -> Any:
        """Brings lists of tokens to one length, with the opening and closing tokens; may also return the lengths."""
        rows = list(minibatch)
        if not self.sequential:
            return rows
        opening, closing = ([] if token is None else [token] for token in (self.init_token, self.eos_token))
        marks = len(opening) + len(closing)
        room = max(map(len, rows)) if self.fix_length is None else self.fix_length - marks
        if room < 0:
            raise ValueError(f"fix_length={self.fix_length} has no room for the opening and closing tokens")
        rows = [
            [*opening, *(row[max(len(row) - room, 0) :] if self.truncate_first else row[:room]), *closing]
            for row in rows
        ]
        gaps = ([self.pad_token] * (room + marks - len(row)) for row in rows)
        padded = [gap + row if self.pad_first else row + gap for row, gap in zip(rows, gaps)]
        return (padded, [len(row) for row in rows]) if self.include_lengths else padded

    def _number(self, text: str) -> float:
        return float(text) if self.dtype.is_floating_point else int(text)

    def numericalize(self, arr: Any, device: Any = None) -> Any:
        """Turns what `pad` returned into a tensor, or a tensor and its lengths."""
        if self.include_lengths and not isinstance(arr, tuple):
            raise ValueError("a field with include_lengths numericalizes the pair (batch, lengths) that pad returns")
        values, lengths = arr if isinstance(arr, tuple) else (arr, None)
        if self.use_vocab:
            if not hasattr(self, "vocab"):
                raise AttributeError(
                    "this Field has no attribute 'vocab' yet: call build_vocab, or give use_vocab=False"
                )
            indices = self.vocab.stoi
            values = [[indices[token] for token in row] if self.sequential else indices[row] for row in values]
        elif not self.sequential:
            values = [self._number(value) if isinstance(value, str) else value for value in values]
        if self.postprocessing is not None:
            values = self.postprocessing(values, self.vocab if self.use_vocab else None)
        tensor = _core.tensor(values, dtype=self.dtype, device=device)
        if self.sequential and not self.batch_first:
            tensor = tensor.t().contiguous()
        return (tensor, _core.tensor(lengths, dtype=self.dtype, device=device)) if self.include_lengths else tensor

    def process(self, batch: Any, device: Any = None) -> Any:
        """Pads and numbers a list of values."""
        return self.numericalize(self.pad(batch), device=device)


class LabelField(Field):
    """A column of one label an example; a label that the vocabulary lacks is an error."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.update(sequential=False, unk_token=None, is_target=True)
        super().__init__(**kwargs)
