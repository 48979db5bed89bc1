"""Complex tensors, and the dtypes that are only for storing."""

import cmath
import io
import warnings

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from op_table import all_ops

OPS = all_ops()

# These must take complex input, and their rows' NumPy formulas hold for it. Any other op may refuse.
AS_IN_NUMPY = """
    abs add addcdiv addcmul addmm addmv arccos arccosh arcsin arcsinh arctan arctanh bmm cat conv1d conv2d conv3d cos
    cosh cumprod cumsum diff divide dot einsum exp exp2 expm1 flip gather index_add index_select kron lerp linear log
    log10 log1p log2 matmul mean mm multiply mv negative outer pad pow prod reciprocal roll rsqrt scatter scatter_add
    sigmoid sin sinc sinh sqrt square stack std subtract sum tan tanh trace var
"""


def draw(shape, seed=0, domain=(-2, 2)):
    rng = np.random.default_rng(seed)
    return np.asarray(rng.uniform(*domain, shape) + 1j * rng.uniform(-1, 1, shape))


def several(results):
    return list(results) if isinstance(results, (tuple, list)) else [results]


def assert_near(got, want, tolerance=1e-10):
    assert got.shape == np.shape(want)
    np.testing.assert_allclose(got.detach().resolve_conj().cpu().numpy(), want, rtol=tolerance, atol=tolerance)


def real_loss(results):
    """Each part of each element counts differently, and not linearly."""
    rng, total = np.random.default_rng(1), 0
    for y in several(results):
        y = torch.view_as_real(y.resolve_conj()) if y.is_complex() else y
        if y.is_floating_point():
            total = total + ((y + y * y / 8) * y.new_tensor(rng.uniform(0.5, 1.5, y.shape))).sum()
    return total


def gradients(function, inputs, create_graph=False):
    loss = real_loss(function(*inputs))
    if not (torch.is_tensor(loss) and loss.requires_grad):
        return [torch.zeros_like(x) for x in inputs]
    return torch.autograd.grad(loss, inputs, create_graph=create_graph, materialize_grads=True)


def check_slopes(function, arrays, device):
    """A step dz changes the loss by Re(conj(gradient) dz)."""

    def leaves(values):
        return [torch.tensor(value, device=device, requires_grad=True) for value in values]

    moves = [1e-6 * draw(a.shape, 9 + i) for i, a in enumerate(arrays)]
    moves = [move if np.iscomplexobj(a) else move.real for a, move in zip(arrays, moves)]
    slopes = [g.resolve_conj().cpu().numpy() for g in gradients(function, leaves(arrays))]
    losses = [real_loss(function(*leaves(a + sign * move for a, move in zip(arrays, moves)))) for sign in (1, -1)]
    change = sum(np.vdot(slope, move).real for slope, move in zip(slopes, moves))
    assert change == pytest.approx(torch.as_tensor(losses[0] - losses[1]).item() / 2, rel=1e-4, abs=1e-11)


def complex_inputs(op):
    return [draw(shape, i, op.domain) for i, shape in enumerate(op.shapes)]


@pytest.mark.parametrize("op", [op for op in OPS if op.name.split()[0] in AS_IN_NUMPY.split()], ids=lambda op: op.name)
def test_values_of_complex_input(op, device):
    arrays = complex_inputs(op)
    results = several(op.call(*[torch.tensor(array, device=device) for array in arrays]))
    for got, want in zip(results, several(op.reference(*arrays)), strict=True):
        assert_near(got, want)


@pytest.mark.tallow_only
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("op", [op for op in OPS if op.differentiable], ids=lambda op: op.name)
def test_each_op_refuses_complex_input_or_has_its_derivatives(op):
    """The rules are the same on every device, and a GPU would compile thousands of kernels for them."""
    arrays = complex_inputs(op)
    try:
        op.call(*map(torch.tensor, arrays))
    except (RuntimeError, TypeError, ValueError):
        return
    check_slopes(op.call, arrays, "cpu")
    check_slopes(lambda *inputs: gradients(op.call, inputs, True), arrays, "cpu")


@pytest.mark.parametrize("call", [
    torch.relu, torch.floor, torch.sign, torch.erf, torch.max, torch.sort, torch.argmax, torch.isposinf, torch.logit,
    torch.bitwise_not, F.gelu, lambda z: z < z, lambda z: z % 2, lambda z: z // 2, lambda z: z.clamp(0),
    lambda z: z.softmax(0), lambda z: F.mse_loss(z, z), lambda z: F.huber_loss(z, z), lambda z: z.cummax(0),
    lambda z: z.real.mul_(z), lambda z: z.real.fill_(1j), lambda z: float(z[0]), lambda z: z.xlogy(z),
    lambda z: z.requires_grad_().sum().backward(),
])  # fmt: skip
def test_what_has_no_complex_meaning_is_refused(call, device):
    with pytest.raises(RuntimeError):
        call(torch.tensor([1 + 2j, 3j], device=device))


