"""A layer that mixes groups of channels."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.nn import functional as F
from tallow.nn.modules.module import Module


class ChannelShuffle(Module):
    """Interleaves the channels of `groups` equal groups."""

    _repr_fields = ("groups",)

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.groups = groups

    def forward(self, input: Tensor) -> Tensor:
        return F.channel_shuffle(input, self.groups)
