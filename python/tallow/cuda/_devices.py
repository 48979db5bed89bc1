"""Which GPUs there are, and which is the current one."""

from __future__ import annotations

import os
from types import SimpleNamespace

from tallow import _C, _types

__all__ = [
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "set_device",
    "synchronize",
]

GPU = _types.device | str | int | None


def gpu(which: GPU) -> _types.device:
    """The GPU that an argument names, with its index."""
    named = _types.device("cuda" if which is None else which)
    if named.type != "cuda":
        raise ValueError(f"expected a cuda device, got {named}")
    return _types.device("cuda", _C._current_gpu()) if named.index is None else named


def device_count() -> int:
    """How many GPUs there are. Asking does not start the driver, where NVML can tell."""
    expected = _C._expected_gpu_count()
    return expected if expected >= 0 else _C._count_gpus()[0]


def is_available() -> bool:
    """Whether a GPU can be used. If not, moving a tensor to one says why.

    Asking starts the driver, which keeps forked children from the GPUs, unless PYTORCH_NVML_BASED_CUDA_CHECK=1.
    """
    return (device_count() if os.environ.get("PYTORCH_NVML_BASED_CUDA_CHECK") == "1" else _C._count_gpus()[0]) > 0


def is_initialized() -> bool:
    """Whether this process has used a GPU."""
    return _C._gpu_is_open()


def init() -> None:
    """Starts the current GPU now, and not at its first use."""
    _C._default_stream(gpu(None))


def current_device() -> int:
    """The index of the GPU that 'cuda' means on this thread."""
    _C._set_current_device(gpu(None))
    return _C._current_gpu()


def set_device(device: GPU) -> None:
    """Makes 'cuda' mean this GPU on this thread. A negative index changes nothing."""
    if not isinstance(device, int) or device >= 0:
        _C._set_current_device(gpu(device))


class device:
    """set_device() for a block. None or a negative index changes nothing."""

    def __init__(self, device: GPU) -> None:
        self._device = -1 if device is None else device

    def __enter__(self) -> None:
        self._outer = _C._current_gpu()
        set_device(self._device)

    def __exit__(self, *exception: object) -> None:
        if _C._current_gpu() != self._outer:
            set_device(self._outer)


class device_of(device):
    """set_device() for a block, to a tensor's GPU if it is on one."""

    def __init__(self, obj: _C.Tensor) -> None:
        super().__init__(obj.get_device())


def synchronize(device: GPU = None) -> None:
    """Waits until a GPU has done all that it has been asked."""
    _C._synchronize(gpu(device))


def get_device_properties(device: GPU = None) -> SimpleNamespace:
    """A GPU's name, major and minor capability, total_memory and multi_processor_count."""
    info = _C._device_info(gpu(device))
    return SimpleNamespace(
        **{key: info[key] for key in ("name", "major", "minor", "total_memory")},
        multi_processor_count=info["processors"],
    )


def get_device_name(device: GPU = None) -> str:
    """A GPU's name."""
    return str(get_device_properties(device).name)


def get_device_capability(device: GPU = None) -> tuple[int, int]:
    """A GPU's compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current GPU multiplies bfloat16 matrices. Nothing is emulated, whatever the argument."""
    return is_available() and get_device_capability()[0] >= 8
