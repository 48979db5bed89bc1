"""The old name of `hub.load_state_dict_from_url`."""

from tallow.hub import load_state_dict_from_url as load_url  # noqa: F401
