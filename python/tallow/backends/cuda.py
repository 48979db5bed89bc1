"""Settings of matrix products on a GPU."""

import contextlib

from tallow._core import settings


class _Matmul:
    __slots__ = ()

    allow_tf32 = settings.switch(settings.MATMUL_TF32, "Whether float32 products may round to TF32.")


matmul = _Matmul()


def is_built() -> bool:
    """Always True: every build has the GPU back end."""
    return True


def sdp_kernel(
    enable_flash: bool = True, enable_math: bool = True, enable_mem_efficient: bool = True, enable_cudnn: bool = True
) -> contextlib.AbstractContextManager[None]:
    """The older form of nn.attention.sdpa_kernel(): a hint, as Tallow picks its own kernel."""
    return contextlib.nullcontext()
