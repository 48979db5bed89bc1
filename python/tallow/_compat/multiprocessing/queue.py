"""Python's own, which send tensors by shared memory once `multiprocessing` here has been imported."""

from multiprocessing.queues import Queue, SimpleQueue  # noqa: F401
