"""The loss of dense detectors, for which nearly every place is background."""

from __future__ import annotations

from tallow._C import Tensor
from tallow.nn import functional
from tallow.vision.ops._utils import reduced


def sigmoid_focal_loss(
    inputs: Tensor, targets: Tensor, alpha: float = 0.25, gamma: float = 2, reduction: str = "none"
) -> Tensor:
    """Returns the binary cross entropy of logits, weighted down where they are already right (Lin et al. 2017)."""
    if alpha != -1 and not 0 <= alpha <= 1:
        raise ValueError(f"alpha must be from 0 to 1, or -1 for no weighting, not {alpha}")
    wrong = inputs.sigmoid() * (1 - 2 * targets) + targets
    losses = functional.binary_cross_entropy_with_logits(inputs, targets, reduction="none") * wrong**gamma
    return reduced(losses if alpha < 0 else losses * (alpha * targets + (1 - alpha) * (1 - targets)), reduction)
