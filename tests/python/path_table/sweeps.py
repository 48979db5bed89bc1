"""Recurrent layers, both ways through sequences of unequal lengths."""

import functools

import numpy as np
import torch

from . import Row, four_threads, setting

GATES = {"rnn_tanh": 1, "gru": 3, "lstm": 4}


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(name, inputs, hidden, h, c):
    if name == "lstm":
        i, f, g, o = np.split(inputs + hidden, 4, 1)
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        return sigmoid(o) * np.tanh(c), c
    if name == "gru":
        (r, z, n), (hr, hz, hn) = np.split(inputs, 3, 1), np.split(hidden, 3, 1)
        return h + (1 - sigmoid(z + hz)) * (np.tanh(n + sigmoid(r + hr) * hn) - h), c
    return np.tanh(inputs + hidden), c


def layer(paths, name, width, sizes, dtype=torch.float32, narrow=None, **more):
    """`sizes` are the batch's at each step, and `narrow` is the width of a projection."""
    gates, carried, scale = GATES[name] * width, narrow or width, 2.0 ** -round(np.log2(width) / 2)

    def call(x, states, w_ih, w_hh, biases):
        h, c = states[..., :carried], states[..., carried:]
        ways = [[w_ih[i], w_hh[i, :, :carried] * scale, *biases[i]] for i in range(2)]
        weights = [w for i in range(2) for w in ways[i] + ([w_hh[1 - i, :narrow] * scale] if narrow else [])]
        state, batch_sizes = [h, c] if name == "lstm" else h, torch.tensor(sizes)
        results = getattr(torch, name)(x, batch_sizes, state, weights, True, 1, 0.0, False, True)
        return torch.cat([result.flatten() for result in results])

    def formula(x, states, w_ih, w_hh, biases):
        h, c, y = states[..., :carried].copy(), states[..., carried:].copy(), np.zeros((len(x), 2, carried))
        for i, order in enumerate([1, -1]):
            for rows in np.split(np.arange(len(x)), np.cumsum(sizes)[:-1])[::order]:
                own = i, slice(len(rows))
                hidden = h[own] @ w_hh[i, :, :carried].T * scale + biases[i, 1]
                after, c[own] = step(name, x[rows] @ w_ih[i].T + biases[i, 0], hidden, h[own], c[own])
                y[rows, i] = h[own] = after @ w_hh[1 - i, :narrow].T * scale if narrow else after
        return np.concatenate([y, h, c][: 3 if name == "lstm" else 2], None)

    shapes = (sum(sizes), 3), (2, sizes[0], carried + width), (2, gates, 3), (2, gates, width), (2, 2, gates)
    return Row(paths, call, formula, shapes, dtype, note=f"{name} {width} {dtype}", **more)


SEQUENCES, TURNS = "cpu: sweep whose threads share the sequences", "cpu: sweep whose threads share each turn"
BLOCKS, GRID = "cuda: sweep in a block for each sequence", "cuda: sweep across the grid"
LAUNCHES = "cuda: sweep with launches for each turn"
FEW, MANY = [5, 5, 4, 2, 2, 2, 1], [37, 37, 20, 3]
TF32 = {"within": functools.partial(setting, torch.backends.cudnn, "allow_tf32", True), "tolerance": 3e-3}
EXACT = {"within": functools.partial(setting, torch.backends.cudnn, "allow_tf32", False)}

ROWS = [
    layer(SEQUENCES, "lstm", 70, MANY, within=four_threads),
    layer(SEQUENCES, "gru", 9, FEW, torch.bfloat16),
    layer(TURNS, "gru", 150, FEW, torch.float64, within=four_threads),
    layer(TURNS, "rnn_tanh", 370, [8] * 3),
    layer(BLOCKS, "lstm", 128, FEW, **EXACT),
    layer(BLOCKS, "gru", 37, [3] * 8, torch.float16),
    layer(BLOCKS, "rnn_tanh", 255, FEW, **EXACT),
    layer(GRID, "lstm", 203, MANY, **TF32),
    layer(GRID, "gru", 600, MANY, torch.float16),
    layer(GRID, "rnn_tanh", 1100, [3] * 5, torch.bfloat16),
    layer(LAUNCHES, "lstm", 150, FEW, **EXACT),
    layer(LAUNCHES, "gru", 101, [3] * 4, torch.float64),
    layer("any: sweep with its projection in the weight", "lstm", 12, FEW, narrow=5, **EXACT),
    layer("any: sweep as ordinary ops", "gru", 6, [4], **EXACT),
]
