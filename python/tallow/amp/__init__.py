"""Automatic mixed precision."""

from tallow.amp.autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from tallow.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
