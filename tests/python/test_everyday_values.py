"""Values as everyday code hands them to ops: NumPy's, windows as out=, odd numbers, and 16 bits under autocast."""

import collections
import math
from decimal import Decimal

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn


class Column:
    """Like a pandas Series: it has an array, and its own labels for the items."""

    def __init__(self, values):
        self.values = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self.values

    def __len__(self):
        return len(self.values)

    def __getitem__(self, position):
        return self.values[position]


def test_numpy_scalars_are_positions_and_any_sequence_is_an_index(device):
    x = torch.tensor([5, 6, 7], device=device)
    assert [x[kind(2)].item() for kind in (np.uint8, np.uint16, np.uint64, np.int8)] == [7] * 4
    assert x.new_ones(np.array(2), np.int8(3)).shape == (2, 3)
    with pytest.warns(UserWarning, match="uint8"):
        assert x[np.uint8([1, 0, 1])].tolist() == [5, 7]
    assert x[collections.deque([2, 0])].tolist() == [7, 5]
    assert x[Column([True, False, True])].tolist() == [5, 7]
    assert x[np.array([1, 1], np.uint16)].tolist() == [6, 6]


def test_data_keeps_its_dtype_or_converts_to_the_one_asked_for():
    times = torch.tensor(Column([1_700_000_001.0, 1_700_000_002.0]))
    assert times.diff().item() == 1
    assert torch.tensor([Decimal("1.5"), 2], dtype=torch.float32).tolist() == [1.5, 2]
    with pytest.raises(RuntimeError, match="infer dtype"):
        torch.tensor(Decimal(1))


@pytest.mark.filterwarnings("ignore")
def test_arithmetic_with_an_array_promotes_as_numpy_does():
    assert (torch.tensor([2**24 + 1]) / np.array([1])).item() == 2**24 + 1
    assert (torch.ones(1) * np.array([1])).dtype == (torch.ones(1) + np.array(1.0)).dtype == torch.float64


@pytest.mark.filterwarnings("ignore")
def test_a_buffer_is_read_at_an_odd_offset():
    assert torch.frombuffer(b"\0" + np.float32([1.5, 2]).tobytes(), dtype=torch.float32, offset=1).tolist() == [1.5, 2]


def test_a_range_fills_a_window_and_nothing_else(device):
    page = torch.zeros(2, 3, device=device)
    torch.arange(1, 5, out=page[:, :2])
    assert page.tolist() == [[1, 2, 0], [3, 4, 0]]


def test_out_gives_the_dtype_or_must_have_it(device):
    x, flags = torch.tensor([[0.5, 0.5], [1, 0]], device=device), torch.zeros(2, dtype=torch.bool, device=device)
    assert torch.sum(x, 1, out=flags.long()).tolist() == [0, 1]
    assert torch.bernoulli(x[1], out=flags).tolist() == [True, False]
    with pytest.raises(RuntimeError, match="dtype"):
        torch.aminmax(x, dim=1, out=(x.new_empty(2), x.new_empty(2).double()))


def test_an_out_of_another_shape_is_resized_with_a_warning():
    with pytest.warns(UserWarning, match="resized"):
        assert torch.neg(torch.ones(2, 3).t(), out=torch.ones(1)).stride() == (1, 3)


def test_deterministic_mode_marks_unset_elements(device):
    torch.use_deterministic_algorithms(True)
    try:
        assert torch.empty(3, device=device).isnan().all()
        assert torch.ones(1, dtype=torch.int8, device=device).resize_(2).tolist() == [1, 127]
    finally:
        torch.use_deterministic_algorithms(False)


def test_small_corners(device):
    x = torch.arange(6, device=device).view(2, 3)
    x[1] = x[1, 1]
    assert x[1].tolist() == [4, 4, 4] and x.size(dim=None) == (2, 3) and x.stride(dim=None) == (3, 1)
    assert torch.gradient(torch.tensor([1, math.inf, 5], device=device))[0][1] == 2
    assert torch.tensordot(torch.ones(1, 3).char(), torch.ones(4, 2).char(), ([0], [0])).dtype == torch.int8


def test_nan_in_a_grid_shows_unless_it_is_held_at_the_border(device):
    image, grid = torch.ones(1, 1, 3, 3, device=device), torch.tensor([[[[math.nan, 0], [0, 0]]]], device=device)
    assert F.grid_sample(image, grid, align_corners=True).isnan().flatten().tolist() == [True, False]
    assert F.grid_sample(image, grid, padding_mode="border", align_corners=True).flatten().tolist() == [1, 1]


