"""What libraries ask before they profile."""


def kineto_available() -> bool:
    """True: to libraries this means that `profile` has schedules and traces."""
    return True
