"""Data sets of images."""

from tallow.vision.datasets.mnist import EMNIST, KMNIST, MNIST, QMNIST, FashionMNIST
from tallow.vision.datasets.vision import VisionDataset

__all__ = ["EMNIST", "KMNIST", "MNIST", "QMNIST", "FashionMNIST", "VisionDataset"]