@pytest.mark.parametrize(
    "name", ["sqrt", "log", "asin", "acos", "atan", "asinh", "acosh", "atanh", "exp", "tan", "tanh"]
)
def test_the_sides_of_branch_cuts_and_extreme_sizes(name, device):
    points = [complex(x, y) for a in (-2.5, 2.5, 0.5) for zero in (0.0, -0.0) for x, y in [(a, zero), (zero, a)]]
    points += [1e-20 + 1e-20j, 80 + 1j, 1 - 80j] + [1e30 + 1e30j] * (name[0] in "sla")
    got = getattr(torch, name)(torch.tensor(points, dtype=torch.complex64, device=device))
    np.testing.assert_allclose(got.cpu(), [getattr(cmath, name)(z) for z in points], rtol=3e-6)


def test_division_and_length_do_not_overflow(device):
    z = torch.tensor([3e30 + 4e30j, 3e-30 - 4e-30j] * 20, device=device)
    assert_near(z / z.flip(0).flip(0), np.ones(40), 1e-6)
    np.testing.assert_allclose(z.abs().cpu(), [5e30, 5e-30] * 20, rtol=1e-6)
    assert torch.tensor([complex("inf+nanj"), 3e38 + 3e38j], device=device).isinf().tolist() == [True, False]


@pytest.mark.parametrize("call, reference", [
    (lambda z, x: z * x + x / z - 2j, None),
    (lambda z, x: x ** z + z ** (1 - 2j) + (-2) ** z, lambda z, x: (x + 0j) ** z + z ** (1 - 2j) + (-2 + 0j) ** z),
    (lambda z, x: z.mH @ (z + x), lambda z, x: z.conj().T @ (z + x)),
    (lambda z, x: torch.vdot(z[0], z[1] * x[0]), lambda z, x: np.vdot(z[0], z[1] * x[0])),
    (lambda z, x: torch.cat([z, x]), lambda z, x: np.concatenate([z, x])),
    (lambda z, x: torch.where(x > 0, z, 1j), lambda z, x: np.where(x > 0, z, 1j)),
    (lambda z, x: (z * x).norm(dim=1) + z.norm(1), lambda z, x: np.linalg.norm(z * x, axis=1) + abs(z).sum()),
    (lambda z, x: torch.cov(z + x), lambda z, x: np.cov(z + x)),
    (lambda z, x: F.l1_loss(z, x), lambda z, x: abs(z - x).mean()),
    (lambda z, x: z[[2, 0, 2]][:, ::2] * x[0, 0], None),
])  # fmt: skip
def test_complex_and_real_operands_together(call, reference, device):
    arrays = [draw((3, 4)), draw((3, 4), 1).real]
    assert_near(call(*[torch.tensor(array, device=device) for array in arrays]), (reference or call)(*arrays))
    check_slopes(call, arrays, device)


def test_large_single_precision_products_and_sums(device):
    a, b = draw((3, 70, 130)), draw((130, 45), 1)
    x, y = (torch.tensor(array, dtype=torch.complex64, device=device) for array in (a, b))
    assert_near(x @ y, a @ b, 1e-4)
    assert_near((x * x.conj() + x).sum((0, 2)), (a * a.conj() + a).sum((0, 2)), 1e-4)
    assert_near(x.mT.contiguous(), a.transpose(0, 2, 1), 1e-6)


def test_writes_through_parts_and_pairs_reach_the_gradient(device):
    def rewritten(z, x):
        y, pairs = z * 2, torch.stack([x, x * x], -1)
        row = y[1]
        y.real[1:].mul_(3)
        y.imag = x
        torch.view_as_complex(pairs)[0].add_(row)
        return y, row, pairs

    z, x = draw((3, 4)), draw((3, 4), 1).real
    y = rewritten(torch.tensor(z, device=device), torch.tensor(x, device=device))[0]
    assert_near(y, z.real * [[2], [6], [6]] + 1j * x)
    check_slopes(rewritten, [z, x], device)


def test_promotion(device):
    def dtype_of(dtype, other):
        return (torch.ones(2, dtype=dtype, device=device) * other).dtype

    wide = torch.tensor(1j, dtype=torch.complex128)
    assert dtype_of(torch.int64, 1j) == dtype_of(torch.float32, wide) == torch.complex64
    assert dtype_of(torch.float32, np.complex64(1j)) == dtype_of(torch.complex64, wide.real) == torch.complex64
    assert dtype_of(torch.float64, 1j) == dtype_of(torch.int32, wide) == torch.complex128
    assert torch.finfo(torch.complex64).eps == 2**-23


def test_half_precision_parts(device):
    values = draw((4, 4))
    z = torch.tensor(values, device=device).chalf()
    assert (z.real.dtype, z.abs().dtype, (z.real * 1j).dtype) == (torch.float16, torch.float16, torch.complex32)
    assert (z * z.real.float()).dtype == torch.complex64
    assert_near((z * z + z).cdouble(), values * values + values, 1e-2)


