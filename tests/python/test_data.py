"""Data sets, samplers, collation and the loader in one process. Seeded orders were recorded from PyTorch 2.13."""

import collections
import itertools

import numpy as np
import pytest
import torch
from torch.utils import data
from torch.utils.data import DataLoader, default_collate

Pair = collections.namedtuple("Pair", "left right")


def seeded():
    return torch.Generator().manual_seed(1)


def epochs(loader, count=2):
    return [[batch.tolist() for batch in loader] for _ in range(count)]


class Stream(data.IterableDataset):
    def __init__(self, count):
        self.count = count

    def __iter__(self):
        return iter(range(self.count))

    def __len__(self):
        return self.count


def test_shuffling_follows_the_global_stream():
    torch.manual_seed(0)
    assert epochs(DataLoader(range(6), 3, shuffle=True)) == [[[0, 4, 3], [5, 2, 1]], [[2, 3, 1], [5, 4, 0]]]
    assert torch.randint(1000, (1,)).item() == 497


def test_shuffling_follows_a_generator():
    loader = DataLoader(range(6), 6, shuffle=True, generator=seeded())
    assert epochs(loader) == [[[0, 4, 5, 1, 2, 3]], [[1, 0, 4, 3, 2, 5]]]


@pytest.mark.parametrize(
    ("kind", "arguments", "passes"),
    [
        (data.RandomSampler, (range(5), True, 7), [[0, 4, 4, 3, 3, 3, 1], [1, 4, 2, 3, 4, 1, 3]]),
        (data.RandomSampler, (range(5), False, 7), [[0, 4, 2, 3, 1, 3, 2], [4, 1, 0, 2, 3, 1, 4]]),
        (data.SubsetRandomSampler, ([10, 20, 30, 40],), [[20, 40, 30, 10], [10, 30, 40, 20]]),
        (data.WeightedRandomSampler, ([0.1, 0.2, 0.3, 0.4], 6, True), [[0, 1, 1, 1, 2, 1], [2, 3, 2, 2, 2, 2]]),
        (data.WeightedRandomSampler, ([0.1, 0.2, 0.3, 0.4], 3, False), [[3, 0, 2], [1, 2, 3]]),
    ],
)
def test_random_samplers(kind, arguments, passes):
    sampler = kind(*arguments, generator=seeded())
    assert [list(sampler), list(sampler)] == passes
    assert len(sampler) == len(passes[0])


def test_a_practically_endless_sampler_starts_at_once():
    sampler = data.RandomSampler(range(3), replacement=True, num_samples=10**12)
    assert set(itertools.islice(sampler, 200)) == {0, 1, 2}


def test_distributed_sampler_evens_out_the_shares():
    def shares(size, **options):
        return [list(data.DistributedSampler(range(size), 3, rank, shuffle=False, **options)) for rank in range(3)]

    assert shares(7) == [[0, 3, 6], [1, 4, 0], [2, 5, 1]]
    assert shares(7, drop_last=True) == [[0, 3], [1, 4], [2, 5]]
    assert shares(1) == [[0], [0], [0]]
    sampler = data.DistributedSampler(range(7), 3, 1, seed=4)
    sampler.set_epoch(2)
    assert list(sampler) == [4, 0, 2]


def test_random_split():
    parts = data.random_split(range(10), [0.35, 0.35, 0.3], seeded())
    assert [list(part) for part in parts] == [[5, 6, 1, 2], [0, 8, 9], [3, 7, 4]]
    assert [len(part) for part in data.random_split(range(10), [1, 9])] == [1, 9]
    with pytest.raises(ValueError, match="length"):
        data.random_split(range(10), [4, 4])


def test_combined_data_sets():
    joined = data.ConcatDataset([[1, 2], [], [3]]) + [4]  # noqa: RUF005
    assert (list(joined), joined[-2]) == ([1, 2, 3, 4], 3)
    assert list(Stream(2) + Stream(3)) == [0, 1, 0, 1, 2]
    assert data.StackDataset("ab", "cd")[1] == ("b", "d")
    assert list(DataLoader(data.StackDataset(x="ab", y="cd"), 2)) == [{"x": ["a", "b"], "y": ["c", "d"]}]
    with pytest.raises(AssertionError, match="Size mismatch"):
        data.TensorDataset(torch.ones(2), torch.ones(3))


