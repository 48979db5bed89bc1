"""Settings of the libraries behind the ops."""

from tallow.backends import cpu, cuda, cudnn, mps

__all__ = ["cpu", "cuda", "cudnn", "mps"]
