"""Splitting a job into several groups at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tallow import cuda
from tallow.distributed._group import ProcessGroup, get_process_group_ranks, new_group


def new_subgroups_by_enumeration(
    ranks_per_subgroup_list: Sequence[Sequence[int]], **options: Any
) -> tuple[ProcessGroup | None, list[ProcessGroup]]:
    """Makes a group of each list of ranks, with `new_group`'s options. Returns this rank's own, and all of them."""
    everyone = [rank for ranks in ranks_per_subgroup_list for rank in ranks]
    if not everyone or len(set(everyone)) < len(everyone):
        raise ValueError(f"no rank may be in two subgroups, and there must be one; got {ranks_per_subgroup_list}")
    groups = [new_group(ranks, **options) for ranks in ranks_per_subgroup_list]
    return next((each for each in groups if isinstance(each, ProcessGroup)), None), groups


def new_subgroups(
    group_size: int | None = None, group: ProcessGroup | None = None, **options: Any
) -> tuple[ProcessGroup | None, list[ProcessGroup]]:
    """Splits a group into runs of one size, by default the number of a host's GPUs."""
    ranks, size = get_process_group_ranks(group), group_size or cuda.device_count()
    if size <= 0 or len(ranks) % size:
        raise ValueError(f"{len(ranks)} ranks cannot be split into subgroups of {size}")
    return new_subgroups_by_enumeration([ranks[at : at + size] for at in range(0, len(ranks), size)], **options)
