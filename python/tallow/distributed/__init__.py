"""Several processes that train together."""


def is_available() -> bool:
    """Tells whether processes can be joined into groups."""
    return False


def is_initialized() -> bool:
    """Tells whether this process has joined a group."""
    return False
