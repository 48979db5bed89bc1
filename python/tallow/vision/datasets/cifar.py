"""The CIFAR sets of 32x32 colour photographs, from the batches that are published as pickles."""

from __future__ import annotations

import codecs
import os
import pickle
import tarfile
from typing import IO, Any

import numpy as np
from PIL import Image

from tallow.vision.datasets.utils import download_url
from tallow.vision.datasets.vision import Transform, VisionDataset


class _ArraysOnly(pickle.Unpickler):
    """Builds plain data and NumPy arrays, and runs nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in ("ndarray", "dtype"):
            return getattr(np, name)
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "_frombuffer", "scalar"):
            makers = (np.zeros(1).__reduce__(), np.zeros(1).__reduce_ex__(5), np.int64(0).__reduce__())
            return {maker[0].__name__: maker[0] for maker in makers}[name]  # type: ignore[union-attr]
        if (module, name) == ("_codecs", "encode"):
            return codecs.encode
        raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is no part of an array")


class CIFAR10(VisionDataset):
    """Photographs of ten kinds of thing, read from `root/cifar-10-batches-py` or from the archive in `root`."""

    base_folder, filename = "cifar-10-batches-py", "cifar-10-python.tar.gz"
    url, tgz_md5 = f"https://www.cs.toronto.edu/~kriz/{filename}", "c58f30108f718f92721af3b95e74349a"
    _train_files, _test_files = [f"data_batch_{number}" for number in range(1, 6)], ["test_batch"]
    _meta_file, _labels_key, _names_key = "batches.meta", "labels", "label_names"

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
        contents = self._read()
        self.classes = contents.pop(self._meta_file)
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        self.data = np.concatenate([images for images, _ in contents.values()]).transpose(0, 2, 3, 1)
        self.targets = [label for _, labels in contents.values() for label in labels]

    def _paths(self) -> dict[str, str]:
        names = [*(self._train_files if self.train else self._test_files), self._meta_file]
        return {name: os.path.join(self.root, self.base_folder, name) for name in names}

    def _parse(self, file: IO[bytes], name: str, where: str) -> Any:
        try:
            batch = _ArraysOnly(file, encoding="latin1").load()
            batch = {key.decode() if isinstance(key, bytes) else key: value for key, value in batch.items()}
            if name == self._meta_file:
                return batch[self._names_key]
            labels = [int(label) for label in batch[self._labels_key]]
            return batch["data"].reshape(len(labels), 3, 32, 32), labels
        except Exception as error:  # a damaged pickle raises almost anything
            raise RuntimeError(f"{where} is damaged: {error!r}") from error

    def _read(self) -> dict[str, Any]:
        paths, archive = self._paths(), os.path.join(self.root, self.filename)
        contents = {}
        for name, path in paths.items():
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    contents[name] = self._parse(file, name, path)
        if len(contents) < len(paths) and os.path.isfile(archive):
            try:
                with tarfile.open(archive, "r|*") as members:
                    for member in members:
                        name = os.path.basename(member.name)
                        if name in paths and name not in contents and (stream := members.extractfile(member)):
                            contents[name] = self._parse(stream, name, f"{name} in {archive}")
            except (tarfile.TarError, EOFError) as error:
                raise RuntimeError(f"{archive} is damaged: {error}") from error
        if missing := [path for name, path in paths.items() if name not in contents]:
            raise RuntimeError(f"Dataset not found: there is no {missing[0]}; download=True fetches it")
        return {name: contents[name] for name in paths}

    def download(self) -> None:
        """Fetches the archive, unless it or this split's files are there."""
        if not all(map(os.path.isfile, self._paths().values())):
            download_url(self.url, self.root, self.filename, self.tgz_md5)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(Image.fromarray(self.data[index]), self.targets[index])

    def __len__(self) -> int:
        return len(self.data)

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class CIFAR100(CIFAR10):
    """Photographs of a hundred kinds of thing, read from `root/cifar-100-python` or from the archive in `root`."""

    base_folder, filename = "cifar-100-python", "cifar-100-python.tar.gz"
    url, tgz_md5 = f"https://www.cs.toronto.edu/~kriz/{filename}", "eb9058c3a382ffc7106e4002c42a8d85"
    _train_files, _test_files = ["train"], ["test"]
    _meta_file, _labels_key, _names_key = "meta", "fine_labels", "fine_label_names"
