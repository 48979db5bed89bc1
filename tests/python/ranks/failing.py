"""Run on every rank, with a back end, a device and what the last rank is to do wrong."""

import datetime
import os
import signal
import sys
import time

import torch
import torch.distributed as dist

backend, device, fault = sys.argv[1:]
dist.init_process_group(backend)
x = torch.ones(4, device=device)
dist.all_reduce(x)
group = dist.new_group(timeout=datetime.timedelta(seconds=1 if fault == "hang" else 30))
dist.barrier(group)
fault = fault if dist.get_rank() == dist.get_world_size() - 1 else None
if fault == "die":
    os.kill(os.getpid(), signal.SIGKILL)
elif fault == "leave":
    sys.exit()
elif fault == "hang":
    time.sleep(100)
elif fault == "differ":
    dist.broadcast(x, 0, group)
elif fault == "resize":
    x = x[:3]
dist.all_reduce(x, group=group)
x.cpu()
dist.destroy_process_group()
print("went on")
