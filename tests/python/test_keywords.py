"""Arguments that programs pass by name mean what they do by position."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn

X, IMAGES, PLACES = torch.arange(16.0).view(4, 4).sin(), torch.arange(64.0).view(2, 2, 4, 4), torch.tensor([1, 0, 3, 1])
LEAF = X.clone().requires_grad_()

CALLS = [
    (torch.arange, "start end step", 1, 9, 2),
    (torch.full, "size fill_value", (2,), 3),
    (torch.randint, "low high size", 2, 9, (5,)),
    (torch.normal, "mean std size", 1.0, 2.0, (3,)),
    (torch.where, "condition input other", X > 0, X, -X),
    (torch.gather, "input dim index", X, 1, PLACES[:, None]),
    (torch.topk, "input k dim", X, 2, 0),
    (torch.roll, "input shifts dims", X, 1, 0),
    (X.clone().scatter_, "dim index src", 1, PLACES[:, None], X),
    (X.clone().index_fill_, "dim index value", 1, PLACES, 2),
    (X.mv, "vec", X[0]),
    (torch.autograd.grad, "outputs inputs grad_outputs retain_graph", LEAF.exp(), LEAF, X, True),
    (F.linear, "input weight bias", X, X, X[0]),
    (F.relu, "input inplace", X.clone(), 1),
    (F.cross_entropy, "input target weight", X, PLACES, X[0].abs()),
    (F.one_hot, "input num_classes", PLACES, 6),
    (F.interpolate, "input size scale_factor mode align_corners", IMAGES, 7, None, "bilinear", True),
    (F.avg_pool2d, "input kernel_size stride padding ceil_mode count_include_pad", IMAGES, 3, 2, 1, True, False),
    (F.max_pool2d, "input kernel_size stride padding", IMAGES, 3, 2, 1),
    (F.conv1d, "input weight bias stride padding dilation groups", IMAGES[0], IMAGES[0, :, :2], None, 1, 2, 1, 2),
    (F.conv2d, "input weight bias stride padding dilation groups", IMAGES, IMAGES[:, :1], X[0, :2], 1, 2, 2, 2),
    (nn.Linear, "in_features out_features", 2, 3),
    (nn.Conv1d, "in_channels out_channels kernel_size", 2, 3, 4),
    (nn.Conv2d, "in_channels out_channels kernel_size", 2, 3, 4),
    (nn.Embedding, "num_embeddings embedding_dim padding_idx", 4, 3, 1),
    (nn.GroupNorm, "num_groups num_channels", 2, 4),
    (nn.MultiheadAttention, "embed_dim num_heads", 4, 2),
    *((kind, "input_size hidden_size", 2, 3) for kind in (nn.RNN, nn.LSTM, nn.GRU, nn.LSTMCell)),
    (torch.utils.data.DistributedSampler, "dataset num_replicas rank", range(9), 3, 1),
]


def seeded(function, *args, **keywords):
    torch.manual_seed(0)
    result = function(*args, **keywords)
    if isinstance(result, nn.Module):
        return result.state_dict()
    return result.clone() if isinstance(result, torch.Tensor) else list(result)


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)
def test_by_name_and_by_position(call):
    function, names, *values = call
    torch.testing.assert_close(seeded(function, **dict(zip(names.split(), values))), seeded(function, *values))
