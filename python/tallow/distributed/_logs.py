"""Where the launcher sends what its ranks print."""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
from typing import IO

_NAMES = {1: "stdout", 2: "stderr"}
_DRAIN_SECONDS = 5.0  # a process that has left its rank's group may keep a pipe open for ever


class Logs:
    """Keeps FOLDER/JOB_xxxx/attempt_N/LOCAL_RANK/stdout.log and stderr.log, for the streams that the options name."""

    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._folder = options, ""
        self._console = threading.Lock()
        self._tees: list[tuple[int, int, IO[bytes]]] = []
        self._copiers: list[threading.Thread] = []
        self._files = contextlib.ExitStack()
        self.attempt = 0
        if any([*options.redirects.values(), *options.tee.values()]):
            if options.log_dir:
                os.makedirs(options.log_dir, exist_ok=True)
            job = re.sub(r"[^\w.-]", "_", options.rdzv_id)[:100]
            self._folder = tempfile.mkdtemp(prefix=f"{job}_", dir=options.log_dir or None)
            if not options.log_dir:
                print(f"tallow run: the logs are in {self._folder}", file=sys.stderr)

    def _open(self, local: int, stream: int) -> IO[bytes]:
        folder = os.path.join(self._folder, f"attempt_{self.attempt}", str(local))
        os.makedirs(folder, exist_ok=True)
        return self._files.enter_context(open(os.path.join(folder, f"{_NAMES[stream]}.log"), "wb", buffering=0))

    def target(self, local: int, stream: int) -> IO[bytes] | int | None:
        """What a rank's stream, 1 or 2, is to be connected to."""
        options = self._options
        is_teed, is_kept = (each.get(local, each.get(None, 0)) & stream for each in (options.tee, options.redirects))
        is_shown = not options.local_ranks_filter or local in options.local_ranks_filter
        if is_teed and is_shown:
            self._tees.append((local, stream, self._open(local, stream)))
            return subprocess.PIPE
        if is_teed or is_kept:
            return self._open(local, stream)
        return None if is_shown else subprocess.DEVNULL

    def follow(self, ranks: list[subprocess.Popen[bytes]]) -> None:
        """Starts to copy the pipes. That waits until all ranks have started, since threads and fork do not mix."""
        for local, stream, file in self._tees:
            pipe = getattr(ranks[local], _NAMES[stream])
            self._copiers.append(threading.Thread(target=self._copy, args=(pipe, file, local, stream), daemon=True))
            self._copiers[-1].start()

    def _copy(self, pipe: IO[bytes], file: IO[bytes], local: int, stream: int) -> None:
        """A full disk or a closed console must not stop the reading, or the rank would block."""
        name = os.fsencode(f"[{self._options.role}{local}]:")
        with pipe, open(stream, "wb", buffering=0, closefd=False) as console:
            is_whole = True
            for line in pipe:
                try:
                    file.write(line)
                except (OSError, ValueError) as error:
                    if is_whole:
                        print(f"tallow run: {file.name} is incomplete: {error}", file=sys.stderr)
                    is_whole = False
                with self._console, contextlib.suppress(OSError):
                    console.write(name + line.removesuffix(b"\n") + b"\n")

    def end_attempt(self) -> None:
        """Lets the last lines through, and closes the files."""
        for copier in self._copiers:
            copier.join(_DRAIN_SECONDS)
        self._files.close()
        self._tees, self._copiers = [], []
        self.attempt += 1
