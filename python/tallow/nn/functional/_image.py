"""Padding, resampling and rearranging images."""

from tallow._C import nn_pad as pad

__all__ = ["pad"]
