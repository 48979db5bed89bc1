"""The progress bar, which libraries that download take from here."""

from tqdm import tqdm  # noqa: F401
