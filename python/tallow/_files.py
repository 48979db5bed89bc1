"""Reading and writing files, in whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Gives a new file that takes the place of `path` if the block ends well, and is removed if it does not.

    A symbolic link is followed, and a file that is replaced passes on its permissions. What is not a regular file,
    such as a pipe, is written directly.
    """
    try:
        mode: int | None = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    if mode is not None and not stat.S_ISREG(mode):
        with open(path, "wb") as file:
            yield file
        return
    if mode is not None:
        os.close(os.open(path, os.O_WRONLY))  # renaming would get round a file's being read-only
    target = os.path.realpath(path)
    partial = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}.partial")
    try:
        with open(partial, "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), stat.S_IMODE(mode))
            yield file
        os.replace(partial, target)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(partial)
        if isinstance(error, OSError) and error.filename == partial:
            error.filename = os.fspath(path)
        raise


def read_at(descriptor: int, memory: memoryview, offset: int) -> None:
    """Fills `memory` from a place in a file, without moving the file's position."""
    done = 0
    while done < len(memory):
        count = os.preadv(descriptor, [memory[done:]], offset + done)
        if count == 0:
            raise EOFError(f"the file ends {len(memory) - done} bytes early")
        done += count


def write_at(descriptor: int, memory: memoryview, offset: int) -> int:
    """Writes all of `memory` at a place in a file, and returns its length."""
    done = 0
    while done < len(memory):
        done += os.pwrite(descriptor, memory[done:], offset + done)
    return done
