# The storage under a tensor.

forms: method

_storage_writes(Tensor input) -> int
_resize_storage(Tensor input, int size) -> Status
_is_resizable(Tensor input) -> bool
