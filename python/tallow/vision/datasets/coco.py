"""Images annotated in COCO's format, read through pycocotools."""

from __future__ import annotations

import importlib
import os
from typing import Any

from tallow.vision.datasets.folder import pil_loader
from tallow.vision.datasets.vision import Transform, VisionDataset


class CocoDetection(VisionDataset):
    """The images in `root`, each with its list of annotations from the JSON file `annFile`."""

    def __init__(
        self,
        root: str | os.PathLike[str],
        annFile: str,
        transform: Transform = None,
        target_transform: Transform = None,
        transforms: Transform = None,
    ) -> None:
        super().__init__(root, transforms, transform, target_transform)
        self.coco = importlib.import_module("pycocotools.coco").COCO(annFile)
        self.ids = sorted(self.coco.imgs)

    def _load_image(self, id: int) -> Any:
        return pil_loader(os.path.join(self.root, self.coco.imgs[id]["file_name"]))

    def _load_target(self, id: int) -> Any:
        return self.coco.loadAnns(self.coco.getAnnIds(id))

    def __getitem__(self, index: int) -> Any:
        sample = self._load_image(self.ids[index]), self._load_target(self.ids[index])
        return sample if self.transforms is None else self.transforms(*sample)

    def __len__(self) -> int:
        return len(self.ids)


class CocoCaptions(CocoDetection):
    """The images in `root`, each with its list of captions."""

    def _load_target(self, id: int) -> Any:
        return [annotation["caption"] for annotation in super()._load_target(id)]
