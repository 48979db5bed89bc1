"""What works of `fx` with no tracer."""


def wrap(fn_or_name: object) -> object:
    """Returns its argument."""
    return fn_or_name