def test_numbers_in_and_out(device):
    z = torch.tensor([[1.5 - 2j, 3], [True, 1j]], device=device)
    assert z.tolist() == [[1.5 - 2j, 3], [1, 1j]]
    assert (z[0, 0].item(), complex(z[1, 1]), float(z[0, 1]), bool(z[1, 1])) == (1.5 - 2j, 1j, 3, True)
    assert repr(z[0].cpu()) == "tensor([1.5000-2.j, 3.0000+0.j])"
    assert torch.linspace(1, 2j, 3, device=device).tolist() == [1, 0.5 + 1j, 2j]
    assert torch.full((2,), 2j, device=device).ne(2j).tolist() == [False, False]
    with warnings.catch_warnings(action="ignore"):
        assert z.float().tolist() == [[1.5, 3], [1, 0]]
    torch.save(z, file := io.BytesIO())
    assert torch.equal(torch.load(io.BytesIO(file.getvalue())), z)


def test_random_fills_share_the_variance_between_the_parts(device):
    torch.manual_seed(0)
    z = torch.randn(20_000, dtype=torch.complex64, device=device)
    assert (z.real.var().item(), z.imag.var().item()) == pytest.approx((0.5, 0.5), abs=0.03)
    assert torch.rand_like(z).mean().item() == pytest.approx(0.5 + 0.5j, abs=0.02)


@pytest.mark.parametrize("name", ["SGD", "Adam", "RMSprop", "Rprop", "LBFGS"])
def test_optimizers_treat_the_parts_as_real_parameters(name, device):
    z = torch.tensor(draw((5,)), device=device, requires_grad=True)
    pairs = torch.view_as_real(z).detach().clone().requires_grad_()
    optimizer = getattr(torch.optim, name)([z, pairs], lr=0.01)

    def closure():
        optimizer.zero_grad()
        loss = (torch.cat([z, torch.view_as_complex(pairs)]) ** 2 - 1j).abs().square().sum()
        loss.backward()
        return loss

    for _ in range(2):
        optimizer.step(closure)
    torch.testing.assert_close(z, torch.view_as_complex(pairs))
    with pytest.raises(AssertionError):
        torch.testing.assert_close(z.cpu(), torch.complex(z.real.cpu(), torch.tensor(draw((5,)).imag)))


def test_gradcheck_sees_a_missing_conjugate(device):
    class Squared(torch.autograd.Function):
        @staticmethod
        def forward(ctx, z, conjugates):
            ctx.slope = 2 * (z.conj() if conjugates else z)
            return z * z

        @staticmethod
        def backward(ctx, g):
            return g * ctx.slope, None

    z = torch.tensor(draw((3,)), device=device, requires_grad=True)
    assert torch.autograd.gradcheck(Squared.apply, (z, True))
    assert not torch.autograd.gradcheck(Squared.apply, (z, False), raise_exception=False)


@pytest.mark.parametrize("dtype, fraction_bits, bias", [(torch.float8_e4m3fn, 3, 7), (torch.float8_e5m2, 2, 15)])
def test_every_8_bit_float_and_the_ties_between_them(dtype, fraction_bits, bias, device):
    codes = np.arange(0x7F if bias == 7 else 0x7C)
    exponent, fraction = codes >> fraction_bits, codes % 2**fraction_bits / 2**fraction_bits
    values = np.where(exponent, 1 + fraction, 2 * fraction) * 2.0 ** (exponent - bias)

    def encoded(array):
        return torch.tensor(array, dtype=torch.float32, device=device).to(dtype).view(torch.uint8).tolist()

    stored = torch.tensor(codes, dtype=torch.uint8, device=device).view(dtype)
    assert stored.double().tolist() == values.tolist()
    assert encoded(-values) == (codes + 128).tolist()
    ties = (values[1:] + values[:-1]) / 2
    assert encoded(ties) == (codes[1:] // 2 * 2).tolist()
    assert encoded(ties * 1.001) == codes[1:].tolist()
    extremes = torch.tensor([1e9, np.nan], device=device).to(dtype)
    np.testing.assert_equal(extremes.tolist(), [448 if bias == 7 else np.inf, np.nan])
    assert (stored == 1).tolist() == (values == 1).tolist()


@pytest.mark.tallow_only
@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64"])
def test_wide_unsigned_integers(name, device):
    top = np.iinfo(name).max
    values = [0, 7, top // 2 + 1, top]
    x = torch.tensor(values, dtype=getattr(torch, name), device=device)
    assert (x.tolist(), x[3].item(), x.double().tolist()) == (values, top, [float(value) for value in values])
    assert x[:3].double().to(x.dtype).tolist() == values[:3]
    assert (x > 7).tolist() == (x >= x[2]).tolist() == [False, False, True, True]
    assert (x > torch.tensor([-1, 7, 0, 0], device=device)).tolist() == [True, False, True, True]
    assert torch.where(x == 7, x[3], x).tolist() == [0, top, *values[2:]]
    assert set(torch.randint(2, 4, (50,), dtype=x.dtype, device=device).tolist()) == {2, 3}
    with pytest.raises(NotImplementedError, match=name):
        x + x
