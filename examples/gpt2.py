"""Continues a text with GPT-2.

FOLDER holds config.json, model.safetensors, vocab.json and merges.txt of the published openai-community/gpt2, or of a
larger model of that family. Run it with `tallow run examples/gpt2.py FOLDER "Once upon a time"`.
"""

import argparse
import itertools
import json
import re
from pathlib import Path

import torch
from torch.nn import functional as F


class Tokenizer:
    """Splits text into words, spells each in bytes, and joins neighbours in the order that merges.txt lists them."""

    WORDS = re.compile(r"'(?:[sdmt]|re|ve|ll)| ?[^\W\d_]+| ?\d+| ?(?:[^\s\w]|_)+|\s+(?!\S)|\s+")

    def __init__(self, folder: Path) -> None:
        self.ids = json.loads((folder / "vocab.json").read_bytes())
        merges = (folder / "merges.txt").read_text("utf-8").splitlines()[1:]
        self.ranks = {tuple(line.split()): rank for rank, line in enumerate(merges)}
        spare = itertools.count(256)  # the files write each byte that is blank or unprintable as a later character
        self.letters = [chr(byte if chr(byte).isprintable() and byte != 32 else next(spare)) for byte in range(256)]

    def encode(self, text: str) -> list[int]:
        tokens = []
        for word in self.WORDS.findall(text):
            parts = [self.letters[byte] for byte in word.encode()]
            while known := [(self.ranks[p], at) for at, p in enumerate(itertools.pairwise(parts)) if p in self.ranks]:
                _, at = min(known)
                parts[at : at + 2] = [parts[at] + parts[at + 1]]
            tokens += parts
        return [self.ids[token] for token in tokens]

    def decode(self, ids: list[int]) -> str:
        tokens = {number: token for token, number in self.ids.items()}
        return bytes(self.letters.index(letter) for number in ids for letter in tokens[number]).decode(errors="replace")


class GPT2:
    """The network, straight from its weights. It keeps the keys and values of the tokens that it has read."""

    def __init__(self, folder: Path, device: str) -> None:
        self.config = json.loads((folder / "config.json").read_bytes())
        stored = torch.load(folder / "model.safetensors", map_location=device)
        self.weights = {name.removeprefix("transformer."): tensor.float() for name, tensor in stored.items()}
        layers, heads, width, places = (self.config[f"n_{what}"] for what in ("layer", "head", "embd", "positions"))
        self.memory = torch.empty(layers, 2, heads, places, width // heads, device=device)
        self.length = 0

    def linear(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return torch.addmm(self.weights[f"{name}.bias"], x, self.weights[f"{name}.weight"])

    def norm(self, name: str, x: torch.Tensor) -> torch.Tensor:
        return F.layer_norm(x, x.shape[1:], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def read(self, ids: list[int]) -> torch.Tensor:
        """Takes the whole prompt, and after that one token at a time. Returns the scores of the next token."""
        start, self.length = self.length, self.length + len(ids)
        x = self.weights["wte.weight"][ids] + self.weights["wpe.weight"][start : self.length]
        for layer, memory in enumerate(self.memory):
            mixed = self.linear(f"h.{layer}.attn.c_attn", self.norm(f"h.{layer}.ln_1", x))
            mixed = mixed.view(len(ids), 3, self.config["n_head"], -1).permute(1, 2, 0, 3)  # queries, keys and values
            memory[:, :, start : self.length] = mixed[1:]
            keys, values = memory[:, :, : self.length]
            seen = F.scaled_dot_product_attention(mixed[0], keys, values, is_causal=start == 0)
            x = x + self.linear(f"h.{layer}.attn.c_proj", seen.transpose(0, 1).flatten(1))
            wide = self.linear(f"h.{layer}.mlp.c_fc", self.norm(f"h.{layer}.ln_2", x))
            x = x + self.linear(f"h.{layer}.mlp.c_proj", F.gelu(wide, approximate="tanh"))
        return F.linear(self.norm("ln_f", x[-1:]), self.weights["wte.weight"])[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("prompt")
    parser.add_argument("--tokens", type=int, default=40, help="how many to add")
    parser.add_argument("--top-k", type=int, default=40, help="draw from this many of the likeliest; 1 is greedy")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    tokenizer = Tokenizer(arguments.folder)
    model = GPT2(arguments.folder, "cuda" if torch.cuda.is_available() else "cpu")
    ids = tokenizer.encode(arguments.prompt)
    if not 0 < len(ids) <= model.config["n_positions"] - arguments.tokens:
        parser.error(f"the prompt must not be empty, and the whole text must fit {model.config['n_positions']} tokens")
    for _ in range(arguments.tokens):
        scores, candidates = model.read(ids[model.length :]).topk(arguments.top_k)
        ids.append(candidates[torch.multinomial(scores.softmax(0), 1)].item())
    print(tokenizer.decode(ids))


if __name__ == "__main__":
    main()
