"""The back ends' own softmax and attention, at sizes that reach them, against float64 formulas."""

from dataclasses import dataclass

import pytest
import torch
import torch.nn.functional as F


def relative_error(got, expected):
    return ((got.double().cpu() - expected).norm() / expected.norm()).item()


@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-6), (torch.bfloat16, 5e-3)])
@pytest.mark.parametrize("shape", [(5, 3), (70, 64), (3, 333), (40, 1024), (2, 20_001)])
def test_softmax_of_rows(device, dtype, tolerance, shape):
    torch.manual_seed(0)
    x = (torch.randn(shape) * 4).to(dtype)
    x[0, :-1] = -torch.inf
    exponentials = x.double().exp()
    expected = exponentials / exponentials.sum(1, keepdim=True)
    assert relative_error(x.to(device).softmax(1), expected) < tolerance
    assert relative_error(x.to(device).log_softmax(1)[1:], expected.log()[1:]) < tolerance
    target = torch.full(shape[:1], shape[1] - 1, device=device)
    assert relative_error(F.cross_entropy(x.to(device), target), -expected[:, -1].log().mean()) < tolerance
    x[1, 1] = torch.nan
    assert x.to(device).softmax(1).isnan().sum(1).tolist() == [0, shape[1]] + [0] * (shape[0] - 2)


TOLERANCES = {torch.float32: 3e-6, torch.float16: 1e-3, torch.bfloat16: 7e-3}


