"""The questions that libraries ask of the tracer."""

from tallow.compiler import _Block, _never

disable_cache_limit = _Block
is_compile_supported = is_compiling = _never
