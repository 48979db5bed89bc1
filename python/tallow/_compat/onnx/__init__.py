"""Nothing is exported."""

from tallow.compiler import _never as is_in_onnx_export  # noqa: F401