def formula(query, key, value, mask=None, is_causal=False, scale=None, kept=1):
    if key.dim() > 2:
        key, value = (t.repeat_interleave(query.shape[-3] // t.shape[-3], -3) for t in (key, value))
    scores = query @ key.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if mask is not None:
        scores = scores + mask if mask.is_floating_point() else scores.masked_fill(~mask, -torch.inf)
    if is_causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -torch.inf)
    weights = (scores - scores.detach().amax(-1, keepdim=True).clamp(min=-1e300)).exp()
    return weights / weights.sum(-1, keepdim=True).clamp(min=1) * kept @ value


def make_mask(kind, batch, heads, queries, keys, dtype):
    row, column = torch.arange(queries)[:, None], torch.arange(keys)
    lengths = torch.linspace(keys, keys * 0.4, batch).view(batch, 1, 1, 1)
    scattered = (torch.rand(batch, 1, queries, keys) < 0.7) & (row != 3)
    left_padded = (column >= keys - lengths) & (column <= row + keys - queries)
    return {
        "keys": lambda: column < lengths,
        "expanded keys": lambda: (column >= keys - lengths).expand(batch, 1, queries, keys),
        "queries": lambda: row % 5 > 0,
        "scattered": lambda: scattered,
        "turned": lambda: scattered.mT.contiguous().mT,
        "by head": lambda: torch.rand(heads, 1, keys) < 0.5,
        "window": lambda: (row - column).abs() < 40,
        "left padding": lambda: left_padded,
        "minus infinity": lambda: torch.where(left_padded, 0, -torch.inf).to(dtype),
        "lowest": lambda: torch.where(left_padded, 0, torch.finfo(torch.bfloat16).min),
        "bias": lambda: torch.randn(1, heads, queries, keys).to(dtype),
        "learned": lambda: torch.randn(heads, queries, keys).to(dtype).requires_grad_(),
    }[kind]()


@dataclass
class Form:
    queries: int = 203
    keys: int = 331
    width: int = 64
    value_width: int = 0
    batch: int = 2
    heads: int = 2
    group: int = 1
    mask: str = ""
    causal: bool = False
    dropout: float = 0.0
    scale: float | None = None

    def __str__(self):
        return ",".join(f"{name}={value}" for name, value in vars(self).items() if value != getattr(Form, name))

    def operands(self, dtype, device):
        """The query, key and value, and the output's gradient, with the heads of a position side by side."""
        shared, value_width = self.heads // self.group, self.value_width or self.width
        shapes = [(self.queries, self.heads, self.width), (self.keys, shared, self.width)]
        shapes += [(self.keys, shared, value_width), (self.queries, self.heads, value_width)]
        return [torch.randn(self.batch, *shape).to(device, dtype).transpose(1, 2) for shape in shapes]

    def attend(self, query, key, value, mask=None):
        torch.manual_seed(1)
        options = {"scale": self.scale, "enable_gqa": self.group > 1}
        return F.scaled_dot_product_attention(query, key, value, mask, self.dropout, self.causal, **options)

    def kept(self, query, key, value):
        """What dropout multiplies the weights by. Equal scores, and values that pick one key each, show it."""
        picks = torch.eye(self.keys + value.shape[-1]).to(value)[: self.keys].split(value.shape[-1], 1)[:-1]
        shown = [self.attend(query * 0, key, pick.expand_as(value).contiguous()) for pick in picks]
        return (torch.cat(shown, -1)[..., : self.keys] != 0).double() / (1 - self.dropout)


def check(form, dtype, device, second_order=False):
    torch.manual_seed(0)
    *ours, cotangent = form.operands(dtype, device)
    kept = form.kept(*ours) if form.dropout else 1
    ours = [t.requires_grad_() for t in ours]
    if form.mask:
        ours.append(make_mask(form.mask, form.batch, form.heads, form.queries, form.keys, dtype).to(device))
    exact = [t.detach().double().requires_grad_(t.requires_grad) if t.is_floating_point() else t for t in ours]
    results = []
    for output, inputs in [
        (form.attend(*ours), ours),
        (formula(*exact, is_causal=form.causal, scale=form.scale, kept=kept), exact),
    ]:
        leaves = [t for t in inputs if t.requires_grad]
        grads = torch.autograd.grad(output, leaves, cotangent.to(output.dtype), create_graph=second_order)
        if second_order:
            grads = torch.autograd.grad(sum(grad.double().square().sum() for grad in grads), leaves)
        results.append([output.detach(), *grads])
    errors = [relative_error(got, expected.cpu()) for got, expected in zip(*results)]
    assert all(error < TOLERANCES[dtype] * (1 + second_order) for error in errors), errors


MASKS = ["keys", "expanded keys", "queries", "scattered", "turned", "by head", "window", "left padding"]
MASKS += ["minus infinity", "lowest", "bias", "learned"]
FORMS = [
    Form(),
    Form(queries=256, keys=128),
    Form(queries=5, keys=3),
    Form(causal=True),
    Form(queries=331, keys=203, causal=True, heads=4, group=2),
    Form(causal=True, mask="expanded keys"),
    Form(causal=True, mask="learned"),
    *(Form(mask=mask) for mask in MASKS),
    *(Form(queries=70, keys=150, mask=mask) for mask in ("scattered", "bias", "lowest")),
    *(Form(queries=150, keys=140, width=width, batch=1, causal=True) for width in (8, 40, 80, 128, 136, 256)),
    Form(width=192, value_width=128, batch=1),
    Form(width=24, value_width=72, mask="keys"),
    Form(width=20, batch=1),
    Form(scale=0.3, batch=1),
    Form(scale=-0.1, batch=1),
    Form(queries=1, keys=2100, heads=8, group=4),
    Form(queries=1, keys=1100, heads=4, group=2, mask="by head"),
    Form(queries=3, keys=1500, mask="minus infinity"),
    Form(queries=700, keys=700, batch=1, heads=1, causal=True),
    Form(dropout=0.1),
    Form(dropout=0.5, causal=True, heads=4, group=2),
    Form(dropout=0.2, width=128, batch=1, mask="keys"),
    Form(dropout=0.3, queries=1, keys=700, heads=6, group=3),
]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("form", FORMS, ids=str)
def test_attention_and_its_gradients(device, dtype, form):
    if not torch.__version__.endswith("tallow") and (form.mask == "lowest" or (form.mask and form.causal)):
        pytest.skip("PyTorch's gradients are not the formula's in a row of lowest numbers, and it refuses two masks")
    check(form, dtype, device)


@pytest.mark.parametrize("form", [Form(causal=True, dropout=0.1), Form(width=128, mask="minus infinity")], ids=str)
def test_attention_in_float16(device, form):
    check(form, torch.float16, device)


@pytest.mark.tallow_only  # PyTorch's fused kernels stop at one derivative
@pytest.mark.parametrize(
    "form",
    [Form(causal=True), Form(mask="scattered"), Form(mask="learned"), Form(dropout=0.2, heads=4, group=2)],
    ids=str,
)
def test_second_derivatives_of_attention(device, form):
    check(form, torch.float32, device, second_order=True)


def test_float32_attention_stays_accurate_over_many_keys(device):
    torch.manual_seed(0)
    query, key, value = (torch.randn(1, 1, length, 64, device=device) for length in (16, 30_000, 30_000))
    query = query.expand(1, 1 if device == "cpu" else 600, -1, -1)  # so that no block shares its keys
    got = F.scaled_dot_product_attention(query, key, value + 5)[:, -1:]
    assert relative_error(got, formula(query[:, :1].double(), key.double(), value.double() + 5).cpu()) < 3e-6


@pytest.mark.parametrize(
    "shapes",
    [
        [(40, 16), (50, 16), (40, 50)],
        [(3, 40, 16), (3, 50, 16), (3, 1, 50)],
        [(2, 3, 40, 16), (1, 3, 50, 16), (50,)],
        [(2, 3, 40, 16), (2, 1, 50, 16), (2, 1, 40, 50)],
        [(2, 3, 2, 40, 16), (2, 3, 2, 50, 16), (3, 1, 40, 50)],
        [(2, 3, 2, 40, 16), (3, 2, 50, 16), (40, 50)],
    ],
    ids=str,
)
def test_attention_of_any_rank_broadcasts(device, shapes):
    torch.manual_seed(0)
    query, key, value = (torch.randn(shapes[i], device=device, requires_grad=True) for i in (0, 1, 1))
    mask = torch.randn(shapes[2], device=device)
    got = F.scaled_dot_product_attention(query, key, value, mask)
    expected = formula(query.double(), key.double(), value.double(), mask)
    assert got.shape == expected.shape and got.is_contiguous()
    ours, exact = ([y, *torch.autograd.grad(y.square().sum(), (query, key, value))] for y in (got, expected))
    assert all(relative_error(a, b.double().cpu()) < 3e-6 for a, b in zip(ours, exact))


def test_a_bool_mask_and_a_result_of_three_dimensions_may_be_written_before_the_backward_pass(device):
    torch.manual_seed(0)
    x = torch.randn(1, 2, 40, 16, device=device, requires_grad=True)
    mask = torch.rand(40, 40, device=device) < 0.7
    (expected,) = torch.autograd.grad(formula(*[x.double()] * 3, mask.clone()).sum() * 3, x)
    whole, flat = (F.scaled_dot_product_attention(t, t, t, mask) for t in (x, x[0]))
    mask.fill_(True)
    (got,) = torch.autograd.grad(whole.sum() + flat.mul_(2).sum(), x)
    assert relative_error(got, expected.double().cpu()) < 3e-6


def test_attention_of_rows_that_are_not_aligned(device):
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 2, 70, 67, device=device).bfloat16()[..., 3:]
    expected = formula(query.double(), key.double(), value.double())
    assert relative_error(F.scaled_dot_product_attention(query, key, value), expected.cpu()) < 7e-3


