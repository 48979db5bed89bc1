"""What the stub packages share. They work even where this folder is the only part of Tallow on the path."""

import os
import sys


def replace(name: str) -> None:
    """Puts Tallow's package in the place of the stub `name`."""
    try:
        from tallow import _alias
    except ModuleNotFoundError as error:
        if error.name != "tallow":
            raise
        sys.path.append(os.path.abspath(os.path.join(__file__, "..", "..", "..", "..")))
        from tallow import _alias
    _alias.replace_stub(name)
