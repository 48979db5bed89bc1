"""How libraries ask whether a compiler is watching Python's frames. None ever is."""

from tallow.compiler import _nothing

get_eval_frame_callback = _nothing
