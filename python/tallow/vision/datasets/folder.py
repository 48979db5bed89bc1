"""Data sets kept as one folder of files for each class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from PIL import Image

from tallow.vision import _images
from tallow.vision.datasets.vision import Transform, VisionDataset

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

_Path = str | os.PathLike[str]
_Check = Callable[[str], bool] | None


def has_file_allowed_extension(filename: str, extensions: str | Sequence[str]) -> bool:
    """Tells whether a name ends in one of the extensions, in whatever case."""
    endings = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(ending.lower() for ending in endings))


def is_image_file(filename: str) -> bool:
    """Tells whether a name ends as an image's does."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def _is_stray(name: str) -> bool:
    """What notebooks, version control and macOS leave among people's files."""
    return name.startswith("._") or name in (".ipynb_checkpoints", ".git", "__MACOSX", "__pycache__")


def find_classes(directory: _Path) -> tuple[list[str], dict[str, int]]:
    """Returns the sorted names of the subfolders, and the label of each."""
    with os.scandir(directory) as entries:
        classes = sorted(entry.name for entry in entries if entry.is_dir() and not _is_stray(entry.name))
    if not classes:
        raise FileNotFoundError(f"{directory} has no subfolders; each class needs one of its own")
    return classes, {name: label for label, name in enumerate(classes)}


def _files(top: str) -> Iterator[str]:
    """Yields the files by folder and then by name. Links are followed, but not in circles."""
    folders, above = [], {top: {os.path.realpath(top)}}
    for folder, children, names in os.walk(top, followlinks=True):
        seen, targets = above.pop(folder), {name: os.path.realpath(os.path.join(folder, name)) for name in children}
        children[:] = [name for name in children if not _is_stray(name) and targets[name] not in seen]
        above.update({os.path.join(folder, name): seen | {targets[name]} for name in children})
        folders.append((folder, sorted(names)))
    return (os.path.join(folder, name) for folder, names in sorted(folders) for name in names if not _is_stray(name))


def make_dataset(
    directory: _Path,
    class_to_idx: dict[str, int] | None = None,
    extensions: str | Sequence[str] | None = None,
    is_valid_file: _Check = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """Lists (path, label) for the files that have one of the extensions, or that pass the test."""
    if (extensions is None) == (is_valid_file is None):
        raise ValueError("give exactly one of extensions and is_valid_file")
    directory = os.path.expanduser(directory)
    labels = find_classes(directory)[1] if class_to_idx is None else class_to_idx
    wanted = is_valid_file or (lambda path: has_file_allowed_extension(path, extensions or ()))
    found = {name: list(filter(wanted, _files(os.path.join(directory, name)))) for name in sorted(labels)}
    if not allow_empty and (empty := [name for name, paths in found.items() if not paths]):
        kinds = "that pass is_valid_file" if extensions is None else f"ending in {extensions}"
        raise FileNotFoundError(f"in {directory}, the classes {empty} have no files {kinds}; see allow_empty")
    return [(path, labels[name]) for name, paths in found.items() for path in paths]


def pil_loader(path: _Path) -> Image.Image:
    """Reads an image of any mode as RGB."""
    with open(path, "rb") as file:
        return _images.convert(_images.decode(file, path), "RGB")


default_loader = pil_loader


class DatasetFolder(VisionDataset):
    """Files under `root/CLASS/`, each read by `loader` and labelled by its folder."""

    def __init__(
        self,
        root: _Path,
        loader: Callable[[str], Any],
        extensions: Sequence[str] | None = None,
        transform: Transform = None,
        target_transform: Transform = None,
        is_valid_file: _Check = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        self.samples = self.make_dataset(
            self.root, self.class_to_idx, extensions=extensions, is_valid_file=is_valid_file, allow_empty=allow_empty
        )
        self.targets = [label for _, label in self.samples]

    make_dataset = staticmethod(make_dataset)

    def find_classes(self, directory: _Path) -> tuple[list[str], dict[str, int]]:
        """Returns the classes and their labels; a subclass may choose others."""
        return find_classes(directory)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        return self._transformed(self.loader(path), label)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(DatasetFolder):
    """Images under `root/CLASS/`, read as RGB and labelled by their folders."""

    def __init__(
        self,
        root: _Path,
        transform: Transform = None,
        target_transform: Transform = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: _Check = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = IMG_EXTENSIONS if is_valid_file is None else None
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self.imgs = self.samples
