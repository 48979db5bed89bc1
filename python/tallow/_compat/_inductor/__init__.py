"""The hints that programs give to PyTorch's code generator."""

from typing import Any

from tallow.compiler import cudagraph_mark_step_begin  # noqa: F401


def list_mode_options(mode: str | None = None, dynamic: bool | None = None) -> dict[str, Any]:
    """No mode sets any option."""
    return {}
