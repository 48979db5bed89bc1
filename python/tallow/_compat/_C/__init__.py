"""What pickles and libraries look for in `torch._C`."""

# ruff: noqa: F401
import enum

from tallow import _core, accelerator
from tallow._C import Tensor
from tallow._core import entrance
from tallow._types import LinAlgError, OutOfMemoryError, Size, device, dtype, layout, memory_format
from tallow.autograd import _mapping, _passes
from tallow.compiler import _never, _nothing
from tallow.random import Generator, default_generator

TensorBase = _TensorBase = Tensor
_VariableFunctions = _VariableFunctionsClass = __import__("tallow")
__all__ = ["_VariableFunctions", "_VariableFunctionsClass"]

# Hints about an op, for a compiler.
Tag = enum.Enum(
    "Tag",
    """core cudagraph_unsafe data_dependent_output dynamic_output_shape flexible_layout generated inplace_view
    maybe_aliasing_or_mutating needs_contiguous_strides needs_exact_strides needs_fixed_stride_order
    nondeterministic_bitwise nondeterministic_seeded out_variant pointwise pt2_compliant_tag reduction view_copy""",
)

_TensorMeta = type(Tensor)
_has_cuda, _has_mkldnn, _has_mps, _has_xpu = True, False, False, False
_LinAlgError = LinAlgError
_GLIBCXX_USE_CXX11_ABI = has_lapack = True

_log_api_usage_once = _set_worker_signal_handlers = _remove_worker_pids = _nothing
_set_graph_executor_optimize = _jit_set_profiling_executor = _jit_set_profiling_mode = _nothing
_jit_override_can_fuse_on_cpu = _jit_override_can_fuse_on_gpu = _jit_set_fusion_strategy = _nothing
_jit_set_texpr_fuser_enabled = _jit_set_nvfuser_enabled = _jit_set_nvfuser_guard_mode = _nothing
_are_functorch_transforms_active = _mapping.are_running
_jit_can_fuse_on_cpu = _jit_can_fuse_on_gpu = _dispatch_has_kernel_for_dispatch_key = _never


def _get_accelerator() -> device:
    return accelerator.current_accelerator() or device("cpu")


def _get_default_device() -> str:
    return _core.get_default_device().type


def _get_privateuse1_backend_name() -> str:
    return "privateuseone"


def _get_tracing_state() -> bool | None:
    return __import__("tallow").jit.is_tracing() or None


def _len_torch_dispatch_stack() -> int:
    return 0


def _len_torch_function_stack() -> int:
    return len(entrance._thread.modes)


def _is_torch_function_mode_enabled() -> bool:
    return bool(entrance.open_modes())


def _is_torch_function_enabled() -> bool:
    return not entrance._thread.classes_off


def _is_tracing() -> bool:
    return bool(_get_tracing_state())


def _is_alias_of(first: Tensor, second: Tensor) -> bool:
    return first._storage_id() == second._storage_id()


def _cuda_getCurrentRawStream(index: int) -> int:
    return accelerator.current_stream(index).cuda_stream


def _current_graph_task_id() -> int:
    running = _passes._this_thread.running
    return -1 if running is None else running.number
