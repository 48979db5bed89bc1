"""Training one model in several processes."""

from __future__ import annotations

from typing import Any

from tallow.nn.modules.module import Module


class DistributedDataParallel(Module):
    """Not built. Programs that only import it, or test a model against it, still run."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError("nn.parallel.DistributedDataParallel is not built")