def test_an_affine_grid_goes_backward_twice(device):
    theta = torch.ones(1, 2, 3, device=device, requires_grad=True)
    grid = F.affine_grid(theta, [1, 1, 2, 2], align_corners=True)
    for _ in range(2):
        grid.backward(torch.ones_like(grid))
    assert theta.grad.tolist() == [[[0, 0, 8], [0, 0, 8]]]


@pytest.mark.parametrize("change", [lambda x: x.mul_(3), lambda x: x[0].zero_(), lambda x: x.detach().uniform_()])
def test_logits_may_change_after_cross_entropy(change, device):
    w = torch.tensor([[0, math.log(3)]], device=device, requires_grad=True)
    logits = w * 1
    losses = [F.cross_entropy(logits, torch.tensor([0], device=device)) for _ in range(2)]
    change(logits)
    sum(losses).backward()
    np.testing.assert_allclose(w.grad.cpu(), [[-1.5, 1.5]], rtol=1e-6)


def test_cpu_autocast_keeps_wide_what_pytorch_does():
    volume, layer, steps = torch.ones(1, 1, 2, 2, 2).bfloat16(), nn.GRU(3, 4, 2), torch.randn(5, 2, 3)
    with torch.autocast("cpu"):
        results = [F.avg_pool3d(volume, 2), F.pad(volume[0], (1, 1, 1, 1), "reflect"), torch.mv(steps[0], steps[0, 0])]
        results += [*nn.LSTMCell(3, 4)(steps[0]), *layer(steps)]
    assert {result.dtype for result in results} == {torch.float32}
    slopes = [torch.autograd.grad(last.sum(), layer.weight_hh_l0)[0] for last in (results[-1], layer(steps)[1])]
    torch.testing.assert_close(*slopes, atol=0.03, rtol=0.03)


def test_a_convolution_counts_exactly_with_whole_numbers_or_without_onednn():
    mask = torch.ones(1, 16, 32, 32)
    mask[:, :, 5:14, 5:14] = 0
    counts = F.conv2d(mask, torch.ones(16, 16, 3, 3), padding=1)
    assert counts.unique().tolist() == [0, 48, 64, 80, 96, 112, 128, 144]
    with torch.backends.mkldnn.flags(enabled=False):
        assert not F.conv2d(mask, torch.rand(16, 16, 3, 3), padding=1)[:, :, 6:13, 6:13].any()
    assert torch.backends.mkldnn.enabled


def test_result_type_ignores_shapes():
    assert torch.result_type(torch.ones(2), torch.ones(3).double()) == torch.float64
    assert torch.result_type(torch.ones(2).half(), torch.tensor(1.0).double()) == torch.float16


def test_where_a_tensor_lies_in_memory(tmp_path):
    x = torch.empty_permuted((2, 3, 4), (2, 0, 1))
    assert x.stride() == (3, 1, 6) and x.dim_order() == (2, 0, 1)
    assert x.is_set_to(x[:]) and not x.is_set_to(x[1:]) and x.is_same_size(x.clone())
    torch.from_file(str(tmp_path / "mapped"), True, 2, dtype=torch.int16).fill_(258)
    assert (tmp_path / "mapped").read_bytes() == b"\2\1\2\1"


@pytest.mark.filterwarnings("ignore")
def test_old_and_low_level_names(device):
    x = torch.range(1, 4, device=device)
    assert torch.clamp_(x, 2, 3) is x and x.tolist() == [2, 2, 3, 3]
    assert torch.ones(2).map_(torch.tensor([1.0, 2.0]), lambda a, b: a - b).tolist() == [0, -1]
    assert [each.tolist() for each in F.max_pool1d_with_indices(x[None], 2)] == [[[2, 3]], [[0, 2]]]
    layer, steps = nn.LSTM(2, 3, batch_first=True, device=device), torch.randn(4, 5, 2, device=device)
    state = [steps.new_zeros(1, 4, 3)] * 2
    by_name = torch.lstm(steps, state, list(layer.parameters()), True, 1, 0.0, False, False, True)
    torch.testing.assert_close(by_name[0], layer(steps)[0])


def test_fake_quantisation_passes_gradients_inside_its_range(device):
    x = torch.tensor([-9, 0.3, 9], device=device, requires_grad=True)
    torch.fake_quantize_per_tensor_affine(x, 0.25, 0, -4, 4).sum().backward()
    assert x.grad.tolist() == [0, 1, 0]
