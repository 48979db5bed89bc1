"""The hints that programs give to PyTorch's tracer."""

from typing import Any

from tallow.compiler import _never, _nothing, _unchanged, list_backends  # noqa: F401

allow_in_graph = assume_constant_result = disable = disallow_in_graph = dont_skip_tracing = _unchanged
forbid_in_graph = nonstrict_trace = register_backend = run = _unchanged
graph_break = mark_dynamic = mark_static = mark_static_address = maybe_mark_dynamic = reset = _nothing
is_compiling = is_dynamo_supported = is_inductor_supported = _never


def optimize(*backend: Any, **options: Any) -> Any:
    """Returns a decorator that leaves its function as it is."""
    return _unchanged
