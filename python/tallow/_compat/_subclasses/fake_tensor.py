"""No tensor is fake."""

from tallow.compiler import _Block, _never

is_fake = _never
unset_fake_temporarily = _Block
