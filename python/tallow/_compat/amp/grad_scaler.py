"""What libraries import from beside the scaler."""

import enum


class OptState(enum.Enum):
    """How far an optimizer has come in one iteration."""

    READY = 0
    UNSCALED = 1
    STEPPED = 2
