"""Trains a classifier on the columns `text` and `label` of a CSV file, and labels the sentences that you give it.

This is ordinary torchtext code. Run it with `tallow run examples/classify_text.py FILE.csv "a sentence"`.
"""

import argparse
import random

import torch
from torch import nn
from torchtext import data
from torchtext.data.utils import ngrams_iterator


class BagOfWords(nn.Module):
    """Scores the classes from the mean embedding of a text's words and pairs of words."""

    def __init__(self, tokens: int, classes: int, padding: int, width: int = 32) -> None:
        super().__init__()
        self.embedding, self.scores = nn.Embedding(tokens, width, padding), nn.Linear(width, classes)
        nn.init.zeros_(self.embedding.weight)

    def forward(self, indices: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return self.scores(self.embedding(indices).sum(0) / lengths.clamp(min=1)[:, None])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("sentences", nargs="*")
    parser.add_argument("--columns", nargs=2, default=["text", "label"], metavar=("TEXT", "LABEL"))
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()

    random.seed(0)
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    text = data.Field(
        tokenize="basic_english", preprocessing=lambda words: list(ngrams_iterator(words, 2)), include_lengths=True
    )
    label = data.LabelField()
    rows = data.TabularDataset(arguments.file, "csv", dict(zip(arguments.columns, [("text", text), ("label", label)])))
    parts = rows.split(0.8)
    text.build_vocab(parts[0], max_size=50_000)
    label.build_vocab(rows)
    train, test = data.BucketIterator.splits(
        parts, batch_size=32, sort_key=lambda row: len(row.text), sort_within_batch=True, device=device
    )

    model = BagOfWords(len(text.vocab), len(label.vocab), text.vocab[text.pad_token]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for epoch in range(1, arguments.epochs + 1):
        for batch in train:
            loss = nn.functional.cross_entropy(model(*batch.text), batch.label)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        with torch.no_grad():
            right = sum((model(*batch.text).argmax(1) == batch.label).sum().item() for batch in test)
        print(f"epoch {epoch}: held-out accuracy {right / len(test.dataset):.3f}", flush=True)
    for sentence in arguments.sentences:
        scores = model(*text.process([text.preprocess(sentence)], device))
        print(f"{label.vocab.itos[scores.argmax().item()]}: {sentence}")


if __name__ == "__main__":
    main()
