"""PyTorch's tests freeze the settings here. They are never frozen in Tallow."""

from tallow.compiler import _Block, _never

flags_frozen = _never
__allow_nonbracketed_mutation = _Block
