"""The switch for PyTorch's fused transformer layers. It is a hint: Tallow's layers have one path, which fuses."""

_enabled = [True]


def get_fastpath_enabled() -> bool:
    """What `set_fastpath_enabled` was last told."""
    return _enabled[0]


def set_fastpath_enabled(value: bool) -> None:
    """Notes the choice."""
    _enabled[0] = value
