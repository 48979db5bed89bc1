"""Apple's GPUs, which programs ask about and Tallow does not run on."""


def is_available() -> bool:
    """Always False."""
    return False


is_built = is_available


def is_macos_or_newer(major: int, minor: int) -> bool:
    """Always False."""
    return False
