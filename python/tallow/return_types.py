"""The named tuples that ops return, such as that of `max`. Pickle finds them here."""

from tallow._types import RESULT_TYPES, result_type

for _name in ("cummax", "cummin", "kthvalue", "max", "median", "min", "mode", "nanmedian", "sort", "topk"):
    result_type(_name, "values indices")


def __getattr__(name: str) -> type:
    if name not in RESULT_TYPES:
        raise AttributeError(f"module 'torch.return_types' has no attribute {name!r}")
    return RESULT_TYPES[name]
