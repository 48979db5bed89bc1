"""Marks for NVIDIA's profilers. They are hints, and leave no trace: work runs later than the line that asks for it."""

from tallow.compiler import _Block, _nothing

range = _Block
mark = range_end = range_pop = range_push = range_start = _nothing
