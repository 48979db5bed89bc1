"""What spaCy asks when it is imported."""

import tallow


def amp_definitely_not_available() -> bool:
    """Tells whether there is no GPU to autocast on."""
    return not tallow.cuda.is_available()
