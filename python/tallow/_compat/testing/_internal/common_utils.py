"""What the tests of extensions take from PyTorch's own."""

from __future__ import annotations

import unittest
from typing import Any

from tallow._C import Tensor
from tallow.testing import assert_close
from tallow.utils._pytree import tree_leaves

__all__ = ["TestCase", "run_tests"]

run_tests = unittest.main


class TestCase(unittest.TestCase):
    """A test case that can compare tensors."""

    def assertEqual(self, first: Any, second: Any, msg: Any = None, **options: Any) -> None:
        """Tensors and floats need only be close, as `assert_close` judges it with these options."""
        if options or any(isinstance(leaf, (Tensor, float)) for leaf in tree_leaves([first, second])):
            assert_close(first, second, msg=msg, **options)
        else:
            super().assertEqual(first, second, msg)
