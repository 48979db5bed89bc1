"""Data sets of images."""

from tallow.vision.datasets.cifar import CIFAR10, CIFAR100
from tallow.vision.datasets.coco import CocoCaptions, CocoDetection
from tallow.vision.datasets.fakedata import FakeData
from tallow.vision.datasets.folder import DatasetFolder, ImageFolder
from tallow.vision.datasets.mnist import EMNIST, KMNIST, MNIST, QMNIST, FashionMNIST
from tallow.vision.datasets.vision import VisionDataset
from tallow.vision.tv_tensors._dataset_wrapper import wrap_dataset_for_transforms_v2

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "EMNIST",
    "KMNIST",
    "MNIST",
    "QMNIST",
    "CocoCaptions",
    "CocoDetection",
    "DatasetFolder",
    "FakeData",
    "FashionMNIST",
    "ImageFolder",
    "VisionDataset",
    "wrap_dataset_for_transforms_v2",
]
