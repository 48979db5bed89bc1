"""Python's own, which sends tensors by shared memory once `multiprocessing` here has been imported."""

from multiprocessing.pool import Pool  # noqa: F401
