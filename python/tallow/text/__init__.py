"""Tokenizers, vocabularies and batches of text: Tallow's torchtext."""

from tallow.text import data, datasets, legacy, vocab

__all__ = ["data", "datasets", "disable_torchtext_deprecation_warning", "legacy", "vocab"]
__version__ = "0.18.0+tallow"


def disable_torchtext_deprecation_warning() -> None:
    """Does nothing, since Tallow gives no such warning."""
