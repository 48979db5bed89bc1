"""Normalisation."""

from tallow._C import nn_batch_norm as batch_norm

__all__ = ["batch_norm"]
