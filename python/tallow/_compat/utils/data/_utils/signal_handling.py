"""PyTorch's handlers report a dead worker sooner. Without them a loader notices at its next check."""

from tallow.compiler import _nothing

_remove_worker_pids = _set_SIGCHLD_handler = _set_worker_pids = _set_worker_signal_handlers = _nothing