def test_batches_of_tensors_are_their_rows(device):
    x = torch.arange(24.0, device=device).view(4, 6).t()
    rows = data.Subset(data.Subset(data.TensorDataset(x, torch.arange(6)), [5, 3, 1, -2]), [2, 0, 3])
    batches = list(DataLoader(rows, 2))
    assert [labels.tolist() for _, labels in batches] == [[1, 5], [4]]
    assert batches[0][0].tolist() == [[1, 7, 13, 19], [5, 11, 17, 23]]
    assert batches[0][0].is_contiguous()
    with pytest.raises(IndexError):
        list(DataLoader(data.TensorDataset(x), 2, sampler=[0, 6]))


def test_a_data_set_can_fetch_a_batch_at_once():
    class Tens(data.Dataset):
        def __getitems__(self, indices):
            return [10 * index for index in indices]

    assert epochs(DataLoader(data.Subset(Tens(), [3, 4, 5]), 2), 1) == [[[30, 40], [50]]]


@pytest.mark.parametrize("source", [range(5), Stream(5)])
def test_batching_and_length(source):
    for drop_last, expected in [(False, [[0, 1], [2, 3], [4]]), (True, [[0, 1], [2, 3]])]:
        loader = DataLoader(source, 2, drop_last=drop_last)
        assert (epochs(loader), len(loader)) == ([expected] * 2, len(expected))
    assert list(DataLoader(source, batch_size=None)) == [0, 1, 2, 3, 4]


def test_collation_keeps_the_structure():
    def sample(i):
        pair = Pair(np.full(2, i, np.int16), np.float32(i))
        return collections.OrderedDict(pair=pair, more=(i, i / 2, i > 0, str(i), np.float64(i)))

    batch = default_collate([sample(0), sample(1)])
    assert (type(batch), type(batch["pair"]), type(batch["more"])) == (collections.OrderedDict, Pair, list)
    assert batch["more"].pop(3) == ("0", "1")
    assert [(field.dtype, field.tolist()) for field in (*batch["pair"], *batch["more"])] == [
        (torch.int16, [[0, 0], [1, 1]]),
        (torch.float32, [0, 1]),
        (torch.int64, [0, 1]),
        (torch.float64, [0, 0.5]),
        (torch.bool, [False, True]),
        (torch.float64, [0, 1]),
    ]


def test_conversion_without_batching():
    converted = data.default_convert({"x": (np.arange(2), "text", 3)})
    assert (converted["x"][0].dtype, converted["x"][1:]) == (torch.int64, ["text", 3])


@pytest.mark.parametrize(
    ("batch", "error"),
    [
        ([[1], [1, 2]], RuntimeError),
        ([np.ones(1), np.ones(2)], RuntimeError),
        ([None], TypeError),
        ([np.array(["a"])], TypeError),
    ],
)
def test_what_cannot_be_collated(batch, error):
    with pytest.raises(error):
        default_collate(batch)


def test_pinning(device):
    (batch,) = DataLoader([{"x": torch.ones(2)}], pin_memory=device == "cuda")
    assert (batch["x"].is_pinned(), batch["x"].to(device).tolist()) == (device == "cuda", [[1, 1]])


@pytest.mark.parametrize(
    ("source", "options", "name"),
    [
        (range(3), {"shuffle": True, "sampler": [0]}, "shuffle"),
        (range(3), {"batch_size": 2, "batch_sampler": [[0]]}, "batch_size"),
        (range(3), {"batch_size": None, "drop_last": True}, "drop_last"),
        (range(3), {"batch_size": 0}, "batch_size"),
        (range(3), {"num_workers": -1}, "num_workers"),
        (range(3), {"persistent_workers": True}, "persistent_workers"),
        (range(3), {"prefetch_factor": 2}, "prefetch_factor"),
        (range(0), {"shuffle": True}, "num_samples=0"),
        (Stream(3), {"shuffle": True}, "shuffle"),
    ],
)
def test_contradictory_options_are_named(source, options, name):
    with pytest.raises(ValueError, match=name):
        DataLoader(source, **options)


def test_a_change_that_would_have_no_effect_is_refused():
    with pytest.raises(ValueError, match="batch_size"):
        DataLoader(range(3)).batch_size = 2
