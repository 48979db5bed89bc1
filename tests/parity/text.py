"""Tokens, vocabularies, batches and BLEU, against torchtext 0.6."""

import csv
import json
import os
import random
from collections import Counter
from pathlib import Path

import torch

WORDS = """the The a cat's dog, ran. (far) "quoted" naïve 東京 why? no! x;y a:b <br /> e.g. 3.14 it's A""".split()  # noqa: SIM905
FIELDS = [
    {},
    {"lower": True, "init_token": "<s>", "eos_token": "</s>", "include_lengths": True},
    {"tokenize": "basic_english", "batch_first": True, "fix_length": 7, "eos_token": "</s>", "stop_words": ["a"]},
    {"fix_length": 5, "pad_first": True, "truncate_first": True, "preprocessing": lambda tokens: tokens[::-1]},
]
ITERATORS = [{}, {"sort_within_batch": True}, {"sort": False}, {"shuffle": False, "sort_within_batch": True}]


def plain(value):
    return [plain(part) for part in value] if isinstance(value, tuple) else (str(value.dtype), value.tolist())


def write(folder, rows):
    for name, delimiter in (("csv", ","), ("tsv", "\t")):
        with open(folder / f"rows.{name}", "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter).writerows([("text", "label", "score"), *rows])
    (folder / "rows.json").write_text(
        "".join(json.dumps(dict(zip(("text", "label", "score"), row))) + "\n" for row in rows)
    )
    for name, step in (("pair.a", 1), ("pair.b", -1)):
        (folder / name).write_text("".join(row[0].replace("\n", " ") + "\n" for row in rows[::step]), "utf-8")
    (folder / "words.vec").write_text("3 3\nthe 0.5 -1 0\n東京 1e-3 2 1\ndog, 3 4 5\n", "utf-8")


def record(device):
    try:
        from torchtext import data, datasets, vocab
    except ImportError as error:
        if os.environ["PARITY_SIDE"] != "peer":
            raise
        return f"the peer has no torchtext 0.6 ({error})"
    rng, folder = random.Random(0), Path(os.environ["PARITY_FOLDER"], "text", os.environ["PARITY_SIDE"])
    folder.mkdir(parents=True, exist_ok=True)
    texts = [" ".join(rng.choices([*WORDS, "two\nlines"], k=rng.randint(1, 12))) for _ in range(900)]
    write(folder, [(text, rng.choice("xyz"), rng.randint(0, 9) / 4) for text in texts])
    tokens = [data.get_tokenizer("basic_english")(text) for text in texts]
    results = {"tokens": tokens, "ngrams": [list(data.utils.ngrams_iterator(line, 3)) for line in tokens]}
    for options in ({}, {"max_size": 9}, {"min_freq": 270}, {"specials": ["<unk>", "a"], "specials_first": False}):
        words = vocab.Vocab(Counter(token for line in tokens for token in line), **options)
        results[f"Vocab {options}"] = words.itos, words["never seen"]
    for number, (options, format) in enumerate(zip(FIELDS, ("csv", "tsv", "json", "csv"))):
        random.seed(number)
        torch.manual_seed(number)
        text, label = data.Field(**options), data.LabelField()
        fields = [("text", text), ("label", label), ("score", data.LabelField(use_vocab=False, dtype=torch.float32))]
        how = {"fields": {pair[0]: pair for pair in fields}} if number > 1 else {"fields": fields, "skip_header": True}
        parts = data.TabularDataset(str(folder / f"rows.{format}"), format, **how).split([0.8, 0.05, 0.15])
        vectors = vocab.Vectors(str(folder / "words.vec"), cache=str(folder), unk_init=torch.Tensor.normal_)
        text.build_vocab(parts[0], max_size=15, vectors=vectors)
        label.build_vocab(*parts)
        results[f"vocabularies {number}"] = text.vocab.itos, label.vocab.itos, dict(text.vocab.freqs)
        results[f"vectors {number}"] = text.vocab.vectors.double().mul(1e4).round().tolist()
        for kind in (data.Iterator, data.BucketIterator):
            for order in ITERATORS:
                made = kind.splits(parts, batch_size=5, sort_key=lambda row: len(row.text), device=device, **order)
                batches = [plain((batch.text, batch.label, batch.score)) for one in (*made, made[0]) for batch in one]
                results[f"{kind.__name__} {number} {order}"] = batches
    text = data.Field()
    pairs = datasets.TranslationDataset(str(folder / "pair"), (".a", ".b"), (text, text))
    text.build_vocab(pairs)
    by_tokens = data.BucketIterator(
        pairs, 60, batch_size_fn=lambda new, _, size: size + len(new.src), sort_within_batch=True
    )
    results["translation, by tokens"] = [plain((batch.src, batch.trg)) for batch in by_tokens]
    stream = datasets.LanguageModelingDataset(str(folder / "pair.a"), text)
    results["BPTTIterator"] = [plain((batch.text, batch.target)) for batch in data.BPTTIterator(stream, 7, 30)]
    references = [[[*line[1:], "a"], [*line[:4], "x", *line[4:], "a"]] for line in tokens]
    results["BLEU"] = data.metrics.bleu_score(tokens, references)
    results["BLEU-2"] = data.metrics.bleu_score(tokens, [both[1:] for both in references], 2, [0.3, 0.7])
    return results


def compare(ours, theirs):
    for label, expected in theirs.items():
        if label.startswith("BLEU"):
            yield label, abs(ours[label] - expected), 1e-6
        else:
            yield label, float(ours[label] != expected), 0.0
