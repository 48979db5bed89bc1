"""How `Module.to` and `load_state_dict` treat parameters. By default they change them in place."""

from tallow.nn.modules._conversion import switches as _switches


def set_overwrite_module_params_on_conversion(value: bool) -> None:
    """Has a module that is moved or cast make new parameters, and leave the old ones as they were."""
    _switches["overwrite"] = bool(value)


def get_overwrite_module_params_on_conversion() -> bool:
    """Whether a module that is moved or cast makes new parameters."""
    return _switches["overwrite"]


def set_swap_module_params_on_conversion(value: bool) -> None:
    """Has moving, casting and loading keep each parameter's object and swap its contents. It wins over overwriting."""
    _switches["swap"] = bool(value)


def get_swap_module_params_on_conversion() -> bool:
    """Whether moving, casting and loading swap the contents of parameters."""
    return _switches["swap"]
