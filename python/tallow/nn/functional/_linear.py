"""Linear maps."""

from tallow._C import nn_linear as linear

__all__ = ["linear"]
