"""examples/gpt2.py on tiny random weights, against the same network in NumPy with no memory of earlier tokens."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

TOKENS = ["a", "b", "c", "Ġ", "Ġa", "Ġab", "Ã", "©", "Ã©", "d", "e", "f", "g", "h"]  # Ġ is a space, and Ã© is é
TEXTS = ["a", "b", "c", " ", " a", " ab", "\ufffd", "\ufffd", "é", "d", "e", "f", "g", "h"]
LINEARS = {"attn.c_attn": (8, 24), "attn.c_proj": (8, 8), "mlp.c_fc": (8, 32), "mlp.c_proj": (32, 8)}


def next_token(weights, ids):
    def norm(name, x):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    x = weights["wte.weight"][ids] + weights["wpe.weight"][: len(ids)]
    for h in ("h.0", "h.1"):
        columns = np.hsplit(linear(f"{h}.attn.c_attn", norm(f"{h}.ln_1", x)), 6)
        odds = [np.tril(np.exp(columns[head] @ columns[2 + head].T / 2)) for head in (0, 1)]
        seen = [odds[head] / odds[head].sum(1, keepdims=True) @ columns[4 + head] for head in (0, 1)]
        x = x + linear(f"{h}.attn.c_proj", np.hstack(seen))
        y = linear(f"{h}.mlp.c_fc", norm(f"{h}.ln_2", x))
        x = x + linear(f"{h}.mlp.c_proj", y / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3))))
    return int((weights["wte.weight"] @ norm("ln_f", x)[-1]).argmax())


@pytest.mark.tallow_only
def test_greedy_text_is_that_of_the_formulas(tmp_path):
    rng = np.random.default_rng(0)
    shapes = {"wte.weight": (len(TOKENS), 8), "wpe.weight": (20, 8), "ln_f.weight": 8, "ln_f.bias": 8}
    for h in ("h.0", "h.1"):
        for name, shape in {**LINEARS, "ln_1": (8,), "ln_2": (8,)}.items():
            shapes |= {f"{h}.{name}.weight": shape, f"{h}.{name}.bias": shape[-1]}
    weights = {name: rng.normal(size=shape) * (0.1 if "bias" in name else 0.6) for name, shape in shapes.items()}
    weights["wpe.weight"] *= 20  # or one token would repeat
    weights["wte.weight"][6:8] = 0  # so that half a character is never chosen
    torch.safetensors.save_file(
        {k: torch.tensor(v).float() for k, v in weights.items()}, tmp_path / "model.safetensors"
    )
    (tmp_path / "config.json").write_text(json.dumps({"n_layer": 2, "n_head": 2, "n_embd": 8, "n_positions": 20}))
    (tmp_path / "vocab.json").write_text(json.dumps({token: number for number, token in enumerate(TOKENS)}))
    (tmp_path / "merges.txt").write_text("#version: 0.2\nĠ a\nĠa b\nÃ ©\n", "utf-8")

    ids = [0, 1, 5, 2, 3, 8]
    for _ in range(12):
        ids.append(next_token(weights, ids))
    assert len(set(ids[6:])) > 2
    example = Path(__file__).parents[2] / "examples" / "gpt2.py"
    command = [sys.executable, example, tmp_path, "ab abc é", "--tokens", "12", "--top-k", "1"]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONUTF8": "1"}, encoding="utf-8")
    assert printed == "".join(TEXTS[number] for number in ids) + "\n"
