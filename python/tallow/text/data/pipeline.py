"""Chains of functions over tokens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self


class Pipeline:
    """Applies functions in turn to a token, or to each token of a list."""

    def __init__(self, convert_token: Callable[..., Any] | None = None) -> None:
        if convert_token is not None and not callable(convert_token):
            raise ValueError(f"Pipeline takes a function or None, not {convert_token!r}")
        self.convert_token, self.pipes = convert_token, [self]

    def call(self, x: Any, *args: Any) -> Any:
        """Applies this pipeline's own function alone."""
        if self.convert_token is None:
            return x
        return (
            [self.convert_token(token, *args) for token in x] if isinstance(x, list) else self.convert_token(x, *args)
        )

    def __call__(self, x: Any, *args: Any) -> Any:
        for pipe in self.pipes:
            x = pipe.call(x, *args)
        return x

    def add_before(self, pipeline: Any) -> Self:
        """Puts a function or a pipeline first."""
        self.pipes = (pipeline if isinstance(pipeline, Pipeline) else type(self)(pipeline)).pipes + self.pipes
        return self

    def add_after(self, pipeline: Any) -> Self:
        """Puts a function or a pipeline last."""
        self.pipes = self.pipes + (pipeline if isinstance(pipeline, Pipeline) else type(self)(pipeline)).pipes
        return self
