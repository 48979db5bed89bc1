"""TorchScript's marks, where libraries import them from."""

# ruff: noqa: F401
from typing import Final, Optional

from tallow.compiler import _unchanged
from tallow.jit import export, ignore, is_scripting, unused
from tallow.jit.annotations import BroadcastingList1, BroadcastingList2, BroadcastingList3

_copy_to_script_wrapper = _overload = _overload_method = _unchanged
