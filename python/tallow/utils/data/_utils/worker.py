"""What runs in a loader's worker process."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from tallow import _core
from tallow._exceptions import ExceptionWrapper
from tallow.random import manual_seed
from tallow.utils.data._utils.fetch import Recipe, _DatasetKind

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

    from tallow.utils.data._utils.mailbox import Mailbox

_ORPHAN_CHECK_SECONDS = 1.0


class WorkerInfo(NamedTuple):
    """Which worker this is, of how many, with its seed and its copy of the data set."""

    id: int
    num_workers: int
    seed: int
    dataset: Any


_worker_info: WorkerInfo | None = None


def get_worker_info() -> WorkerInfo | None:
    """Describes the loader's worker that calls it; in any other process, returns None."""
    return _worker_info


def _generate_state(base_seed: int, worker_id: int) -> list[int]:
    """The seed of a worker's NumPy."""
    import numpy as np

    sequence = np.random.SeedSequence([worker_id, base_seed & 0xFFFFFFFF, base_seed >> 32, 0])
    return list(map(int, sequence.generate_state(4)))


def _seed_everything(base_seed: int, worker: int) -> None:
    import random

    import numpy as np

    random.seed(base_seed + worker)
    manual_seed(base_seed + worker)
    np.random.seed(_generate_state(base_seed, worker))


def _requests(pipe: Connection, parent: int) -> Iterator[Any]:
    """Yields requests until the main process sends None or is gone. It reads ahead, so that None cancels the rest."""
    waiting: deque[Any] = deque()
    while os.getppid() == parent:
        if pipe.poll(0 if waiting else _ORPHAN_CHECK_SECONDS):
            waiting.append(pipe.recv())
            if waiting[-1] is None:
                return
        elif waiting:
            yield waiting.popleft()


def serve(
    pipe: Connection,
    mailbox: Mailbox,
    recipe: Recipe,
    worker: int,
    workers: int,
    base_seed: int,
    initialise: Callable[[int], None] | None,
    parent: int | None,
) -> None:
    """Answers each (epoch, slot, task) with a place in the mailbox, an exception, or None at a stream's end."""
    import contextlib
    import signal

    global _worker_info
    signal.signal(signal.SIGINT, lambda *_: None)  # the main process decides what Ctrl-C means
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _core.set_num_threads(1)
    _seed_everything(base_seed, worker)
    _worker_info = WorkerInfo(worker, workers, base_seed + worker, recipe.dataset)

    current_epoch = None
    with contextlib.suppress(EOFError, ConnectionError):  # the main process is gone
        for epoch, slot, task in _requests(pipe, parent or os.getppid()):
            try:
                if initialise is not None:
                    initialise(worker)
                    initialise = None
                if epoch != current_epoch:
                    fetcher, current_epoch = _DatasetKind.create_fetcher(*recipe), epoch
                answer: Any = mailbox.put(slot, fetcher.fetch(task))
            except Exception as error:
                ended = isinstance(error, StopIteration) and recipe.kind == _DatasetKind.Iterable
                answer = None if ended else ExceptionWrapper(where=f"in DataLoader worker process {worker}")
            pipe.send(answer)
