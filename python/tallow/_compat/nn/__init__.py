"""A helper for those who write layers."""

from typing import Any

from tallow._compat.nn.modules.container import Container  # noqa: F401


def factory_kwargs(kwargs: dict[str, Any] | None) -> dict[str, Any]:
    """The device, dtype and memory format among a layer's keywords, or among those under 'factory_kwargs'."""
    own = dict(kwargs or {})
    inner = own.pop("factory_kwargs", {})
    if wrong := (own.keys() - {"device", "dtype", "memory_format"}) or own.keys() & inner.keys():
        raise TypeError(f"the keywords {sorted(wrong)} are unexpected, or given twice")
    return dict(inner) | own
