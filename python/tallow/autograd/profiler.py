"""The older name of tallow.profiler."""

from __future__ import annotations

from typing import Any

from tallow import profiler
from tallow.profiler import record_function

__all__ = ["profile", "record_function"]


class profile(profiler.profile):
    """profiler.profile with the older arguments."""

    def __init__(
        self, enabled: bool = True, *, use_cuda: bool = False, use_device: str | None = None, **options: Any
    ) -> None:
        activities = list(profiler.ProfilerActivity) if use_cuda or use_device else [profiler.ProfilerActivity.CPU]
        super().__init__(
            activities=activities, schedule=None if enabled else lambda _: profiler.ProfilerAction.NONE, **options
        )

    @property
    def function_events(self) -> profiler.EventList:
        """All that was recorded."""
        return self.events()

    @property
    def self_cpu_time_total(self) -> float:
        """The host's time in all the events, in microseconds."""
        return sum(event.self_cpu_time_total for event in self.events())

    def __str__(self) -> str:
        return str(self.events())

    def table(self, *args: Any, **options: Any) -> str:
        """Each event as a line of text."""
        return self.events().table(*args, **options)
