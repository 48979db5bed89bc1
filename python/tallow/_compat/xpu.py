"""Intel's GPUs, which Tallow does not support. Programs ask before they choose a device."""


def is_available() -> bool:
    """Always False."""
    return False


def device_count() -> int:
    """Always 0."""
    return 0
