"""Transforms of a video's frames."""

from __future__ import annotations

from tallow.vision.transforms.v2 import functional as F
from tallow.vision.transforms.v2._transform import ByFunction
from tallow.vision.tv_tensors import Video

__all__ = ["UniformTemporalSubsample"]


class UniformTemporalSubsample(ByFunction):
    """Picks evenly spaced frames of a video (..., T, C, H, W)."""

    _function, _passed, _transformed_types = F.uniform_temporal_subsample, ("num_samples",), (Video, F.is_pure_tensor)

    def __init__(self, num_samples: int) -> None:
        super().__init__(num_samples=num_samples)
