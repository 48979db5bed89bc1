"""Recurrent layers and attention, against their formulas written out in plain ops."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import rnn
from torch.utils.flop_counter import FlopCounterMode


def assert_same(actual, expected, tolerance=1e-10):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual.tolist(), expected.tolist(), atol=tolerance, equal_nan=False)


def randn(*shape, device):
    return torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)


def assert_same_with_gradients(actual, expected, inputs, twice=False):
    for got, wanted in zip(actual, expected, strict=True):
        assert_same(got, wanted)
    grads = [
        torch.autograd.grad(
            sum(output.sin().sum() for output in outputs), inputs, create_graph=twice, retain_graph=True
        )
        for outputs in (actual, expected)
    ]
    if twice:
        assert_same_with_gradients(*grads, inputs)
    for got, wanted in zip(*grads):
        assert_same(got, wanted)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def step(mode, x, state, weights):
    biases = weights[2:4] if len(weights) > 3 else (0, 0)
    a, b = weights[0] @ x + biases[0], weights[1] @ state[0] + biases[1]
    if mode == "GRU":
        reset, update, _ = (a + b).sigmoid().chunk(3)
        return [(1 - update) * (a.chunk(3)[2] + reset * b.chunk(3)[2]).tanh() + update * state[0]]
    if mode == "LSTM":
        enter, forget, candidate, out = (a + b).chunk(4)
        cell = forget.sigmoid() * state[1] + enter.sigmoid() * candidate.tanh()
        hidden = out.sigmoid() * cell.tanh()
        return [weights[-1] @ hidden if len(weights) % 2 else hidden, cell]
    return [(a + b).tanh() if mode == "RNN_TANH" else (a + b).relu()]


def run_one_sequence(layer, rows, initial):
    """The output, then each part of the final state."""
    directions, finals = 1 + layer.bidirectional, []
    for depth in range(layer.num_layers):
        outputs = [[] for _ in rows]
        for direction in range(directions):
            at = depth * directions + direction
            state = [part[at] for part in initial]
            for time in range(len(rows))[:: -1 if direction else 1]:
                state = step(layer.mode, rows[time], state, layer.all_weights[at])
                outputs[time].append(state[0])
            finals.append(state)
        rows = [torch.cat(parts) for parts in outputs]
    return torch.stack(rows), *(torch.stack(parts) for parts in zip(*finals))


@pytest.mark.parametrize("twice", [False, True])
@pytest.mark.parametrize("lengths", [[3, 3], [2, 4, 1, 4]])
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (nn.RNN, {"bidirectional": True}),
        (nn.RNN, {"nonlinearity": "relu", "bias": False}),
        (nn.GRU, {"num_layers": 2, "bidirectional": True}),
        (nn.LSTM, {"num_layers": 2, "bidirectional": True, "batch_first": True}),
        (nn.LSTM, {"num_layers": 2, "bidirectional": True, "proj_size": 2}),
    ],
)
def test_a_recurrent_layer_treats_each_sequence_by_the_formula(kind, settings, lengths, twice, device):
    layer = kind(2, 3, **settings, dtype=torch.float64, device=device)
    widths = [layer.proj_size or 3, 3] if kind is nn.LSTM else [3]
    initial = [randn(len(layer.all_weights), len(lengths), width, device=device) for width in widths]
    sequences = [randn(length, 2, device=device) for length in lengths]
    state = tuple(initial) if kind is nn.LSTM else initial[0]
    if len(set(lengths)) == 1:
        output, final = layer(torch.stack(sequences, 0 if layer.batch_first else 1), state)
        output = output.transpose(0, 1) if layer.batch_first else output
    else:
        packed, final = layer(rnn.pack_sequence(sequences, enforce_sorted=False), state)
        output, _ = rnn.pad_packed_sequence(packed)
    each = [run_one_sequence(layer, rows, [part[:, at] for part in initial]) for at, rows in enumerate(sequences)]
    expected = [rnn.pad_sequence(parts) for parts in zip(*each)]
    actual = [output, *(final if kind is nn.LSTM else [final])]
    assert_same_with_gradients(actual, expected, [*sequences, *initial, *layer.parameters()], twice)


@pytest.mark.parametrize("twice", [False, True])
def test_a_state_carried_between_calls_counts_the_weights_once(twice):
    layer, x = nn.GRU(2, 3, dtype=torch.float64), randn(4, 2, device="cpu")
    in_halves = layer(x[2:], layer(x[:2])[1])[1]
    assert_same_with_gradients([in_halves], [layer(x)[1]], [x, *layer.parameters()], twice)


@pytest.mark.parametrize(("kind", "mode"), [(nn.RNNCell, "RNN_TANH"), (nn.GRUCell, "GRU"), (nn.LSTMCell, "LSTM")])
def test_a_cell_takes_one_step_from_zeros(kind, mode, device):
    cell, x = kind(2, 3, dtype=torch.float64, device=device), randn(2, device=device)
    actual, weights = cell(x), list(cell.parameters())
    expected = step(mode, x, [x.new_zeros(3)] * 2, weights)
    assert_same_with_gradients(actual if mode == "LSTM" else [actual], expected, [x, *weights])


@pytest.mark.tallow_only
def test_the_products_of_every_step_count_as_flops():
    with FlopCounterMode(display=False) as counter:
        nn.GRU(2, 3)(torch.ones(7, 5, 2))
    assert counter.get_total_flops() == 2 * 7 * 5 * 9 * (2 + 3)


def test_dropout_acts_between_layers_and_only_while_training():
    layer, x, y = nn.GRU(2, 3, num_layers=2, dropout=1), torch.randn(3, 2), torch.randn(3, 2)
    assert layer(x)[0].tolist() == layer(y)[0].tolist()
    assert layer.eval()(x)[0].tolist() != layer(y)[0].tolist()


def test_an_lstm_trains_in_bfloat16(device):
    layer, x = nn.LSTM(4, 4, device=device), torch.randn(5, 2, 4, device=device)
    (expected,) = torch.autograd.grad(layer(x)[0].sum(), layer.weight_hh_l0)
    (actual,) = torch.autograd.grad(layer.bfloat16()(x.bfloat16())[0].sum(), layer.weight_hh_l0)
    assert_same(actual, expected, 0.05)


@pytest.mark.parametrize(("shape", "state"), [((3, 2, 5), (1, 2, 3)), ((3, 2, 2), (1, 1, 3)), ((0, 2, 2), (1, 2, 3))])
def test_a_recurrent_layer_refuses_shapes_that_do_not_fit(shape, state):
    with pytest.raises(RuntimeError):
        nn.GRU(2, 3)(torch.ones(shape), torch.ones(state))


def test_packing_goes_step_by_step_with_the_longest_first():
    padded = torch.tensor([[1, 0, 0], [2, 3, 4], [5, 6, 0]])
    packed = rnn.pack_padded_sequence(padded, [1, 3, 2], batch_first=True, enforce_sorted=False)
    assert [part.tolist() for part in packed] == [[2, 5, 1, 3, 6, 4], [3, 2, 1], [1, 2, 0], [2, 0, 1]]
    again, lengths = rnn.pad_packed_sequence(packed, batch_first=True, padding_value=9, total_length=4)
    assert (again.tolist(), lengths.tolist()) == ([[1, 9, 9, 9], [2, 3, 4, 9], [5, 6, 9, 9]], [1, 3, 2])
    assert rnn.pad_sequence([padded[0, :1], padded[1]], True, padding_side="left").tolist() == [[0, 0, 1], [2, 3, 4]]
    with pytest.raises(RuntimeError, match="sorted"):
        rnn.pack_padded_sequence(padded, [1, 3, 2])


def attention(q, k, v, bias=0, scale=None):
    weights = (q @ k.transpose(-2, -1) * (scale or q.shape[-1] ** -0.5) + bias).exp()
    return weights / weights.sum(-1, keepdim=True) @ v


def test_attention_follows_its_formula(device):
    q, k, v, bias = (randn(*shape, device=device) for shape in [(2, 4, 3, 5), (2, 2, 6, 5), (2, 2, 6, 2), (3, 6)])
    spread = [x.repeat_interleave(2, 1) for x in (k, v)]
    actual = F.scaled_dot_product_attention(q, k, v, bias, scale=0.3, enable_gqa=True)
    assert_same_with_gradients([actual], [attention(q, *spread, bias, 0.3)], [q, k, v, bias], twice=True)
    later = torch.full_like(bias, -math.inf).triu(1)
    assert_same(F.scaled_dot_product_attention(q, *spread, is_causal=True), attention(q, *spread, later))
    assert_same(F.scaled_dot_product_attention(q, *spread, later == 0), attention(q, *spread, later))


def test_a_query_that_sees_no_key_gives_zeros(device):
    q, v = randn(2, 3, device=device), randn(2, 3, device=device)
    output = F.scaled_dot_product_attention(q, v, v, torch.tensor([[False, False], [True, False]], device=device))
    output.sum().backward()
    assert output.tolist() == [[0, 0, 0], v[0].tolist()]
    assert_same(v.grad, torch.tensor([[1, 1, 1], [0, 0, 0]]))


@pytest.mark.parametrize("need_weights", [False, True])
def test_multihead_attention_is_attention_on_slices_of_projections(need_weights, device):
    layer = nn.MultiheadAttention(4, 2, batch_first=True, dtype=torch.float64, device=device)
    x, hidden = randn(2, 3, 4, device=device), torch.tensor([[0, 0, 1], [0, 1, 0]], device=device).bool()
    q, k, v = (x @ weight.T for weight in layer.in_proj_weight.chunk(3))
    bias = torch.where(hidden, -math.inf, 0)[:, None]
    heads = [attention(*(part[..., at : at + 2] for part in (q, k, v)), bias) for at in (0, 2)]
    output, weights = layer(x, x, x, key_padding_mask=hidden, need_weights=need_weights)
    assert_same_with_gradients([output], [layer.out_proj(torch.cat(heads, -1))], [x, layer.in_proj_weight])
    assert weights is None or weights[0, :, 2].tolist() == [0, 0, 0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("norm_first", [False, True])
def test_a_transformer_does_not_see_masked_positions(norm_first, device):
    model = nn.Transformer(4, 2, 1, 2, 8, dropout=0, norm_first=norm_first, dtype=torch.float64, device=device)
    source, target = randn(3, 4, device=device), randn(3, 4, device=device)
    padding = torch.tensor([False, False, True], device=device)
    mask = model.generate_square_subsequent_mask(3, device, torch.float64)
    output = model(source, target, tgt_mask=mask, src_key_padding_mask=padding, memory_key_padding_mask=padding)
    assert_same(output[:2], model(source[:2], target[:2], tgt_mask=mask[:2, :2], tgt_is_causal=True))
