"""The strides of results, by the rules in src/ops/order.h. PyTorch's are the same."""

import pytest
import torch
import torch.nn.functional as F

FIRST = torch.tensor([0, 0])

ROW_MAJOR = {
    "masked_fill": lambda x: x.masked_fill(x > 0, 0),
    "tril": lambda x: x.tril(),
    "scatter": lambda x: x.scatter(1, (x > 9).long(), 1.0),
    "scatter_reduce": lambda x: x.scatter_reduce(1, (x > 9).long(), x, "amax"),
    "index_add": lambda x: x.index_add(0, FIRST.to(x.device), x),
    "one_hot": lambda x: F.one_hot((x > 0).long(), 2),
    "circular pad": lambda x: F.pad(x, (1, 1, 1, 1), "circular"),
    "instance_norm": F.instance_norm,
    "renorm": lambda x: x.renorm(2, 0, 1),
    "unbatched pool": lambda x: F.avg_pool2d(x[0], 2),
    "batch_norm of sequences": lambda x: F.batch_norm(x[:, :, 0], None, None, training=True),
    "einsum": lambda x: torch.einsum("...k,nk->n...", x, x[0, 0]),
}
IMAGE = {
    "batch_norm": lambda x: F.batch_norm(x, None, None, training=True),
    "pad": lambda x: F.pad(x, (1, 2)),
    "reflecting pad": lambda x: F.pad(x, (1, 1, 1, 1), "reflect"),
    "max_pool2d": lambda x: F.max_pool2d(x, 2),
    "adaptive_avg_pool2d": lambda x: F.adaptive_avg_pool2d(x, 3),
    "max_unpool2d": lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
    "doubling": lambda x: F.interpolate(x, scale_factor=2),
    "nearest": lambda x: F.interpolate(x, 5),
    "bicubic": lambda x: F.interpolate(x, 5, mode="bicubic"),
    "pixel_shuffle": lambda x: F.pixel_shuffle(torch.cat([x, x], 1), 2),
    "channel_shuffle": lambda x: F.channel_shuffle(x, 2),
}
MAPPED = {
    "add with alpha": lambda x: x.add(x.contiguous(), alpha=2),
    "gt": lambda x: x > x.contiguous(),
    "flip": lambda x: x.flip(1, 3),
    "sort": lambda x: x.sort(2).values,
    "index": lambda x: x[FIRST],
    "index_fill": lambda x: x.index_fill(0, FIRST.to(x.device), 1),
}
ORDERS = {"channels last": (0, 2, 3, 1), "transposed": (0, 1, 3, 2)}


def lying_in(order, x):
    return x.permute(order).contiguous().permute([order.index(dim) for dim in range(4)])


@pytest.mark.parametrize("layout", ORDERS)
@pytest.mark.parametrize("name", [*ROW_MAJOR, *IMAGE, *MAPPED])
def test_a_result_follows_the_rule_of_its_family(name, layout, device):
    op, order = {**ROW_MAJOR, **IMAGE, **MAPPED}[name], ORDERS[layout]
    plain = torch.randn(2, 4, 6, 8, generator=torch.Generator().manual_seed(0)).to(device).requires_grad_()
    got, want = op(lying_in(order, plain)), op(plain)
    keeps = name in MAPPED or (name in IMAGE and layout == "channels last")
    assert (got.permute(order) if keeps else got).is_contiguous()
    torch.testing.assert_close(got, want)
    if got.requires_grad:
        torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), plain) for y in (got, want)))


def test_a_write_through_reshape_reaches_a_result_in_hidden_order(device):
    y = F.batch_norm(torch.randn(2, 8, 6, device=device).mT, None, None, training=True).zero_()
    y.reshape(-1)[9] = 5
    assert y.nonzero().tolist() == [[0, 1, 1]]


def test_strides_of_stacked_images_and_of_coordinates(device):
    x = torch.ones(2, 4, 6, 8, device=device).contiguous(memory_format=torch.channels_last)
    assert torch.stack([x, x]).stride() == (384, 192, 1, 32, 4)
    assert x.nonzero().stride() == (1, 384)
