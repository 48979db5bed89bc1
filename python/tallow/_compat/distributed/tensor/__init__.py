"""Tensors spread over ranks are not built. Only the descriptions are, which libraries make as they are imported."""

from __future__ import annotations

import dataclasses


class Placement:
    """How a tensor would lie across ranks."""


@dataclasses.dataclass(frozen=True)
class Replicate(Placement):
    """Each rank has all of it."""


@dataclasses.dataclass(frozen=True)
class Shard(Placement):
    """Each rank has a slice along a dimension."""

    dim: int


@dataclasses.dataclass(frozen=True)
class Partial(Placement):
    """Each rank has a term of a reduction."""

    reduce_op: str = "sum"
