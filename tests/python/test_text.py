"""Tokens, vocabularies, batches, and files as people save them."""

import csv
import gzip
import io
import math
import pickle
import random
import zipfile
from collections import Counter

import pytest
import torch

pytestmark = pytest.mark.tallow_only  # no one release of torchtext has all of these; tests/parity compares with 0.6
torchtext = pytest.importorskip("torchtext")
data, vocab = torchtext.data, torchtext.vocab

CLEAN = 'text,label\n"Good, ""very""\ngood",pos\nnaïve,neg\n'
ROWS = [(["Good,", '"very"', "good"], "pos"), (["naïve"], "neg")]
SAVED = {
    "clean": CLEAN.encode(),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "empty rows": ("\n" + CLEAN.replace("pos\n", "pos\n\n,\n \n") + "\n\n").encode(),
    "semicolons": CLEAN.replace(",l", ";l").replace(",p", ";p").replace(",n", ";n").encode(),
    "spaces and case": CLEAN.replace("text,l", "Text, L").replace(",n", ", n").encode(),
    "trailing commas": CLEAN.replace("label", "label,").replace("neg", "neg,,").encode(),
    "joined": CLEAN.replace("pos\n", "pos\n\ufefftext,label\n").encode(),
}


def read(tmp_path, content, format="csv", named=True, label=None, **options):
    (tmp_path / "rows").write_bytes(content)
    fields = [("text", data.Field()), ("label", label or data.LabelField())]
    rows = data.TabularDataset(
        tmp_path / "rows", format, {pair[0]: pair for pair in fields} if named else fields, **options
    )
    return [(row.text, row.label) for row in rows]


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    for options in ({}, {"named": False}, {"named": False, "skip_header": True}):
        assert read(tmp_path, SAVED[name], **options) == ROWS


@pytest.mark.parametrize("text", ["\ufeff{a}\r\n\r\n{b}", "[\n{a},\n{b}\n]\n"])
def test_json_lines_and_arrays(tmp_path, text):
    text = text.format(a='{"text": "Good, \\"very\\" good", "label": "pos"}', b='{"label": "neg", "text": ["naïve"]}')
    assert read(tmp_path, text.encode(), "json") == ROWS


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"text,label\na,b\nc, d,e\n", {}, "line 3: this row has 3 cells"),
        (b"text,label\na,b\n\nc\n", {}, "line 4: this row has 1 cells"),
        (b'text\tlabel\n"a\tb\nc\td\n', {"format": "tsv"}, "line 2: a quote is not closed.*QUOTE_NONE"),
        (b"text,label\nna\xefve,b\n", {}, "line 2: the byte 0xef is not utf-8"),
        (b"words,label\na,b\n", {}, "line 1: the header has no columns called 'text'"),
        (b"label,text\na,b\n", {"named": False}, "line 1: .* another order"),
        (b"text,label\na,1\nb,n/a\n", {"label": data.LabelField(use_vocab=False)}, "line 3: .*'n/a'"),
        (b'{"text": "a", "label": 1}\n{"text": "b"}', {"format": "json"}, "line 2: the key 'label'"),
        (b'{"text": null, "label": 1}', {"format": "json"}, "line 1: text is null"),
        (b'\n{"text": "a", "lab', {"format": "json"}, "line 2: this is not JSON"),
        (b"PK\3\4", {}, "workbook"),
        (b"\n", {}, "is empty"),
    ],
)
def test_an_ambiguous_file_is_refused_by_line_and_cause(tmp_path, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, **options)


def test_the_ways_out_that_the_messages_name_work(tmp_path):
    assert read(tmp_path, CLEAN.encode("cp1252"), encoding="cp1252") == ROWS
    assert read(tmp_path, b'"a\tb\n', "tsv", False, csv_reader_params={"quoting": csv.QUOTE_NONE}) == [(['"a'], "b")]
    assert read(tmp_path, b"a" * 200_000 + b",b", named=False) == [(["a" * 200_000], "b")]
    with pytest.warns(UserWarning, match="line 2: label is empty"):
        read(tmp_path, b"text,label\na,\n")


