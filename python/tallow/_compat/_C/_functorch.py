"""What libraries ask before they take a path that function transforms cannot follow."""

from tallow._C import _is_mapped
from tallow.compiler import _never

is_batchedtensor = is_functorch_wrapped_tensor = _is_mapped
is_gradtrackingtensor = is_legacy_batchedtensor = _never
