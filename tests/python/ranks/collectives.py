"""Run on every rank, with a back end and a device: each collective against the values that it must give."""

import os
import sys

import numpy as np
import torch
import torch.distributed as dist

backend, device = sys.argv[1:]
if "MOST_BYTES" in os.environ:  # so that small tensors go the way of those that are too long for one call of MPI
    dist._mpi._MOST_BYTES = int(os.environ["MOST_BYTES"])
dist.init_process_group(backend)
rank, size = dist.get_rank(), dist.get_world_size()
everyone, last = range(size), size - 1
TALLOW = "tallow" in torch.__version__


def values(of, dtype=torch.float32):
    return (torch.arange(6).view(2, 3) % 3 + of + 1).to(device, dtype)


def blank(*shape):
    return torch.zeros(shape or (2, 3), device=device)


def same(got, expected):
    listed = [[each.tolist() for each in side] for side in (got, expected)]
    assert listed[0] == listed[1], (rank, *listed)


def raises(kind, words, function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"{function.__name__} did not raise")


stacked = np.stack([values(each).cpu().numpy() for each in everyone])
for op, formula in {"SUM": np.sum, "PRODUCT": np.prod, "MIN": np.min, "MAX": np.max, "AVG": np.mean}.items():
    for dtype in (torch.float32, torch.float64, torch.float16, *[torch.int64, torch.int32] * (op != "AVG")):
        dist.all_reduce(x := values(rank, dtype), getattr(dist.ReduceOp, op))
        if op == "AVG":  # NCCL scales each term first, and adds them in an order that varies
            np.testing.assert_allclose(x.cpu().numpy(), stacked.mean(0), rtol=2 * torch.finfo(dtype).eps)
        else:
            same(x, formula(stacked, axis=0))
dist.all_reduce(x := torch.tensor([rank == last, False], device=device))
assert x.tolist() == [True, False]
dist.all_reduce(x := torch.tensor(rank + 0.5, device=device).bfloat16())
assert x.item() == size * size / 2
dist.all_reduce(blank(0))

if TALLOW:  # views, which PyTorch wants contiguous
    dist.all_reduce((x := values(rank))[:, 1])
    same(x.t(), [values(rank)[:, 0], stacked.sum(0)[:, 1], values(rank)[:, 2]])
    dist.broadcast(x := values(rank).t().contiguous().t() if rank else values(0), 0)
    same(x, values(0))

    # A convolution's output has a hidden order, on one rank alone.
    images = torch.arange(24.0, device=device).view(1, 2, 3, 4)
    x = images.clone() if rank else torch.nn.functional.conv2d(images, torch.eye(2, device=device).view(2, 2, 1, 1))
    dist.all_reduce(x)
    same(x, images * size)

x = values(rank)
before = x * 2  # may still be pending when x is overwritten
dist.broadcast(x, last)
same([x, before], [values(last), values(rank) * 2])
dist.reduce(x := values(rank), last)
if rank == last:
    same(x, stacked.sum(0))
dist.all_gather(many := [blank() for _ in everyone], values(rank))
same(many, stacked)
dist.all_gather_into_tensor(x := blank(2 * size, 3), values(rank))
same(x, stacked.reshape(-1, 3))
dist.reduce_scatter(x := blank(), [values(rank) * each for each in everyone])
same(x, stacked.sum(0) * rank)
dist.gather(values(rank), many := [blank() for _ in everyone] if rank == last else None, last)
same(many or stacked, stacked)
dist.scatter(x := blank(), [values(each) for each in everyone] if rank == 0 else None)
same(x, values(rank))
dist.all_to_all_single(x := blank(size), torch.arange(size, device=device) + 10.0 * rank)
assert x.tolist() == [rank + 10 * each for each in everyone]
if TALLOW:
    dist.all_gather(many := [blank(each + 1) for each in everyone], blank(rank + 1) + rank)
    same(many, [np.full(each + 1, each) for each in everyone])

many = [values(rank) * i for i in range(3)]
for work in reversed([dist.all_reduce(x, async_op=True) for x in many]):
    work.wait()
same(many, [stacked.sum(0) * i for i in range(3)])

dist.all_gather_object(objects := [None] * size, {"rank": "é" * rank})
assert objects == [{"rank": "é" * each} for each in everyone]
dist.broadcast_object_list(objects := [rank, [rank] * 1000 * rank], last)
assert objects == [last, [last] * 1000 * last]
dist.gather_object(rank, objects := [None] * size if rank == 0 else None)
assert objects == (list(everyone) if rank == 0 else None)
dist.scatter_object_list(objects := [None], [str(each) for each in everyone], last)
assert objects == [str(rank)]

if size > 1:
    if rank == 0:
        dist.send(values(7), last)
        dist.send_object_list(["a", 2], last)
    if rank == last:
        x, objects = blank(), [None, None]
        assert dist.recv(x, None if backend == "gloo" else 0) == 0
        same(x, values(7))
        assert (dist.recv_object_list(objects, 0), objects) == (0, ["a", 2])
    dist.barrier()  # or the receive from any rank could take a message of the ring
    ring = [dist.P2POp(dist.isend, blank(99999) + rank, (rank + 1) % size)]
    for work in dist.batch_isend_irecv([*ring, dist.P2POp(dist.irecv, x := blank(99999), (rank - 1) % size)]):
        work.wait()
    assert x.min() == x.max() == (rank - 1) % size

    evens, odds = (dist.new_group(everyone[start::2]) for start in (0, 1))
    own, other = (odds, evens) if rank % 2 else (evens, odds)
    assert (dist.get_rank(own), dist.get_rank(other)) == (rank // 2, -1)
    dist.all_reduce(x := values(rank), group=own)
    same(x, stacked[rank % 2 :: 2].sum(0))
    dist.broadcast(x := values(rank), root := everyone[rank % 2 :: 2][-1], own)
    assert dist.get_process_group_ranks(dist.new_subgroups(1)[0]) == [rank]
    same(x, values(root))

if TALLOW:
    raises(ValueError, "one for each rank", dist.all_gather, [], x)
    raises(ValueError, "expected 6 elements", dist.all_gather, [blank(5)] * size, blank())
    raises(ValueError, f"rank {size} is not in the group", dist.broadcast, x, size)
    raises(TypeError, "BAND is not defined", dist.all_reduce, x, dist.ReduceOp.BAND)
    raises(ValueError, "to itself", dist.send, x, rank)
    raises(ValueError, "twice", dist.init_process_group, backend)

dist.barrier()
dist.destroy_process_group()
assert not dist.is_initialized()
print(f"rank {rank} passed")
