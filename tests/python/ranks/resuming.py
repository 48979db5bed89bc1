"""Run on every rank, with a folder and an epoch: trains from the checkpoint there; the last rank dies in that epoch."""

import os
import signal
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

path, fatal_epoch = Path(sys.argv[1]) / "last.pt", int(sys.argv[2])
dist.init_process_group("gloo")
torch.manual_seed(0)
data = TensorDataset(torch.randn(32, 100), torch.randn(32, 3))
sampler = DistributedSampler(data)
model = nn.parallel.DistributedDataParallel(nn.Sequential(nn.Linear(100, 500), nn.ReLU(), nn.Linear(500, 3)))
optimizer, first = torch.optim.Adam(model.parameters()), 0
if path.exists():
    state = torch.load(path)
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    first = state["epoch"] + 1
for epoch in range(first, 4):
    sampler.set_epoch(epoch)
    for x, y in DataLoader(data, 4, sampler=sampler, num_workers=1):
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()
        if epoch == fatal_epoch and dist.get_rank() == dist.get_world_size() - 1:
            os.kill(os.getpid(), signal.SIGKILL)
    if dist.get_rank() == 0:
        torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": epoch}, path)
print(f"rank {dist.get_rank()} trained from epoch {first}")