def test_attention_of_huge_scores_and_of_nan(device):
    torch.manual_seed(0)
    query, key, value, _ = Form().operands(torch.bfloat16, device)
    expected = formula(query.double() * 2**40, key.double(), value.double())
    assert relative_error(F.scaled_dot_product_attention(query * 2**40, key, value), expected.cpu()) < 7e-3
    query[1, 0, 77, 5] = torch.nan
    assert F.scaled_dot_product_attention(query, key, value).isnan().any(-1).nonzero().tolist() == [[1, 0, 77]]


def test_attention_drops_weights_independently_and_afresh(device):
    form = Form(queries=256, keys=256, dropout=0.1)
    query, key, value, _ = form.operands(torch.bfloat16, device)
    dropped = (form.kept(query, key, value) == 0).double() - form.dropout
    noise = 5 * (dropped.numel() / 2) ** -0.5
    assert abs(dropped.mean().item()) < 0.3 * noise
    for dim, shift in [(0, 1), (1, 1), *((dim, shift) for dim in (2, 3) for shift in (1, 2, 8, 16, 64))]:
        assert abs((dropped * dropped.roll(shift, dim)).mean().item()) < 0.09 * noise
    first, second = (F.scaled_dot_product_attention(query, key, value, dropout_p=0.1) for _ in range(2))
    assert not torch.equal(first, second)