@pytest.mark.parametrize("text", ["a 1 2\nat é 3 -4e0\n", "\ufeff2 2\r\na 1 2 \r\n\r\nat é\t3\t-4"])
def test_vectors_read_the_same_however_they_were_saved(tmp_path, text):
    (tmp_path / "v.txt").write_bytes(text.encode())
    vectors = vocab.Vectors("v.txt", cache=tmp_path)
    assert vectors.get_vecs_by_tokens(["A", "at é", "?"], lower_case_backup=True).tolist() == [[1, 2], [3, -4], [0, 0]]
    assert vocab.Vocab(Counter("ab"), vectors=vectors).vectors.tolist() == [[0, 0], [0, 0], [1, 2], [0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 1 2\nb 3", "line 2: 'b' has 1 numbers"),
        ("a 1\nb 2 3", "line 2: 'b' has 2"),
        ("a 1,5", "line 1: .*decimal point"),
        ("3 1\na 1", "incomplete"),
    ],
)
def test_damaged_vectors_are_refused(tmp_path, text, message):
    (tmp_path / "v.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        vocab.Vectors(tmp_path / "v.txt")


def test_published_vectors_are_fetched_once_and_else_the_error_says_where_they_go(tmp_path, server, monkeypatch):
    monkeypatch.setitem(vocab.GloVe.url, "6B", server.url + "glove.6B.zip")
    with pytest.raises(RuntimeError, match=f"save it as {tmp_path}/glove.6B.zip"):
        vocab.GloVe("6B", 50, cache=tmp_path)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("glove.6B.50d.txt", "a 1 2\nb 3 4\n")
    server.files["glove.6B.zip"] = content.getvalue()
    for _ in range(2):
        assert vocab.Vocab(
            Counter("b"), specials=[], vectors="glove.6B.50d", vectors_cache=tmp_path
        ).vectors.tolist() == [[3, 4]]
        server.files.clear()


def test_tokens_and_ngrams():
    tokens = data.get_tokenizer("basic_english")('It\'s "OK":<br />go!')
    assert tokens == ["it", "'", "s", "ok", "go", "!"]
    assert list(data.utils.ngrams_iterator("abc", 3)) == ["a", "b", "c", "a b", "b c", "a b c"]


def test_the_later_vocabulary_has_no_default_until_it_is_given_one():
    words = vocab.build_vocab_from_iterator(["cbb", "aacd"], min_freq=2, specials=["?"], max_tokens=3)
    assert words.get_itos() == ["?", "a", "b"]
    with pytest.raises(RuntimeError, match="'c' not found"):
        words["c"]
    words.set_default_index(0)
    words.insert_token("z", 1)
    assert pickle.loads(pickle.dumps(words))(["b", "c", "z"]) == [3, 0, 1]
    assert torchtext.legacy.vocab.build_vocab_from_iterator(["abb"]).itos == ["<unk>", "<pad>", "b", "a"]


def test_a_field_pads_and_numbers_and_survives_pickling(device):
    from torchtext.legacy.data import Field

    field = Field(lower=True, eos_token=".", include_lengths=True, tokenize="basic_english")
    field.build_vocab([field.preprocess("b a B")])
    field = pickle.loads(pickle.dumps(field))
    indices, lengths = field.process([field.preprocess("A b c"), ["b"]], device)
    assert (indices.tolist(), lengths.tolist(), indices.device.type) == (
        [[4, 3], [3, 2], [0, 1], [2, 1]],
        [4, 2],
        device,
    )


def test_buckets_cover_each_example_once_with_like_lengths_together_and_resume():
    random.seed(0)
    fields = [("text", data.RawField()), ("label", data.LabelField(use_vocab=False))]
    rows = data.Dataset([data.Example.fromlist(["x" * (n % 5), n], fields) for n in range(40)], fields)
    first, second = (data.BucketIterator(rows, 4, lambda row: len(row.text), sort_within_batch=True) for _ in "12")
    assert [len(set(texts)) for texts, _ in first] == [1] * 10
    loop = iter(first)
    seen = next(loop).label.tolist()
    second.load_state_dict(first.state_dict())
    rest = torch.cat([batch.label for batch in second]).tolist()
    assert rest == torch.cat([batch.label for batch in loop]).tolist()
    assert sorted(seen + rest) == list(range(40)) != seen + rest
    assert [len(part) for part in rows.split([0.6, 0.1, 0.3], stratified=True, strata_field="text")] == [25, 10, 5]


def test_local_translations_and_tags(tmp_path):
    for name, text in {
        "p.de": "ein Hund\n\nja\n",
        "p.en": "a dog\n\nyes\n",
        "p.fr": "un chien\n",
        "tags": "a\tX\nb\tY\n\nc\tZ",
    }.items():
        (tmp_path / name).write_text(text)
    fields = data.Field(), data.Field()
    assert list(torchtext.datasets.TranslationDataset(tmp_path / "p", (".de", ".en"), fields).trg) == [
        ["a", "dog"],
        ["yes"],
    ]
    with pytest.raises(ValueError, match="p.fr, line 3: the file has ended"):
        torchtext.datasets.TranslationDataset(tmp_path / "p", (".de", ".fr"), fields)
    assert list(torchtext.datasets.SequenceTaggingDataset(tmp_path / "tags", list(zip("wt", fields))).t) == [
        ["X", "Y"],
        ["Z"],
    ]


def test_bleu_clips_repeats_and_penalises_brevity():
    score = data.metrics.bleu_score([list("aab")], [[list("abcd"), list("xxxxxx")]], 2, [0.5, 0.5])
    assert score == pytest.approx(math.sqrt(2 / 3 * 1 / 2) * math.exp(1 - 4 / 3))
