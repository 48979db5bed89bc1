"""What training in several processes gains and costs.

    tallow run bench/data_parallel.py scaling    images a second of ResNet-18 on one and on two CPU ranks of one thread
    tallow run bench/data_parallel.py overhead   the ResNet-152 step on one GPU, bare and in DistributedDataParallel

With `python` for `tallow run`, it measures PyTorch. Both want an idle machine.
"""

import argparse
import os
import statistics
import tempfile
import time

import torch
import torch.distributed as dist
import torchvision
from torch.nn.parallel import DistributedDataParallel


def timed(step, count, device):
    """The seconds that a step takes, over `count` of them."""
    start = time.perf_counter()
    for _ in range(count):
        loss = step()
    if device == "cuda":
        torch.cuda.synchronize()
    loss.item()
    return (time.perf_counter() - start) / count


def stepper(model, images, optimizer=None):
    labels = torch.randint(1000, (len(images),), device=images.device)

    def step():
        model.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        if optimizer:
            optimizer.step()
        return loss

    return step


def train_on_cpu(rank, size, folder, options, result):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=size)
    model = torchvision.models.resnet18()
    model = DistributedDataParallel(model) if size > 1 else model
    step = stepper(model, torch.randn(options.batch, 3, 224, 224), torch.optim.SGD(model.parameters(), 1e-3, 0.9))
    timed(step, 1, "cpu")
    result[rank] = statistics.median(timed(step, 1, "cpu") for _ in range(options.rounds))
    dist.destroy_process_group()


def scaling(options):
    os.environ["OMP_NUM_THREADS"] = "1"
    rates = []
    for size in (1, 2):
        seconds = torch.zeros(size).share_memory_()
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.spawn(train_on_cpu, (size, folder, options, seconds), size)
        rates.append(size * options.batch / seconds.max().item())
        print(f"{size} x {options.batch} images: {rates[-1]:.2f} a second")
    print(f"two ranks are {rates[1] / rates[0]:.2f} times as fast")


def overhead(options):
    torch.backends.cudnn.benchmark = True
    with tempfile.TemporaryDirectory() as folder:
        dist.init_process_group("nccl", f"file://{folder}/rendezvous", rank=0, world_size=1)
        images = torch.randn(options.batch, 3, 224, 224, device="cuda", dtype=torch.float16)
        bare, inner = (torchvision.models.resnet152().cuda().half() for _ in range(2))
        steps = [stepper(model, images) for model in (bare, DistributedDataParallel(inner, [0]))]
        rounds = [[timed(step, 20, "cuda") for step in steps] for _ in range(1 + options.rounds)]
        dist.destroy_process_group()
    alone, wrapped = (1000 * statistics.median(column) for column in zip(*rounds[1:]))
    print(f"bare {alone:.2f} ms, wrapped {wrapped:.2f} ms: {wrapped / alone - 1:+.1%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["scaling", "overhead"])
    parser.add_argument("--batch", type=int, default=32, help="images for each rank")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    {"scaling": scaling, "overhead": overhead}[arguments.what](arguments)
