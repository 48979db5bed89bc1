"""The tracer's settings. They can be read and set, and nothing heeds them."""

from tallow.compiler import _Block as patch  # noqa: F401

cache_size_limit = recompile_limit = 8
accumulated_cache_size_limit = accumulated_recompile_limit = 256
assume_static_by_default = automatic_dynamic_shapes = inline_inbuilt_nn_modules = optimize_ddp = True
capture_dynamic_output_shape_ops = capture_scalar_outputs = disable = suppress_errors = verbose = False
