"""AlexNet, in its form for one GPU (Krizhevsky 2014)."""

from __future__ import annotations

from tallow import nn
from tallow.vision.models._api import define, published
from tallow.vision.models._utils import Classifier

__all__ = ["AlexNet", "AlexNet_Weights", "alexnet"]


class AlexNet(Classifier):
    """Five convolutions and three linear layers."""

    def __init__(self, num_classes: int = 1000, dropout: float = 0.5) -> None:
        super().__init__()
        self.features, inputs = nn.Sequential(), 3
        for depth, (outputs, size) in enumerate([(64, 11), (192, 5), (384, 3), (256, 3), (256, 3)]):
            stride, padding = (1, size // 2) if depth else (4, 2)
            self.features.extend([nn.Conv2d(inputs, outputs, size, stride, padding), nn.ReLU(inplace=True)])
            if depth in (0, 1, 4):
                self.features.append(nn.MaxPool2d(3, 2))
            inputs = outputs
        self.avgpool, self.classifier = nn.AdaptiveAvgPool2d((6, 6)), nn.Sequential()
        for width in (inputs * 6 * 6, 4096):
            self.classifier.extend([nn.Dropout(dropout), nn.Linear(width, 4096), nn.ReLU(inplace=True)])
        self.classifier.append(nn.Linear(4096, num_classes))


alexnet, AlexNet_Weights = define("AlexNet", AlexNet, published("alexnet-owt-7be5be79.pth"))
