"""Settings of matrix products on a GPU."""

from tallow import _settings


class _Matmul:
    __slots__ = ()

    allow_tf32 = _settings.switch(_settings.MATMUL_TF32, "Whether float32 products may round to TF32.")


matmul = _Matmul()


def is_built() -> bool:
    """Always True: every build has the GPU back end."""
    return True
