"""A question that data sets ask."""


def thread_safe_generator() -> None:
    """Always None, which means the default generator: a loader's workers are processes, and never threads."""
