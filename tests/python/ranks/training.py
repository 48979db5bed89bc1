"""Run on every rank, with a back end and a device: training on shares of a batch, against one process on all of it."""

import contextlib
import copy
import sys

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint

backend, device = sys.argv[1:]
dist.init_process_group(backend)
rank, size = dist.get_rank(), dist.get_world_size()
torch.backends.cudnn.allow_tf32 = False
torch.manual_seed(0)
images, labels = torch.randn(3, 8, 3, 6, 6).to(device), torch.randint(5, (3, 8)).to(device)


def network(seed, norm=nn.Identity):
    torch.manual_seed(seed)
    layers = [nn.Conv2d(3, 4, 3), norm(4), nn.Tanh(), nn.Conv2d(4, 4, 3), nn.Flatten(), nn.Linear(16, 5)]
    return nn.Sequential(*layers).to(device)


def train(model, shares, total=None):
    """Each step adds up the gradients of some slices of its batch."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=0.1)
    for x, y in zip(images, labels):
        optimizer.zero_grad()
        for share in shares:
            with model.no_sync() if share != shares[-1] and hasattr(model, "no_sync") else contextlib.nullcontext():
                loss = nn.functional.cross_entropy(model(x[share]), y[share], reduction="sum")
                (loss / (total or 8 / size)).backward()
        optimizer.step()
    return getattr(model, "module", model).state_dict()


def same(got, expected):
    for name, tensor in expected.items():
        assert (got[name] - tensor).abs().max() <= 1e-5, (rank, name, got[name], tensor)


own, whole = [slice(rank, None, size)], [slice(None)]
expected = train(network(0), whole, 8)
assert (expected["0.weight"] - network(0)[0].weight).abs().max() > 1e-2
same(train(DistributedDataParallel(network(rank)), own), expected)
same(train(copy.deepcopy(DistributedDataParallel(network(rank), bucket_cap_mb=1e-4)), own), expected)
halves = [slice(rank, 4, size), slice(4 + rank, None, size)]
same(train(DistributedDataParallel(network(rank), bucket_cap_mb=1e-4), halves), expected)

if "tallow" in torch.__version__:
    # One rank's weights have a hidden order, and the others' have been exported or are channels-last.
    model = network(rank).to(memory_format=torch.channels_last if rank == 2 else torch.preserve_format)
    model(images[0])
    addresses = [weight.data_ptr() for weight in model.parameters() if rank == 1]
    same(train(DistributedDataParallel(model), own), expected)

    # The last rank has all that the others leave, and of several ranks the first has nothing.
    uneven = slice(max(rank - 1, 0), rank if rank < size - 1 else None)
    model = nn.SyncBatchNorm.convert_sync_batchnorm(network(rank, nn.BatchNorm2d))
    same(train(DistributedDataParallel(model), [uneven]), train(network(0, nn.BatchNorm2d), whole, 8))


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.weights = nn.ParameterList(torch.ones(2) for _ in range(3))
        self.register_buffer("calls", torch.tensor(10 * rank))

    def forward(self, *chosen, twice=False):
        self.calls = self.calls + 1 + rank
        x = torch.full((2,), rank + 1.0, device=device, requires_grad=True)
        for _ in range(2 * twice):
            x = checkpoint(lambda x: x * self.weights[0], x, use_reentrant=True)
        return sum((self.weights[i] * x).sum() for i in chosen)


def gradients(model, *chosen, **options):
    model.zero_grad()
    model(*chosen, **options).backward()
    return [None if weight.grad is None else weight.grad[0].item() for weight in model.parameters()]


mean = (size + 1) / 2
model = DistributedDataParallel(Branches().to(device), find_unused_parameters=True, bucket_cap_mb=1e-6)
assert gradients(model, *[0, 1][: 1 + (rank == 0)]) == [mean, 1 / size, None]
assert gradients(model, 2) == [None, None, mean]
assert model.module.calls == 2 + rank  # the first rank's count, and one more call

model = DistributedDataParallel(Branches().to(device), static_graph=True, bucket_cap_mb=1e-6)
for _ in range(3):
    assert gradients(model, 1, twice=True) == [2 * mean, mean, None]

model = DistributedDataParallel(Branches().to(device))
gradients(model, 0, 2)
try:
    gradients(model, 0, 2)
except RuntimeError as error:
    assert "find_unused_parameters=True" in str(error)
    print(f"rank {rank} passed")