@pytest.mark.tallow_only
def test_attention_repeats_its_bits(device):
    form = Form(queries=400, keys=400, heads=4, group=2, causal=True, dropout=0.1)
    *inputs, cotangent = (t.requires_grad_() for t in form.operands(torch.bfloat16, device))
    first, second = (torch.autograd.grad(form.attend(*inputs), inputs, cotangent) for _ in range(2))
    assert all(map(torch.equal, first, second))


def test_attention_on_a_gpu_stores_no_scores(device):
    if device == "cpu" or torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("this counts the memory of a GPU from sm_80 on")
    form = Form(queries=8191, keys=8191, batch=1, dropout=0.1)
    *inputs, cotangent = (t.requires_grad_() for t in form.operands(torch.bfloat16, device))
    mask = torch.arange(form.keys, device=device)[None] < 8000
    torch.cuda.synchronize()
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    grads = torch.autograd.grad(form.attend(*inputs, mask), inputs, cotangent)
    assert all(grad.isfinite().all() for grad in grads)
    assert torch.cuda.max_memory_allocated() - before < form.queries * form.keys / 2


def test_a_channels_last_query_gives_a_row_major_result(device):
    query, key, value = (torch.randn(2, 3, length, 8, device=device) for length in (11, 15, 15))
    found = torch.nn.functional.scaled_dot_product_attention(query.to(memory_format=torch.channels_last), key, value)
    assert found.stride() == (264, 88, 8, 1)
    expected = (query @ key.mT / 8**0.5).softmax(-1) @ value
    assert (found - expected).abs().max() < 1e-4


@pytest.mark.parametrize("queries, keys, causal", [(3, 45, False), (70, 531, False), (800, 800, True)])
def test_dropout_on_the_cpu_draws_what_a_dropout_of_the_weights_would(queries, keys, causal):
    torch.manual_seed(0)
    inputs = [torch.randn(1, 2, rows, 20, requires_grad=queries > 3) for rows in (queries, keys, keys)]
    exact = [t.detach().double().requires_grad_() for t in inputs]
    torch.manual_seed(1)
    got, next_draw = F.scaled_dot_product_attention(*inputs, dropout_p=0.3, is_causal=causal), torch.rand(1)
    torch.manual_seed(1)
    expected = formula(*exact, is_causal=causal, kept=F.dropout(torch.ones(1, 2, queries, keys), 0.3).double())
    assert torch.rand(1) == next_draw and relative_error(got, expected) < 3e-6
    if got.requires_grad:
        slope = torch.randn_like(got)
        for ours, theirs in zip(*(torch.autograd.grad(y, x, slope) for y, x in ((got, inputs), (expected, exact)))):
            assert relative_error(ours, theirs) < 3e-6
