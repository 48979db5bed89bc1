"""Modules that hold nothing of their own: other paths, in PyTorch or in old pickles, to what Tallow keeps elsewhere."""

_PYTORCHS = {
    "_C._fft": "fft",
    "_C._linalg": "linalg",
    "_C._sparse": "sparse",
    "_C._special": "special",
    "_VF": "",
}
_RELEASED = ("creation", "defaults", "exchange", "foreach", "info", "legacy", "printing", "settings", "shared_memory")

FORWARDS = _PYTORCHS | {f"_{name}": f"_core.{name}" for name in _RELEASED}
