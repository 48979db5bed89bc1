"""The `_backend` attribute of an old pickled module is rebuilt by a call into this file."""


def _get_thnn_function_backend() -> None:
    return None
