"""Stands in for `tallow.vision` until it is imported."""

import _tallow_stub

_tallow_stub.replace(__name__)
