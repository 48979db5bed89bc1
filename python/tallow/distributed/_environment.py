"""What an MPI launcher tells the processes that it starts."""

from __future__ import annotations

import os
from typing import NamedTuple

# The variables for rank, size, local rank and local size: of Open MPI, of MPICH, and of srun with PMIx and with PMI.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
    ("PMIX_RANK", "SLURM_NTASKS", "SLURM_LOCALID", "SLURM_NTASKS_PER_NODE"),
    ("PMI_RANK", "PMI_SIZE", "SLURM_LOCALID", "SLURM_NTASKS_PER_NODE"),
)
_PREFIXES = ("PMI_", "PMIX_", "OMPI_COMM_WORLD_", "MPI_LOCAL")

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 29500


class Place(NamedTuple):
    rank: int
    size: int
    local_rank: int
    local_size: int  # 0 if the launcher does not say


def mpi_place() -> Place | None:
    """This process's place in the job, if mpiexec or srun started it."""
    for names in _LAUNCHERS:
        if all(name in os.environ for name in names[:3]):
            return Place(*(int(value) if (value := os.environ.get(name, "")).isdigit() else 0 for name in names))
    return None


def outside_mpi() -> dict[str, str]:
    """The environment for a child that is not this process's rank of an MPI job."""
    return {name: value for name, value in os.environ.items() if not name.startswith(_PREFIXES)}
