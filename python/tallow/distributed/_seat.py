"""The program that `_seats` has mpiexec start. It gives its place in the MPI job to a rank that is running already."""

import fcntl
import json
import os
import socket
import sys

if __name__ == "__main__":
    os.chdir(sys.argv[1])
    with open("lock", "wb") as lock:
        with socket.socket(socket.AF_UNIX) as rank:
            rank.connect(os.environ.get("PMIX_RANK") or os.environ["PMI_RANK"])
            socket.send_fds(rank, [b" "], [int(os.environ["PMI_FD"])] if "PMI_FD" in os.environ else [])
            rank.sendall(json.dumps(dict(os.environ)).encode())
        fcntl.lockf(lock, fcntl.LOCK_EX)  # is granted when the last rank has exited, however it did
