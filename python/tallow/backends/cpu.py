"""The CPU's kernels."""

from tallow import _C, _types


def get_cpu_capability() -> str:
    """The instruction set that the kernels use."""
    name: str = _C._device_info(_types.device("cpu"))["instruction_set"]
    return "DEFAULT" if name == "portable" else name.upper()
