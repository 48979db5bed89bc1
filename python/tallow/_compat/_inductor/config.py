"""The code generator's settings. They can be set, and nothing heeds them."""

from types import SimpleNamespace

from tallow.compiler import _Block as patch  # noqa: F401

aot_inductor, cpp, cuda, trace, triton = (SimpleNamespace() for _ in range(5))
coordinate_descent_tuning = freezing = fx_graph_cache = max_autotune = False
compile_threads, max_autotune_gemm_search_space = 1, "DEFAULT"
