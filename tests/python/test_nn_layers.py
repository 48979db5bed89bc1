"""What layers add to the functions behind them: settings, state and shapes."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn


def assert_same(actual, expected):
    np.testing.assert_allclose(actual.tolist(), expected.tolist(), atol=1e-5)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_a_seeded_layer_starts_from_the_recorded_values():
    layer = nn.Linear(2, 1)
    assert [*layer.weight[0].tolist(), layer.bias.item()] == pytest.approx([-0.005294, 0.379323, -0.581981], abs=1e-6)


@pytest.mark.parametrize(
    ("layer", "function"),
    [
        (nn.LeakyReLU(0.3), lambda x: F.leaky_relu(x, 0.3)),
        (nn.ReLU6(), lambda x: x.clamp(0, 6)),
        (nn.Threshold(1, 7), lambda x: torch.where(x > 1, x, 7)),
        (nn.PReLU(init=0.5), lambda x: torch.where(x > 0, x, x / 2)),
        (nn.Softmax2d(), lambda x: x.exp() / x.exp().sum(1, keepdim=True)),
        (nn.MaxPool2d(3, 2, 1, ceil_mode=True), lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True)),
        (nn.AvgPool2d(4, divisor_override=1), lambda x: x.sum((2, 3), keepdim=True)),
        (nn.ZeroPad2d(1), lambda x: F.pad(x, (1, 1, 1, 1))),
        (nn.CircularPad2d((1, 0, 0, 0)), lambda x: torch.cat([x[..., -1:], x], -1)),
        (nn.Upsample(scale_factor=2), lambda x: x.repeat_interleave(2, 2).repeat_interleave(2, 3)),
        (nn.Sequential(nn.Unfold(2, stride=2), nn.Fold(4, 2, stride=2)), lambda x: x),
        (nn.Sequential(nn.PixelShuffle(2), nn.PixelUnshuffle(2)), lambda x: x),
        (nn.InstanceNorm2d(4), lambda x: F.layer_norm(x, (4, 4))),
        (nn.GroupNorm(1, 4), lambda x: F.layer_norm(x, (4, 4, 4))),
        (nn.Dropout(0.9).eval(), lambda x: x),
    ],
)
def test_a_layer_passes_its_settings_on(layer, function, device):
    x = torch.randn(2, 4, 4, 4, device=device) * 4
    assert_same(layer.to(device)(x), function(x))


@pytest.mark.parametrize(("mode", "padded"), [("reflect", [2, 1, 2, 3, 2, 1]), ("circular", [3, 1, 2, 3, 1, 2])])
def test_same_padding_puts_the_odd_element_last(mode, padded, device):
    conv = nn.Conv1d(1, 1, 4, padding="same", padding_mode=mode, bias=False, device=device)
    expected = np.correlate(padded, conv.weight[0, 0].tolist())
    assert_same(conv(torch.tensor([[1.0, 2.0, 3.0]], device=device))[0], expected)


def test_a_transposed_convolution_reaches_a_given_size():
    layer, x = nn.ConvTranspose2d(1, 1, 3, stride=2, padding=1), torch.ones(1, 1, 3, 3)
    assert layer(x, output_size=(5, 6)).shape == (1, 1, 5, 6)
    with pytest.raises(ValueError):
        layer(x, output_size=(5, 7))


def test_batch_norm_without_momentum_averages_all_batches(device):
    norm = nn.BatchNorm1d(1, momentum=None, device=device)
    for batch in ([0.0, 2.0], [3.0, 7.0]):
        norm(torch.tensor(batch, device=device)[:, None])
    assert [buffer.item() for buffer in norm.buffers()] == pytest.approx([3, 5, 2])
    synced = nn.SyncBatchNorm.convert_sync_batchnorm(nn.Sequential(norm)).eval()
    assert isinstance(synced[0], nn.SyncBatchNorm)
    assert synced(torch.tensor([[8.0]], device=device)).item() == pytest.approx(5**0.5, abs=1e-4)


def test_the_padding_row_of_an_embedding_stays_zero(device):
    table = nn.Embedding(3, 2, padding_idx=-1, device=device)
    table(torch.tensor([0, 2, 0], device=device)).sum().backward()
    assert (table.weight[2].tolist(), table.weight.grad.tolist()) == ([0, 0], [[2, 2], [0, 0], [0, 0]])
    assert not nn.Embedding.from_pretrained(torch.ones(2, 2)).weight.requires_grad


@pytest.mark.parametrize(
    ("old", "loss"), [({"size_average": False}, 4), ({"reduce": False}, [1, 3]), ({"reduce": True}, 2)]
)
def test_the_old_arguments_choose_the_reduction(old, loss):
    with pytest.warns(UserWarning):
        criterion = nn.L1Loss(**old)
    assert criterion(torch.tensor([1.0, 3.0]), torch.zeros(2)).tolist() == loss


def test_lazy_layers_become_the_plain_ones_with_the_same_draws():
    def lazy_model():
        return nn.Sequential(nn.LazyConv2d(3, 2), nn.LazyBatchNorm2d(), nn.Flatten(), nn.LazyLinear(2))

    lazy, x = lazy_model(), torch.arange(16.0).view(2, 2, 2, 2)
    output = lazy(x)
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Conv2d(2, 3, 2), nn.BatchNorm2d(3), nn.Flatten(), nn.Linear(3, 2))
    loaded = lazy_model()
    loaded.load_state_dict(plain.state_dict())
    assert repr(lazy) == repr(plain)
    assert output.tolist() == plain(x).tolist() == loaded(x).tolist()


def test_adaptive_softmax_is_a_distribution():
    layer, x, target = nn.AdaptiveLogSoftmaxWithLoss(16, 7, [2, 4]), torch.randn(4, 16), torch.tensor([6, 0, 3, 4])
    assert_same(layer.log_prob(x).exp().sum(1), torch.ones(4))
    assert_same(layer(x, target).loss, F.nll_loss(layer.log_prob(x), target))


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv2d(3, 4, 1, groups=2),
        lambda: nn.Conv2d(1, 1, 3, stride=2, padding="same"),
        lambda: nn.ConvTranspose1d(1, 1, 1, padding_mode="reflect"),
        lambda: nn.Dropout(1.5),
        lambda: nn.GroupNorm(2, 3),
        lambda: nn.BatchNorm2d(2)(torch.ones(2, 2)),
        lambda: nn.GRU(2, 4, proj_size=2),
    ],
)
def test_bad_settings_are_refused(make):
    with pytest.raises(ValueError):
        make()
