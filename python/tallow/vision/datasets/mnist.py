"""MNIST and the data sets that copy its format."""

from __future__ import annotations

import os
import shutil
import string
from typing import Any

from PIL import Image

from tallow._C import Tensor
from tallow._files import atomic_write
from tallow.vision.datasets._idx import read_idx
from tallow.vision.datasets.utils import download_url
from tallow.vision.datasets.vision import Transform, VisionDataset


def _resources(*sums: str) -> list[tuple[str, str]]:
    """Pairs the four files' names with their MD5 sums."""
    names = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
    return list(zip(names, sums))


def _choice(name: str, value: Any, allowed: Any) -> Any:
    if value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return value


class MNIST(VisionDataset):
    """Handwritten digits as 28x28 grey images, read from IDX files, zipped or not, in `root/MNIST/raw`."""

    mirrors = ["https://ossci-datasets.s3.amazonaws.com/mnist/"]
    resources: Any = _resources(
        "f68b3c2dcbeaaa9fbdd348bbdeb94873",
        "d53e105ee54ea40749a09fcbcd1e9432",
        "9fb629c4189551a2d022fa330f9573f3",
        "ec29112dd5afa0611ce80d1b7f02629c",
    )
    classes = [
        f"{digit} - {name}"
        for digit, name in enumerate(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
    ]
    _label_dimensions = 1

    def __init__(
        self,
        root: str | os.PathLike[str],
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        if download:
            self.download()
        self.data, self.targets = self._load_data()

    @property
    def raw_folder(self) -> str:
        """The folder that holds the files."""
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def class_to_idx(self) -> dict[str, int]:
        """The label of each class."""
        return {name: label for label, name in enumerate(self.classes)}

    # The names that older programs use.
    train_data = test_data = property(lambda self: self.data, doc="The images.")
    train_labels = test_labels = property(lambda self: self.targets, doc="The labels.")

    def _file_names(self) -> tuple[str, str]:
        """The names of this split's images and labels, without the suffix of a compressor."""
        part = "train" if self.train else "t10k"
        return f"{part}-images-idx3-ubyte", f"{part}-labels-idx1-ubyte"

    def _find(self, name: str) -> str | None:
        paths = (os.path.join(self.raw_folder, name + suffix) for suffix in ("", ".gz", ".xz"))
        return next(filter(os.path.isfile, paths), None)

    def _read(self, name: str, ndim: int) -> Tensor:
        path = self._find(name)
        if path is None:
            raise RuntimeError(f"Dataset not found: {self.raw_folder} has no {name}; download=True fetches it")
        return read_idx(path, ndim)

    def _load_data(self) -> tuple[Tensor, Tensor]:
        images_name, labels_name = self._file_names()
        images, labels = self._read(images_name, 3), self._read(labels_name, self._label_dimensions)
        if len(images) != len(labels):
            raise RuntimeError(
                f"in {self.raw_folder}, {images_name} has {len(images)} images but {labels_name} {len(labels)} labels"
            )
        return images, labels.long()

    def download(self) -> None:
        """Fetches the files, unless this split's are there."""
        if not all(map(self._find, self._file_names())):
            self._fetch()

    def _fetch(self) -> None:
        for name, md5 in self.resources:
            if self._find(os.path.splitext(name)[0]):
                continue
            for mirror in self.mirrors:
                try:
                    download_url(mirror + name, self.raw_folder, name, md5)
                    break
                except RuntimeError:
                    if mirror == self.mirrors[-1]:
                        raise

    def _target(self, index: int) -> Any:
        return int(self.targets[index])

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(Image.fromarray(self.data[index].numpy()), self._target(index))

    def __len__(self) -> int:
        return len(self.data)

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class FashionMNIST(MNIST):
    """Zalando's pictures of clothing, in `root/FashionMNIST/raw`."""

    mirrors = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources = _resources(
        "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "25c81989df183df01b3e8a0aad5dffbe",
        "bef4ecab320f06d8554ea6380940ec79",
        "bb300cfdad3c16e7a12a480ee83cd310",
    )
    classes = ["T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]


class KMNIST(MNIST):
    """Ten characters of cursive Japanese, in `root/KMNIST/raw`."""

    mirrors = ["http://codh.rois.ac.jp/kmnist/dataset/kmnist/"]
    resources = _resources(
        "bdb82020997e1d708af4cf47b453dcf7",
        "e144d726b3acfaa3e44228e80efcd344",
        "5c965bf0a639b31b8f53240b1b52f4d7",
        "7320c461ea6c1c855c0b718fb2a4b134",
    )
    classes = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]


class EMNIST(MNIST):
    """Handwritten digits and letters, divided into classes as `split` says, in `root/EMNIST/raw`."""

    url = "https://biometrics.nist.gov/cs_links/EMNIST/gzip.zip"
    md5 = "58c8d27c78d21e728a6bc7b3cc06412e"
    classes_split_dict = {
        "byclass": [*string.digits, *string.ascii_uppercase, *string.ascii_lowercase],
        "bymerge": [*string.digits, *string.ascii_uppercase, *"abdefghnqrt"],
        "balanced": [*string.digits, *string.ascii_uppercase, *"abdefghnqrt"],
        "letters": ["N/A", *string.ascii_lowercase],
        "digits": [*string.digits],
        "mnist": [*string.digits],
    }
    splits = tuple(classes_split_dict)

    def __init__(self, root: str | os.PathLike[str], split: str, **kwargs: Any) -> None:
        self.split = _choice("split", split, self.splits)
        self.classes = self.classes_split_dict[split]
        super().__init__(root, **kwargs)

    def _file_names(self) -> tuple[str, str]:
        stem = f"emnist-{self.split}-{'train' if self.train else 'test'}"
        return f"{stem}-images-idx3-ubyte", f"{stem}-labels-idx1-ubyte"

    def _fetch(self) -> None:
        import zipfile

        download_url(self.url, self.raw_folder, "gzip.zip", self.md5)
        with zipfile.ZipFile(os.path.join(self.raw_folder, "gzip.zip")) as archive:
            for name in self._file_names():
                path = os.path.join(self.raw_folder, f"{name}.gz")
                with archive.open(f"gzip/{name}.gz") as member, atomic_write(path) as file:
                    shutil.copyfileobj(member, file)


class QMNIST(MNIST):
    """MNIST rebuilt from its sources, in `root/QMNIST/raw`; without `compat` a target also tells the writer."""

    mirrors = ["https://raw.githubusercontent.com/facebookresearch/qmnist/master/"]
    subsets = {"train": "train", "test": "test", "test10k": "test", "test50k": "test", "nist": "nist"}
    _files = {
        "train": [
            ("qmnist-train-images-idx3-ubyte.gz", "ed72d4157d28c017586c42bc6afe6370"),
            ("qmnist-train-labels-idx2-int.gz", "0058f8dd561b90ffdd0f734c6a30e5e4"),
        ],
        "test": [
            ("qmnist-test-images-idx3-ubyte.gz", "1394631089c404de565df7b7aeaf9412"),
            ("qmnist-test-labels-idx2-int.gz", "5b5b05890a5e13444e108efe57b788aa"),
        ],
        "nist": [
            ("xnist-images-idx3-ubyte.xz", "7f124b3b8ab81486c9d8c2749c17f834"),
            ("xnist-labels-idx2-int.xz", "5ed0e788978e45d4a8bd4b7caec3d79d"),
        ],
    }
    _label_dimensions = 2

    def __init__(
        self,
        root: str | os.PathLike[str],
        what: str | None = None,
        compat: bool = True,
        train: bool = True,
        **kwargs: Any,
    ) -> None:
        self.what = _choice("what", what or ("train" if train else "test"), self.subsets)
        self.compat, self.resources = compat, self._files[self.subsets[self.what]]
        super().__init__(root, train, **kwargs)

    def _file_names(self) -> tuple[str, str]:
        images, labels = (os.path.splitext(name)[0] for name, _ in self.resources)
        return images, labels

    def _load_data(self) -> tuple[Tensor, Tensor]:
        images, labels = super()._load_data()
        rows = {"test10k": slice(10_000), "test50k": slice(10_000, None)}.get(self.what, slice(None))
        return images[rows], labels[rows]

    def _target(self, index: int) -> Any:
        return int(self.targets[index, 0]) if self.compat else self.targets[index]

    def extra_repr(self) -> str:
        return f"Split: {self.what}"
