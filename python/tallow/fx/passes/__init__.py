"""Passes over graphs."""

from tallow.fx.passes import shape_prop as shape_prop
