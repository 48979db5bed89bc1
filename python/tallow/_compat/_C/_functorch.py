"""What libraries ask before they take a path that function transforms cannot follow. No transform wraps a tensor."""

from tallow.compiler import _never

is_batchedtensor = is_functorch_wrapped_tensor = is_gradtrackingtensor = is_legacy_batchedtensor = _never
