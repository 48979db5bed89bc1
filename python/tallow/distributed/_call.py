"""What passes between the public functions and the engines that carry them out."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import signal
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from tallow._C import Tensor

# A rank may finish its part of a call and exit while the others are still busy with theirs.
LINGER_SECONDS = 10.0


class DistError(RuntimeError):
    """Ranks failed to work together."""


class DistBackendError(DistError):
    """A collective failed: a rank died, stalled or made another call, or the engine refused."""


class DistNetworkError(DistError):
    """The rendezvous could not be opened or reached."""


class DistStoreError(DistError):
    """Some ranks did not come to the rendezvous."""


class ReduceOp(enum.Enum):
    """How a reduction combines the ranks' values."""

    SUM, PRODUCT, MAX, MIN, AVG, BAND, BOR, BXOR = range(8)  # the first five are tl_combine's


type.__setattr__(ReduceOp, "RedOpType", ReduceOp)  # in PyTorch the constants have a class of their own


@dataclasses.dataclass
class Call:
    """One rank's part in a collective. Ranks are numbered within the group.

    all_reduce, reduce and broadcast work on `outputs` in place. all_gather has one input, and one output in all or one
    for each rank; reduce_scatter has one of each. An exchange sends each input to its rank in `to`, and fills each
    output from its rank in `sources`.
    """

    kind: Literal["all_reduce", "reduce", "broadcast", "all_gather", "reduce_scatter", "exchange"]
    signature: str  # what must be equal on all ranks, in words for the user
    outputs: Sequence[Tensor]
    inputs: Sequence[Tensor] = ()
    op: ReduceOp = ReduceOp.SUM
    root: int = 0
    to: Sequence[int] = ()
    sources: Sequence[int | None] = ()  # None is any rank
    tag: int | None = None  # set for an exchange that only concerns the ranks it names
    batched: bool = False  # such an exchange, but the whole group makes its first one together
    same_shapes: bool = False  # as for tl_all_reduce


class Work:
    """A collective that has been started. This base class is one that has finished too."""

    def __init__(self, outputs: Sequence[Tensor] = ()) -> None:
        self._outputs = outputs
        self._sender: int | None = None

    def is_completed(self) -> bool:
        """Tells whether the collective has finished."""
        return True

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        """Waits for the results. Under NCCL it is the current stream that waits, unless a timeout is given."""
        return True

    def result(self) -> list[Tensor]:
        """Returns the tensors that the collective writes."""
        return list(self._outputs)


def name_ranks(ranks: Iterable[int]) -> str:
    numbers = sorted(ranks)
    shown = ", ".join(map(str, numbers[:16])) + (f" and {len(numbers) - 16} more" if len(numbers) > 16 else "")
    return f"rank{'s' * (len(numbers) != 1)} {shown}"


def describe_exit(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    return f"was killed by {next((known.name for known in signal.Signals if known == -status), f'signal {-status}')}"


def polls(longest_pause: float = 0.001) -> Iterator[float]:
    """Yields the seconds since the start, for ever, pausing in between for a tenth of them."""
    start = time.monotonic()
    while True:
        yield (elapsed := time.monotonic() - start)
        time.sleep(min(elapsed / 10, longest_pause))
