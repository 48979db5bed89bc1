"""What spaCy asks when it is imported."""

from tallow import cuda


def amp_definitely_not_available() -> bool:
    """Tells whether there is no GPU to autocast on."""
    return not cuda.is_available()
