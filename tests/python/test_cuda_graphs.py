"""CUDA graphs. A replay must do what the same code does when it is run."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn


@pytest.fixture(autouse=True)
def gpu(why_no_gpu):
    if why_no_gpu:
        pytest.skip(f"no GPU: {why_no_gpu}")


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).cuda()


def captured(work, **options):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, **options):
        assert torch.cuda.is_current_stream_capturing()
        result = work()
    assert not torch.cuda.is_current_stream_capturing()
    return graph, result


def test_a_replay_reads_new_inputs_and_a_capture_runs_nothing():
    x, count, weight = torch.empty(300, 40, device="cuda"), torch.zeros((), device="cuda"), normal(40, 8)
    graph, y = captured(lambda: ((weight * 2) @ weight.T).sum() * 0 + (x @ weight).tanh().sum(0) + count.add_(1))
    assert count.item() == 0
    for turn in range(1, 4):
        x.copy_(normal(300, 40, seed=turn))
        before = y * 1  # may still be pending
        old = y.tolist() if turn == 2 else None
        graph.replay()
        others = [torch.full((size,), 9.0, device="cuda").cumsum(0) for size in (8, 320, 2400)]
        want = np.tanh(x.cpu().numpy() @ weight.cpu().numpy()).sum(0) + turn
        np.testing.assert_allclose(y.cpu(), want, 1e-4, 1e-3)
        graph.replay(), count.sub_(1)
        assert all(other[-1] == 9 * len(other) for other in others) and old in (None, before.tolist())


def test_a_replay_draws_what_the_same_code_would():
    graph, (a, b) = captured(lambda: (torch.rand(1000, device="cuda"), torch.randn(77, device="cuda")))
    torch.manual_seed(5)
    drawn = [(graph.replay(), a.tolist(), b.tolist())[1:] for _ in range(2)]
    torch.manual_seed(5)
    again = [(torch.rand(1000, device="cuda").tolist(), torch.randn(77, device="cuda").tolist()) for _ in range(2)]
    assert drawn == again and drawn[0] != drawn[1]


@pytest.mark.parametrize("kind", ["SGD", "AdamW"])
def test_whole_training_steps_with_weights_that_are_looked_at_in_between(kind):
    torch.manual_seed(0)
    layers = nn.Conv2d(8, 8, 3, bias=False), nn.BatchNorm2d(8), nn.Tanh(), nn.Flatten(), nn.Linear(128, 3)
    graphed = nn.Sequential(*layers).cuda()
    plain, x = copy.deepcopy(graphed), normal(4, 8, 6, 6)

    def stepper(network):
        options = {"momentum": 0.9} if kind == "SGD" else {"capturable": True}
        optimizer = getattr(torch.optim, kind)(network.parameters(), 0.01, **options)

        def step():
            optimizer.zero_grad()
            loss = network(x).square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize(), step(), torch.cuda.synchronize()
        return step

    step, (graph, loss) = stepper(plain), captured(stepper(graphed))
    for turn in range(4):
        x.copy_(normal(4, 8, 6, 6, seed=turn))
        graph.replay()
        torch.testing.assert_close(loss, step(), rtol=1e-2, atol=1e-3)
        torch.testing.assert_close(graphed[0].weight.view(-1), plain[0].weight.view(-1), rtol=1e-2, atol=5e-3)
        if turn == 1:
            torch.from_dlpack(graphed[0].weight.detach()).mul_(0.5), plain[0].weight.detach().mul_(0.5)


def test_images_that_a_graph_reads_or_writes_can_be_flattened():
    weight = normal(8, 8, 1, 1)
    x = F.conv2d(normal(2, 8, 5, 5), weight)
    graph, (flat, y) = captured(lambda: (x.view(2, -1) * 2, F.conv2d(x, weight)))
    for turn in range(3):
        fresh = normal(2, 8, 5, 5, seed=turn)
        x.copy_(fresh)
        graph.replay()
        assert torch.equal(flat, fresh.view(2, -1) * 2) and torch.equal(x, fresh)
        torch.testing.assert_close(y.view(-1), F.conv2d(fresh, weight).view(-1), rtol=1e-2, atol=2e-2)


def test_graphs_share_a_pool_that_outlives_the_cache():
    x = normal(600_000)
    first, y = captured(lambda: (x * 2).cumsum(0)[:10].clone())
    second, z = captured(lambda: (x * 3).cumsum(0)[:10] + y, pool=first.pool())
    torch.cuda.empty_cache()
    first.replay(), second.replay()
    np.testing.assert_allclose(z.cpu(), 5 * x[:10].cpu().numpy().cumsum(), 1e-4, 1e-4)


def test_another_stream_can_join_a_capture():
    x, side = normal(5000), torch.cuda.Stream()

    def forked():
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            a = (x * 2).cumsum(0)
        b = x.cumsum(0)
        torch.cuda.current_stream().wait_stream(side)
        return a - b

    graph, y = captured(forked)
    x.fill_(1), graph.replay()
    assert y.tolist() == list(range(1, 5001))


def test_graphed_callables_give_the_same_gradients():
    plain = nn.Sequential(nn.Linear(6, 9), nn.Tanh()).cuda()
    graphed = torch.cuda.make_graphed_callables(copy.deepcopy(plain), (normal(5, 6).requires_grad_(),))
    for turn in range(2):
        found = []
        for network in plain, graphed:
            x = normal(5, 6, seed=turn + 1).requires_grad_()
            network(x).square().sum().backward()
            found.append([x.grad, network[0].weight.grad])
        torch.testing.assert_close(*found)


@pytest.mark.tallow_only
def test_what_a_graph_cannot_hold_is_refused_and_the_process_goes_on():
    w, pinned = normal(3).requires_grad_(), torch.ones(3).pin_memory()
    w.grad = torch.ones_like(w)
    refused = {
        "reading": lambda: w.sum().item(),
        "waiting": torch.cuda.synchronize,
        "pinned": pinned.cuda,
        "default generator": lambda: torch.rand(3, device="cuda", generator=torch.Generator("cuda")),
        "capturable=True": torch.optim.Adam([w]).step,
        "take a step": torch.optim.Adam([w], capturable=True).step,
    }
    for message, work in refused.items():
        with pytest.raises(RuntimeError, match=message):
            captured(work)
    graph, y = captured(lambda: w.grad + torch.tensor([1.0, 2.0, 3.0], device="cuda"))
    graph.replay()
    assert y.tolist() == [2, 3, 4]
