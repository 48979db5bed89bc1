"""Exported models give the same values in ONNX Runtime, at other sizes than the example's."""

import io
import math

import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_leaves
from torchvision.models import resnet, vision_transformer

pytestmark = [pytest.mark.tallow_only, pytest.mark.filterwarnings("error::torch.jit.TracerWarning")]
onnxruntime.disable_telemetry_events()


class Of(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def run(model, **inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return [torch.as_tensor(y) for y in session.run(None, {name: x.cpu().numpy() for name, x in inputs.items()})]


def check(function, shape, other, opset=None, device="cpu"):
    """Exports at one shape, with the dimensions in which the other differs left free, and compares at both."""
    model, ranges = Of(function).eval().to(device), enumerate(map(sorted, zip(shape, other)))
    free = {i: torch.export.Dim(f"n{i}", min=low, max=high) for i, (low, high) in ranges if low < high}
    proto = torch.onnx.export(
        model, (torch.randn(shape).to(device),), dynamic_shapes=[free], opset_version=opset
    ).model_proto
    onnx.checker.check_model(proto, full_check=True)
    for x in (torch.randn(shape), torch.randn(other)):
        with torch.no_grad():
            expected = [y.cpu() for y in tree_leaves(model(x.to(device, copy=True))) if y is not None]
        tolerance = 1e-4 if device == "cpu" else 1e-2
        torch.testing.assert_close(
            run(proto.SerializeToString(), x=x), expected, atol=tolerance, rtol=tolerance, equal_nan=True
        )


def written(x):
    y = x * 1
    top, row = y[:2], y[1]
    before = row + 0
    top.mul_(2)
    y[..., 1::2] += 1
    y[y > 1] = 0.5
    y.transpose(0, 1)[0, 1] = 7
    y[[0, 1], [1, 0]] = x[0, :2]
    z = torch.zeros(3, 8)
    last, untouched = z[2], z + x[0, 0]
    z[1:] = x[0, 0]
    z.view(-1)[::5].neg_()
    w = x.clone()
    F.silu(w[0], True)
    w.unsqueeze_(0).clamp_(max=1)
    y[y < -1] = y[y < -1] * 2
    return y, top, row, before, z, last, untouched, w, torch.empty_like(x).copy_(x[0]), x.clone().zero_()


UNARY = """abs neg sign reciprocal sqrt exp log sigmoid erf sin cos tan atan tanh asin acos sinh cosh asinh square rsqrt
    exp2 expm1 log1p log2 log10 erfc frac floor ceil trunc round relu isnan isinf isfinite logical_not deg2rad"""
ACTIVATIONS = """relu6 selu silu mish hardsigmoid hardswish logsigmoid tanhshrink softsign leaky_relu elu celu
    hardtanh gelu hardshrink softshrink softplus glu normalize"""
INDEX = torch.tensor([[1, 0], [0, 2]])

# Functions of (batch, length, 8).
OPS = {
    "unary": lambda x: [getattr(x, name)() for name in UNARY.split()],
    "activations": lambda x: [
        *(getattr(F, name)(x) for name in ACTIVATIONS.split()), F.gelu(x, approximate="tanh"), F.softplus(x, 2, 1),
        F.threshold(x, 0.1, 3), x.softmax(1), x.log_softmax(0),
    ],
    "arithmetic": lambda x: [
        2 - x, 3 / x, 2**x, x**2, x % 0.7, x // -0.7, x.fmod(0.7), x.add(x[0], alpha=2),
        x.div(0.3, rounding_mode="trunc"), x.addcmul(x, x, value=2), x.lerp(x[0], 0.3), x.atan2(x[0]), x.clamp(-1, 1),
        x.clamp(min=x[0]), x.max(x[0]), (x / 0).nan_to_num(),
    ],
    "integers": lambda x: [
        (n := (x * 9).long()) // -4, n % -4, n / 2, n * 0.5, n.div(4, rounding_mode="trunc"), n.clamp(0, 3), ~n,
        n.int() + n, n > 0.5, n.sum(1), n.relu(), x.double() + n,
    ],
    "logic": lambda x: [
        (m := x > 0) & (x <= 1), m | (x >= 1), m ^ (x != 0), ~m, m == m[0], m.where(m[0], ~m), x.where(m, 2),
        x.masked_fill(m, -math.inf), m.any(1), m.all(), m.sum(), m + m, m * x,
    ],
    "sizes": lambda x: [
        x / x.size(1) ** 0.5, x.view(len(x), -1), x[:, : math.ceil(x.size(1) / 2)], x[:, -(x.size(1) // 2) :],
        torch.tensor([x.size(0), 2, x.numel() % 5]), x.new_full((torch.sym_max(len(x), 4),), len(x)),
        x[:, : (x[0, 0, 0] > 0).long().item() + 1],
    ],
    "making": lambda x: [
        torch.arange(1, x.size(1), 2), torch.arange(0, len(x), 0.5), torch.linspace(-1, 1, x.size(1)),
        torch.eye(len(x)), torch.ones_like(x, dtype=torch.int32), F.one_hot(x.argmax(-1), 8),
        *torch.meshgrid(x[0, 0], x[0, :, 0], indexing="xy"),
    ],
    "views": lambda x: [
        x.flatten(0, 1), x.flatten(1), x.unflatten(2, (2, -1)), x.movedim(0, -1), x.mT, x[0].T, x[None].squeeze(0),
        x[:, :1].expand(-1, 3, -1), x.repeat(2, 1, 1, 2), x.tile(2), x.narrow(1, -2, 2), x.select(1, -1), x.flip(0, 2),
        x.roll((1, -2), (1, 2)), x.roll(3), x.tril(-1), x.triu(), x.diagonal(1, 1, 2), x.unfold(2, 3, 2), x.data,
    ],
    "joining": lambda x: [
        *x.chunk(3, -1), *x.split([1, x.size(1) - 1], 1), *x.unbind(2), torch.cat([x, x.long()], 1),
        torch.stack([x, x], -1), torch.hstack([x, x]), x.repeat_interleave(2, 1),
        x.repeat_interleave(torch.arange(8) % 3, 2),
    ],
    "indexing": lambda x: [
        x[1, None, ..., 1::3], x[:, INDEX], x[:, INDEX, [0, -1]], x[[0, 1], :, INDEX], x[0, :, [1]], x[x > 0],
        x[x[..., 0] > 0], x[torch.arange(len(x)), x[..., 0].argmax(1)], x.gather(2, INDEX[None]),
        x.index_select(1, INDEX[0]), x.take(INDEX), x.masked_select(x[0] > 0), (x > 1).nonzero(),
        x.take_along_dim(INDEX[:1, None], 2),
    ],
    "scattering": lambda x: [
        x.scatter(2, INDEX[None], x), x.scatter(2, INDEX[None], 3), x.index_fill(1, INDEX[0], 2),
        x.index_copy(2, INDEX[1], x[..., :2]), x.masked_scatter(x > 0, x * 2),
    ],
    "writes": written,
    "reductions": lambda x: [
        x.sum(), x.mean((0, -1), True), x.prod(2), *x.max(1), *x.min(0, True), x.max(), x.argmax(), x.logsumexp(1),
        x.var(1), x.std((0, 1), unbiased=False), *torch.var_mean(x, 2), x.norm(dim=1), x.norm(1),
        torch.linalg.norm(x, dim=-1), x.cumsum(1), *x.topk(2, 1), *x.sort(1), x.diff(dim=1),
        F.cosine_similarity(x, x[:1], -1), torch.cdist(x, x + 1),
    ],
    "products": lambda x: [
        x @ x.mT, x.bmm(x.mT), x[0] @ x[0, 0], torch.addmm(x[0, :, 0], x[0], x[0].T, beta=2, alpha=3),
        F.linear(x, x[0], x[0, :, 0]), x[0, 0].outer(x[0, :, 0]),
    ],
    "padding": lambda x: [
        F.pad(x, (1, -1, 2, 0), value=3), *(F.pad(x, (2, 1), mode) for mode in ("reflect", "replicate", "circular")),
    ],
    "attention": lambda x: [
        (attend := F.scaled_dot_product_attention)(x, x, x, is_causal=True), attend(x, x, x, x[..., :1] > 0),
        attend(x, x[:, :2], x[:, :2], x[..., :2], scale=2),
        attend(q := x[:, None].repeat(1, 4, 1, 1), q[:, :2], q[:, :2], enable_gqa=True),
    ],
}  # fmt: skip


OLDEST_TOO = ("activations", "integers", "logic", "reductions")  # whose rules differ by opset


@pytest.mark.parametrize(("name", "opset"), [*((name, 20) for name in OPS), *((name, 11) for name in OLDEST_TOO)])
def test_ops(name, opset):
    check(OPS[name], (3, 5, 8), (4, 7, 8), opset)


def test_ops_of_later_opsets():
    def later(x):
        index, grid = INDEX[None].expand(len(x), -1, -1), x.unflatten(2, (4, 2)) / 2
        return [
            torch.einsum("bik, bjk -> bij", x, x),
            x.scatter_add(2, index, x),
            x.scatter_reduce(2, index, x, "amax", include_self=False),
            x.index_add(1, INDEX[0] * 0, x[:, :2], alpha=2),
            x.index_put((INDEX[0] * 0,), x[:2], accumulate=True),
            F.grid_sample(x[:, None], grid, align_corners=False),
            F.interpolate(x[:, None], (3, 3), mode="bilinear", antialias=True),
            F.avg_pool2d(x[:, None], 3, 2, 1, ceil_mode=True),
            x.long() & 3,
        ]

    check(later, (3, 5, 8), (4, 7, 8))


class Each(nn.ModuleList):
    def forward(self, x):
        return [layer(x) for layer in self]


@pytest.mark.parametrize("opset", [11, 20])
def test_image_layers(opset):
    layers = Each([
        nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.Conv2d(4, 2, (2, 3), padding="same", dilation=(1, 2), bias=False),
        nn.Conv2d(4, 2, 3, padding=1, padding_mode="reflect"), nn.ConvTranspose2d(4, 2, 3, 2, 1, 1), nn.PReLU(4),
        nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.MaxPool2d(2, return_indices=True), nn.AvgPool2d(3, 2, 1),
        nn.AvgPool2d(3, ceil_mode=True), nn.AdaptiveAvgPool2d(1), nn.AdaptiveAvgPool2d((3, None)),
        nn.AdaptiveMaxPool2d(3), nn.BatchNorm2d(4), nn.BatchNorm2d(4, track_running_stats=False),
        nn.InstanceNorm2d(4, affine=True),
        nn.InstanceNorm2d(4), nn.GroupNorm(2, 4), nn.LocalResponseNorm(2, 1), nn.Dropout2d(), nn.PixelShuffle(2),
        nn.PixelUnshuffle(2), nn.ChannelShuffle(2), nn.Unfold((2, 3), 2, 1, 2), nn.Upsample(scale_factor=2),
        nn.Upsample((7, 9), mode="nearest-exact"), nn.Upsample(scale_factor=1.5, mode="bilinear"),
        nn.Upsample((5, 11), mode="bicubic"), nn.UpsamplingBilinear2d(scale_factor=2),
        Of(lambda x: F.interpolate(x[..., ::2, ::2], x.shape[2:])), Of(lambda x: F.max_pool2d(x[0], 2)),
    ])  # fmt: skip
    for tensor in (*layers.parameters(), *layers[12].buffers()):
        tensor.data.copy_(torch.rand(tensor.shape) + 0.5)
    check(layers, (2, 4, 8, 10), (3, 4, 12, 8), opset)


def test_sequence_layers():
    class Stateful(nn.LSTM):
        def forward(self, x):
            return super().forward(x, super().forward(x)[1])

    class Padded(nn.TransformerEncoderLayer):
        def forward(self, x):
            return super().forward(x, src_key_padding_mask=x[..., 0] > x[:, :1, 0])

    class Steps(nn.GRUCell):
        def forward(self, x):
            return super().forward(x[1], super().forward(x[0]))

    layers = Each([
        nn.LSTM(8, 3, 2, batch_first=True, bidirectional=True), Stateful(8, 3), nn.GRU(8, 3, 2), Steps(8, 3),
        nn.RNN(8, 3, nonlinearity="relu", bias=False), nn.LayerNorm(8), nn.RMSNorm(8),
        Padded(8, 2, 4, batch_first=True), nn.Sequential(Of(lambda x: x.argmax(-1)), nn.Embedding(8, 2)),
    ])  # fmt: skip
    check(layers, (3, 5, 8), (4, 7, 8))


def test_whole_models(device):
    vit = vision_transformer.VisionTransformer(32, 16, 1, 2, 8, 8)
    nn.init.normal_(vit.heads.head.weight)
    check(
        Each([vit, nn.Sequential(nn.Conv2d(3, 8, 3), resnet.Bottleneck(8, 2))]),
        (2, 3, 32, 32),
        (5, 3, 32, 32),
        device=device,
    )


class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.drop = nn.Linear(4, 300), nn.Dropout()

    def forward(self, a, b=None, factor=1):
        return {"sum": self.drop(self.linear(a + b)) * factor, "nothing": None, "same": a}


@pytest.mark.parametrize("dynamo", [False, True])
def test_names_keywords_and_files(dynamo, tmp_path):
    model, x, path = Named(), torch.randn(5, 4), tmp_path / "m.onnx"
    torch.onnx.export(
        model, (x[:2],), path, kwargs={"factor": 3, "b": x[:2]}, input_names=["p", "q"], output_names=["r", "s"],
        dynamic_axes={"p": {0: "batch"}, "q": {0: "batch"}}, opset_version=17, dynamo=dynamo, verify=True,
    )  # fmt: skip
    assert model.training and {file.name for file in tmp_path.iterdir()} == {"m.onnx", "m.onnx" + ".data" * dynamo}
    torch.testing.assert_close(run(path, p=x, q=-2 * x), [model.linear(-x).detach() * 3, x])
    graph = onnx.load(path).graph
    assert [dim.dim_param or dim.dim_value for dim in graph.output[0].type.tensor_type.shape.dim] == ["batch", 300]
    assert {"linear.weight", "linear.bias"} <= {tensor.name for tensor in graph.initializer}


def test_programs_traces_and_weights_as_inputs():
    model, x = nn.Linear(4, 2), torch.randn(3, 5, 4)
    exported = torch.export.export(model, (x[:2],), dynamic_shapes=[{0: torch.export.Dim("n")}])
    for program in (torch.onnx.export(exported), torch.onnx.export(torch.jit.trace(model, x), (x,))):
        torch.testing.assert_close(program(x), [model(x).detach()])
    torch.onnx.export(model, x, file := io.BytesIO(), export_params=False, dynamo=False)
    assert run(file.getvalue(), input=x, weight=torch.zeros(2, 4), bias=torch.ones(2))[0].unique().tolist() == [1]


def test_a_model_too_large_for_one_message_gets_a_second_file(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.onnx._program, "_MESSAGE_LIMIT", 1000)
    model, x = nn.Linear(4, 300), torch.ones(1, 4)
    torch.onnx.export(model, x, tmp_path / "m.onnx", dynamo=False)
    assert (tmp_path / "m.onnx.data").exists()
    torch.testing.assert_close(run(tmp_path / "m.onnx", input=x), [model(x).detach()])
    with pytest.raises(ValueError, match="2 GB"):
        torch.onnx.export(model, x, io.BytesIO(), dynamo=False)


def test_failures_name_their_cause_and_leave_the_old_file(tmp_path):
    x, path, free = torch.ones(3, 3), tmp_path / "m.onnx", {"dynamic_axes": {"x": [0]}}
    path.write_text("old")
    for function, how, error, why in [
        (lambda x: x.lgamma() + x.cummax(0)[0], {}, NotImplementedError, "lgamma; cummax"),
        (lambda x: torch.einsum("ii", x), {"opset_version": 11}, NotImplementedError, "Einsum.*opset 11"),
        (lambda x: x.view(int(x.size(0)), -1), free, RuntimeError, r"test_onnx\.py.*fixes the dynamic dimension"),
        (lambda x: F.avg_pool1d(x.T, len(x)), free, RuntimeError, r"test_onnx\.py.*fixes the dynamic dimension"),
        (lambda x: x if x.sum() else -x, {}, RuntimeError, "inputs' data"),
        (lambda x: object(), {}, TypeError, "result of type object"),
        (lambda x: x, {"dynamic_shapes": [{2: "n"}]}, ValueError, "dimension 2"),
        (lambda x: x, {"custom_opsets": {"mine": 1}}, NotImplementedError, "custom_opsets"),
    ]:
        with pytest.raises(error, match=why):
            torch.onnx.export(Of(function), (x,), path, **how)
    assert path.read_text() == "old" and len(list(tmp_path.iterdir())) == 1
    with pytest.warns(torch.jit.TracerWarning, match="fixes the dynamic dimension"):
        torch.onnx.export(Of(lambda x: x * int(x.size(0))), x, path, dynamo=False, **free)
