"""The place where torchtext 0.9 to 0.11 kept the classic interface. `data` and `datasets` are the very same modules."""

import sys

from tallow.text import data, datasets
from tallow.text.legacy import vocab

__all__ = ["data", "datasets", "vocab"]

for _name, _module in list(sys.modules.items()):
    if _name.startswith("tallow.text.data"):  # `datasets` too
        sys.modules["tallow.text.legacy" + _name.removeprefix("tallow.text")] = _module
