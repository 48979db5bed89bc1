"""Trains a small convolutional network on Fashion-MNIST, on the GPU if there is one.

This is ordinary PyTorch code. Run it with `tallow run examples/fashion_mnist.py`.
"""

import argparse
import gzip
import sys
import tempfile
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader
from torchvision import datasets, transforms
from tqdm import tqdm


def load(folder: Path) -> tuple[datasets.FashionMNIST, datasets.FashionMNIST]:
    """Reads the training and test sets from a torchvision root, or from a folder that holds the four files itself."""
    source = folder / "FashionMNIST" / "raw" if (folder / "FashionMNIST").is_dir() else folder
    files = [*source.glob("*-ubyte"), *source.glob("*-ubyte.gz")]
    if len({file.stem for file in files}) < 4:
        sys.exit(f"{source} does not hold the four files of Fashion-MNIST, such as train-images-idx3-ubyte.gz")
    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.286,), (0.353,))])
    with tempfile.TemporaryDirectory() as root:  # torchvision wants the files unzipped, in its own layout
        raw = Path(root, "FashionMNIST", "raw")
        raw.mkdir(parents=True)
        for file in files:
            content = file.read_bytes()
            (raw / file.stem).write_bytes(gzip.decompress(content) if file.suffix == ".gz" else content)
        return datasets.FashionMNIST(root, True, transform), datasets.FashionMNIST(root, False, transform)


def stage(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
    )


def train(model: nn.Module, loader: DataLoader, epochs: int, device: str) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=5e-3, total_steps=epochs * len(loader))
    model.train()
    with tqdm(total=epochs * len(loader), unit="step") as bar:
        for epoch in range(epochs):
            bar.set_description(f"epoch {epoch + 1}/{epochs}")
            for images, labels in loader:
                loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                schedule.step()
                bar.set_postfix_str(f"loss {loss.item():.3f}", refresh=False)
                bar.update()


@torch.no_grad()
def accuracy(model: nn.Module, loader: DataLoader, device: str) -> float:
    model.eval()
    right = sum((model(images.to(device)).argmax(1) == labels.to(device)).sum().item() for images, labels in loader)
    return right / len(loader.dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "data", help="default: the sample")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    torch.manual_seed(arguments.seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train_set, test_set = load(arguments.data)
    print(f"torch {torch.__version__} on {device}: {len(train_set)} training images", flush=True)
    model = nn.Sequential(
        stage(1, 16),
        stage(16, 32),
        nn.Flatten(),
        nn.Dropout(0.2),
        nn.Linear(32 * 7 * 7, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    ).to(device)
    train(model, DataLoader(train_set, batch_size=64, shuffle=True), arguments.epochs, device)
    print(f"test accuracy: {accuracy(model, DataLoader(test_set, batch_size=250), device):.4f}")


if __name__ == "__main__":
    main()
