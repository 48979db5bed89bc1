"""Settings of matrix products on a GPU."""

import contextlib
import enum
from typing import Any

from tallow._core import settings

_granted: dict[str, bool] = {}


def _permission(name: str, at_first: bool) -> Any:
    """Leave to sum 16-bit products in 16 bits. Tallow never takes it: its sums are in float32 either way."""

    def grant(owner: object, allowed: bool) -> None:
        if not isinstance(allowed, bool):
            raise NotImplementedError(f"{name} takes True or False, not {allowed!r}: split sums cannot be turned off")
        _granted[name] = allowed

    return property(lambda _: _granted.get(name, at_first), grant)


class _Matmul:
    __slots__ = ()

    fp32_precision = settings.precision_switch("matmul")
    allow_fp16_reduced_precision_reduction = _permission("allow_fp16_reduced_precision_reduction", True)
    allow_bf16_reduced_precision_reduction = _permission("allow_bf16_reduced_precision_reduction", True)
    allow_fp16_accumulation = _permission("allow_fp16_accumulation", False)

    @property
    def allow_tf32(self) -> bool:
        """Whether float32 products may round to TF32."""
        return settings.get_float32_matmul_precision() != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        settings.set_float32_matmul_precision("high" if allowed else "highest")


matmul = _Matmul()


class _LinalgBackend(enum.Enum):
    Default = 0
    Cusolver = 1
    Magma = 2


_linalg_wish = [_LinalgBackend.Default]


def preferred_linalg_library(backend: str | _LinalgBackend | None = None) -> _LinalgBackend:
    """Notes a wish, which is only a hint of speed: Tallow's library for decompositions is always cuSOLVER."""
    if isinstance(backend, _LinalgBackend):
        _linalg_wish[0] = backend
    elif backend is not None:
        if backend not in ("default", "cusolver", "magma"):
            raise RuntimeError(f"the library must be 'default', 'cusolver' or 'magma', not {backend!r}")
        _linalg_wish[0] = _LinalgBackend[backend.title()]
    return _linalg_wish[0]


def is_built() -> bool:
    """Always True: every build has the GPU back end."""
    return True


def sdp_kernel(
    enable_flash: bool = True, enable_math: bool = True, enable_mem_efficient: bool = True, enable_cudnn: bool = True
) -> contextlib.AbstractContextManager[None]:
    """The older form of nn.attention.sdpa_kernel(): a hint, as Tallow picks its own kernel."""
    return contextlib.nullcontext()
