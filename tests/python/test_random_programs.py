"""Seeded random programs of views, writes, maps, reduces and convolutions, with fusion and hidden layout on and off."""

import random

import numpy as np
import pytest
import torch
from op_table.convolution import conv

pytestmark = pytest.mark.tallow_only


class Machine:
    """Does each step on tensors and on NumPy arrays alike. Few values are kept, so that most die while pending."""

    def __init__(self, seed, device, dtype):
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.device, self.dtype = device, dtype
        self.values, self.read = [self.fresh((2, 4, 4, 6))], []

    def fresh(self, shape):
        array = self.numbers.uniform(-1, 1, shape).astype(np.float16).astype(np.float64)
        return torch.tensor(array).to(self.device, self.dtype), array

    def fitting(self, array, written=False):
        """A value that broadcasts to the array, and that may be read while the array is written."""
        for tensor, other in self.rng.sample(self.values, len(self.values)):
            if other.shape == array.shape and not (written and np.may_share_memory(array, other)):
                return tensor, other
        return self.fresh([self.rng.choice([1, size]) for size in array.shape])

    def view(self, t, a):
        dim, other = (self.rng.randrange(a.ndim) for _ in range(2))
        index = (slice(None),) * dim + (slice(self.rng.randrange(a.shape[dim]), None, self.rng.choice([1, 2])),)
        choices = [(t[index], a[index]), (t.transpose(dim, other), a.swapaxes(dim, other))]
        if a.ndim > 1:
            choices.append((t.select(dim, 0), a[(slice(None),) * dim + (0,)]))
        if t.is_contiguous() and a.flags.c_contiguous:
            choices += [(t.view(len(a), -1), a.reshape(len(a), -1)), (t.view(-1), a.reshape(-1))]
        return self.rng.choice(choices)

    def map(self, t, a):
        u, b = self.fitting(a)
        return self.rng.choice([
            lambda: (t + u, a + b), lambda: (t * u.tanh(), a * np.tanh(b)), lambda: (t.relu(), np.maximum(a, 0)),
            lambda: (t * 0.5 - 0.25, a * 0.5 - 0.25), lambda: (t.maximum(u), np.maximum(a, b)),
        ])()  # fmt: skip

    def write(self, t, a):
        u, b = self.fitting(a, written=True)
        write, result = self.rng.choice([
            (lambda: t.add_(u), a + b), (lambda: t.copy_(u), b), (t.relu_, np.maximum(a, 0)), (t.tanh_, np.tanh(a)),
            (lambda: t.fill_(0.5), 0.5), (lambda: t.mul_(-0.5), a * -0.5),
        ])  # fmt: skip
        write()
        a[...] = result

    def reduce(self, t, a):
        dims = tuple(self.rng.sample(range(a.ndim), self.rng.randint(1, a.ndim)))
        mine, theirs = self.rng.choice([(torch.mean, np.mean), (torch.amax, np.max), (torch.sum, np.sum)])
        t_reduced, a_reduced = mine(t, dims, keepdim=True), theirs(a, dims, keepdims=True)
        return (t_reduced, a_reduced) if self.rng.random() < 0.3 else (t - t_reduced.tanh(), a - np.tanh(a_reduced))

    def convolve(self, t, a):
        t, a = (t, a) if a.ndim == 4 else self.fresh((2, 4, 4, 6))
        side = self.rng.choice([1, 3])
        w, b = self.fresh((4, a.shape[1], side, side))
        return torch.conv2d(t, w / 4, padding=side // 2), np.ascontiguousarray(conv(a, b / 4, padding=side // 2))

    def look(self, t, a):
        self.read.append((t.double().cpu().clone().numpy(), a.copy()))

    def run(self):
        steps = [self.view, self.map, self.write, self.reduce, self.convolve, self.look]
        for step in self.rng.choices(steps, [4, 5, 4, 2, 2, 1], k=40):
            if result := step(*self.rng.choice(self.values)):
                self.values.append(result)
            if len(self.values) > 4:
                del self.values[self.rng.randrange(4)]
        for value in self.values:
            self.look(*value)
        return self.read


@pytest.fixture
def run():
    from tallow import _C
    from tallow._core import settings as _settings

    switches = (_settings.FUSE, _settings.LAYOUT)
    before = [_C._get_setting(switch) for switch in switches]

    def run(seed, device, dtype, fuse=True, layout=True):
        list(map(_C._set_setting, switches, (fuse, layout)))
        return Machine(seed, device, dtype).run()

    yield run
    list(map(_C._set_setting, switches, before))


def seeds(device):
    return range(150 if device == "cpu" else 3)  # a GPU compiles each new program


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_fusion_changes_no_bit(run, device, dtype):
    for seed in seeds(device):
        for (fused, _), (plain, _) in zip(run(seed, device, dtype), run(seed, device, dtype, fuse=False), strict=True):
            assert fused.tobytes() == plain.tobytes(), seed


@pytest.mark.parametrize("layout", [True, False])
def test_values_are_numpys_in_either_layout(run, device, layout):
    for seed in seeds(device):
        for got, expected in run(seed, device, torch.float64, layout=layout):
            np.testing.assert_allclose(got, expected, rtol=1e-10, atol=1e-10, err_msg=f"seed {seed}")
