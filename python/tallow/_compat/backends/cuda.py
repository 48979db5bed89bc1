"""The switches for PyTorch's attention kernels. They are hints, and are only read back: Tallow picks its own."""

from __future__ import annotations

from collections.abc import Callable

from tallow.compiler import _never
from tallow.nn.attention import SDPBackend  # noqa: F401


def _switch(at_first: bool) -> tuple[Callable[[], bool], Callable[[bool], None]]:
    told = [at_first]

    def tell(enabled: bool) -> None:
        told[0] = enabled

    return lambda: told[0], tell


cudnn_sdp_enabled, enable_cudnn_sdp = _switch(True)
flash_sdp_enabled, enable_flash_sdp = _switch(True)
math_sdp_enabled, enable_math_sdp = _switch(True)
mem_efficient_sdp_enabled, enable_mem_efficient_sdp = _switch(True)
fp16_bf16_reduction_math_sdp_allowed, allow_fp16_bf16_reduction_math_sdp = _switch(False)
is_ck_sdpa_available = can_use_cudnn_attention = can_use_efficient_attention = can_use_flash_attention = _never


def preferred_blas_library(backend: str | None = None) -> str:
    """A hint. Products are always cuBLASLt's."""
    return "cublaslt"


def is_flash_attention_available() -> bool:
    """Always True: every build has kernels that never hold all the scores."""
    return True
