"""Where older programs import GradScaler from."""

from tallow.cuda.amp import GradScaler

__all__ = ["GradScaler"]
