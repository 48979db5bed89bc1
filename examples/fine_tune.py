"""Fine-tunes an ImageNet classifier on your own pictures, kept as FOLDER/CLASS/picture.jpg.

This is ordinary PyTorch code. Run it with `tallow run examples/fine_tune.py FOLDER`.
"""

import argparse
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, models, transforms
from tqdm import tqdm


def loaders(folder: Path, size: int, workers: int) -> tuple[DataLoader, DataLoader, list[str]]:
    """Holds out a fifth of the pictures, and augments the rest."""
    finish = [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
    augmented = [transforms.RandomResizedCrop(size, scale=(0.5, 1)), transforms.RandomHorizontalFlip()]
    plain = [transforms.Resize(size * 8 // 7), transforms.CenterCrop(size)]
    train, test = (datasets.ImageFolder(folder, transforms.Compose([*steps, *finish])) for steps in (augmented, plain))
    order, held = torch.randperm(len(train)).tolist(), max(len(train) // 5, 1)
    return (
        DataLoader(
            Subset(train, order[held:]), 16, shuffle=True, num_workers=workers, drop_last=len(order) - held > 16
        ),
        DataLoader(Subset(test, order[:held]), 64, num_workers=workers),
        train.classes,
    )


@torch.no_grad()
def accuracy(model: nn.Module, loader: DataLoader, device: str) -> float:
    model.eval()
    right = sum((model(images.to(device)).argmax(1) == labels.to(device)).sum().item() for images, labels in loader)
    return right / len(loader.dataset)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weights", default="DEFAULT", help="published weights of ResNet-18, or none")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--output", type=Path, default=Path("fine_tuned.pt"))
    arguments = parser.parse_args()

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train, test, classes = loaders(arguments.folder, arguments.size, arguments.workers)
    model = models.resnet18(weights=None if arguments.weights == "none" else arguments.weights)
    model.fc = nn.Linear(model.fc.in_features, len(classes))
    optimizer = torch.optim.SGD(model.to(device).parameters(), lr=2e-3, momentum=0.9)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, arguments.epochs * len(train))
    for epoch in range(1, arguments.epochs + 1):
        model.train()
        for images, labels in tqdm(train, leave=False):
            loss = nn.functional.cross_entropy(model(images.to(device)), labels.to(device))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch}: held-out accuracy {accuracy(model, test, device):.3f}", flush=True)
    torch.save({"classes": classes, "model": model.cpu().state_dict()}, arguments.output)


if __name__ == "__main__":
    main()
