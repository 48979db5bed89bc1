"""Rewrites the lists of names at the end of docs/compatibility.md. Run it with Tallow built and importable."""

from __future__ import annotations

import importlib
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType

import tallow
from tallow import _unbuilt

PAGE = Path(__file__).parents[1] / "docs" / "compatibility.md"
MARK = "<!-- tools/compatibility.py writes the rest of this page. -->"
LISTED = """
    torch torch.Tensor torch.amp torch.autograd torch.autograd.functional torch.cuda torch.distributions torch.linalg
    torch.nn torch.nn.functional torch.nn.init torch.nn.utils torch.optim torch.optim.lr_scheduler torch.profiler
    torch.special torch.testing torch.utils.data
"""


def public_names(path: str) -> set[str]:
    """The names of a module, or of Tensor, that are built."""
    inner = path.removeprefix("torch").lstrip(".")
    owner = tallow.Tensor if inner == "Tensor" else importlib.import_module(f"tallow.{inner}".rstrip("."))
    names = getattr(owner, "__all__", None) or dir(owner)
    own = {name for name in names if name[0] != "_" and not isinstance(getattr(owner, name), ModuleType)}
    return own - {"Any", "TYPE_CHECKING", "annotations", *_unbuilt.NAMES.get(inner, "").split()}


def paragraph(title: str, names: Iterable[str]) -> str:
    return f"### {title}\n\n```text\n{textwrap.fill(' '.join(sorted(names, key=lambda n: (n.lower(), n))), 120)}\n```"


def sections() -> Iterator[str]:
    yield "## Names that are not built"
    yield "These can be imported, subclassed and used in annotations, and raise `NotImplementedError` when called."
    yield paragraph("Whole modules of `torch`", _unbuilt.MODULES.split())
    for inner, names in sorted(_unbuilt.NAMES.items()):
        yield paragraph(f"Not in `{f'torch.{inner}'.rstrip('.')}`", names.split())
    yield "## Names that are built"
    yield "The main modules are listed. A name that is on neither list is an `AttributeError` in them."
    for path in LISTED.split():
        yield paragraph(f"`{path}`", public_names(path))


def current_page() -> str:
    return "\n\n".join([PAGE.read_text().partition(MARK)[0] + MARK, *sections()]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(current_page())
