"""How `Module.to` treats parameters. Tallow always converts them in place."""

from tallow.compiler import _never

get_overwrite_module_params_on_conversion = get_swap_module_params_on_conversion = _never
