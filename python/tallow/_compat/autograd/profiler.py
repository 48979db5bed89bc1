"""The profiler's classes, where older programs look for them."""

# ruff: noqa: F401
from tallow.profiler import Event as FunctionEvent
from tallow.profiler import EventList
