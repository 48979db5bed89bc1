"""A line search for the strong Wolfe conditions (Nocedal and Wright, Numerical Optimization, section 3.5)."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from tallow._C import Tensor

_DECREASE, _FLATNESS = 1e-4, 0.9


class Point(NamedTuple):
    """The objective at some distance along the search direction."""

    distance: float
    loss: float
    slope: float
    grad: Tensor


def _cubic_minimum(a: Point, b: Point, low: float, high: float) -> float:
    """Where in [low, high] the cubic through two points is least, or the middle if it has no minimum."""
    span = b.distance - a.distance
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / span
    discriminant = bend * bend - a.slope * b.slope
    if math.isfinite(discriminant) and discriminant >= 0:
        root = math.copysign(math.sqrt(discriminant), span)
        if denominator := b.slope - a.slope + 2 * root:
            return min(max(b.distance - span * (b.slope + root - bend) / denominator, low), high)
    return (low + high) / 2


def strong_wolfe(
    probe: Callable[[float], Point], start: Point, distance: float, resolution: float, most_probes: int
) -> Point:
    """A point that is low and flat enough, or else the lowest one that was met."""
    best = start
    beyond: Point | None = None  # once known, an acceptable point lies between `best` and this one
    for _ in range(most_probes):
        point, previous = probe(distance), best
        if not point.loss <= start.loss + _DECREASE * distance * start.slope or (
            best is not start and point.loss >= best.loss
        ):
            beyond = point
        elif abs(point.slope) <= -_FLATNESS * start.slope:
            return point
        else:
            if point.slope * (distance - best.distance) >= 0:
                beyond = best
            best = point
        if beyond is None:
            distance = _cubic_minimum(previous, best, distance + (distance - previous.distance) / 100, 10 * distance)
            continue
        low, high = sorted((best.distance, beyond.distance))
        if high - low <= max(resolution, 1e-12 * high):
            break
        margin = (high - low) / 10
        distance = _cubic_minimum(best, beyond, low + margin, high - margin)
    return best
