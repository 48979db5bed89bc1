"""Residual branches that are dropped at random."""

from __future__ import annotations

from tallow import fx, nn
from tallow._C import Tensor


@fx.wrap
def stochastic_depth(input: Tensor, p: float, mode: str, training: bool = True) -> Tensor:
    """Zeroes each sample ("row") or the whole batch ("batch") with the probability p, and scales up what stays."""
    if not 0 <= p <= 1 or mode not in ("row", "batch"):
        raise ValueError(f"stochastic_depth needs p from 0 to 1 and the mode row or batch, not {p} and {mode!r}")
    if not training or p == 0:
        return input
    kept = input.new_empty([len(input) if mode == "row" else 1] + [1] * (input.ndim - 1)).bernoulli_(1 - p)
    return input * (kept / (1 - p) if p < 1 else kept)


class StochasticDepth(nn.Module):
    """Drops a residual branch at random while training (Huang et al. 2016)."""

    def __init__(self, p: float, mode: str) -> None:
        super().__init__()
        self.p, self.mode = p, mode

    def forward(self, input: Tensor) -> Tensor:
        return stochastic_depth(input, self.p, self.mode, self.training)

    def extra_repr(self) -> str:
        return f"p={self.p}, mode={self.mode}"
