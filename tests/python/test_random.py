"""Seeds, generators, and the CPU's stream against values recorded from PyTorch."""

import pickle

import pytest
import torch

AFTER_SEED_7 = [
    (lambda: torch.rand(3), [0.53492, 0.1988, 0.65921]),
    (lambda: torch.rand(3, dtype=torch.float64), [0.27938, 0.27369, 0.86209]),
    (lambda: torch.randn(3), [-0.1468, 0.78614, 0.94682]),
    (lambda: torch.randn(17)[-3:], [-1.32335, -1.35977, -0.8667]),
    (lambda: torch.randn(17, dtype=torch.float64)[-3:], [-0.28388, 0.45258, -1.66773]),
    (lambda: torch.rand(3, 2).t().uniform_(-2, 2)[0], [-1.17166, -0.53874, 1.41977]),
    (lambda: torch.randint(5, 1000, (3,)), [560, 497, 516]),
    (lambda: torch.randint(2**40, (2,)), [752595690692, 108744157686]),
    (lambda: torch.randperm(8), [7, 0, 3, 4, 1, 5, 2, 6]),
    (lambda: torch.normal(2.0, 3.0, (3,)), [1.55961, 4.35842, 4.84046]),
    (lambda: torch.full((8,), 0.4).bernoulli(), [0.0, 1.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0]),
    (lambda: torch.empty(8).bernoulli_(0.4), [1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
    (lambda: torch.empty(3).exponential_(2), [0.16382, 0.15989, 0.99059]),
    (lambda: torch.empty(3).log_normal_(), [2.0267, 13.09568, 18.05898]),
    (lambda: torch.empty(3).cauchy_(), [-0.83056, -0.8612, 2.16189]),
    (lambda: torch.empty(4).geometric_(0.3), [4.0, 4.0, 1.0, 2.0]),
    (lambda: torch.arange(1.0, 9).multinomial(4), [6, 7, 1, 3]),
    (lambda: torch.arange(1.0, 9).multinomial(5, replacement=True), [4, 3, 7, 6, 7]),
    (lambda: torch.nn.functional.dropout(torch.ones(8), 0.5), [2.0, 2.0, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0]),
    (
        lambda: torch.nn.functional.dropout2d(torch.ones(1, 8, 2, 2), 0.5)[0, :, 0, 0],
        [2.0, 2.0, 0.0, 0.0, 0.0, 0.0, 2.0, 0.0],
    ),
    (lambda: torch.nn.Linear(3, 2).bias, [-0.33823, 0.14981]),
    (lambda: torch.nn.Embedding(5, 4).weight[-1, :3], [-0.8667, -0.56401, -2.05646]),
]


@pytest.mark.parametrize(("draw", "recorded"), AFTER_SEED_7, ids=range(len(AFTER_SEED_7)))
def test_the_seeded_stream_is_pytorchs(draw, recorded):
    torch.manual_seed(7)
    assert draw().tolist() == pytest.approx(recorded, abs=2e-5)


def test_a_generator_is_a_stream_of_its_own_that_can_be_rewound(device):
    generator = torch.Generator(device).manual_seed(2**63 + 5)
    state = generator.get_state()
    first = torch.randn(20, generator=generator, device=device)
    torch.rand(5, device=device)
    second = torch.randn(20, generator=generator, device=device)
    generator.set_state(state)
    assert generator.initial_seed() == 2**63 + 5 and not first.equal(second)
    assert all(torch.randn(20, generator=generator, device=device).equal(drawn) for drawn in (first, second))


def test_a_pickled_generator_goes_on_where_it_stood():
    generator = torch.Generator().manual_seed(1)
    torch.randn(3, generator=generator)
    twin = pickle.loads(pickle.dumps(generator))
    assert torch.randn(3, generator=twin).equal(torch.randn(3, generator=generator))


def test_fork_rng_leaves_the_stream_as_it_was(device):
    torch.manual_seed(3)
    with torch.random.fork_rng():
        inside = torch.rand(4, device=device)
    assert torch.rand(4, device=device).equal(inside)


def test_draws_have_their_distributions_moments(device):
    torch.manual_seed(0)
    blank = torch.empty(40000, device=device)
    for fill, mean, variance in [
        (lambda: blank.uniform_(1, 3), 2, 1 / 3),
        (lambda: blank.normal_(1, 2), 1, 4),
        (lambda: blank.exponential_(0.5), 2, 4),
        (lambda: blank.bernoulli_(0.25), 0.25, 3 / 16),
        (lambda: blank.random_(0, 5), 2, 2),
    ]:
        drawn = fill()
        assert (drawn.mean().item(), drawn.var().item()) == pytest.approx((mean, variance), rel=0.06)


@pytest.mark.parametrize(("dims", "batched"), [(1, True), (1, False), (2, True), (3, True), (3, False)])
@pytest.mark.parametrize("inplace", [False, True])
def test_channel_dropout_drops_whole_channels(dims, batched, inplace, device):
    torch.manual_seed(0)
    x = torch.ones([2] * batched + [64] + [3] * dims, device=device)
    layer = getattr(torch.nn, f"Dropout{dims}d")(0.75, inplace)
    assert layer.eval()(x).eq(1).all()
    channels = layer.train()(x).flatten(-dims)
    assert channels.amin(-1).equal(channels.amax(-1)) and channels.unique().tolist() == [0, 4]
    assert x.eq(1).all().item() is not inplace


def test_a_generator_for_no_device_is_the_cpus():
    assert torch.Generator(device=None).device == torch.device("cpu")
