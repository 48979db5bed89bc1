"""From files of text to batches of tensors."""

from tallow.text.data import functional, metrics, utils
from tallow.text.data.batch import Batch
from tallow.text.data.dataset import Dataset, TabularDataset
from tallow.text.data.example import Example
from tallow.text.data.field import Field, LabelField, RawField
from tallow.text.data.functional import (
    custom_replace,
    numericalize_tokens_from_iterator,
    simple_space_split,
    to_map_style_dataset,
)
from tallow.text.data.iterator import BPTTIterator, BucketIterator, Iterator, batch, pool
from tallow.text.data.metrics import bleu_score
from tallow.text.data.pipeline import Pipeline
from tallow.text.data.utils import get_tokenizer, interleave_keys

__all__ = [
    "BPTTIterator",
    "Batch",
    "BucketIterator",
    "Dataset",
    "Example",
    "Field",
    "Iterator",
    "LabelField",
    "Pipeline",
    "RawField",
    "TabularDataset",
    "batch",
    "bleu_score",
    "custom_replace",
    "functional",
    "get_tokenizer",
    "interleave_keys",
    "metrics",
    "numericalize_tokens_from_iterator",
    "pool",
    "simple_space_split",
    "to_map_style_dataset",
    "utils",
]
