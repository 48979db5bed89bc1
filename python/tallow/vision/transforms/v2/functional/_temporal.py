"""Functions of a video's frames."""

from __future__ import annotations

from tallow import _core
from tallow._C import Tensor
from tallow.vision.transforms.v2.functional._utils import for_kinds


def uniform_temporal_subsample_video(video: Tensor, num_samples: int) -> Tensor:
    """Picks evenly spaced frames of (..., T, C, H, W), the first and the last among them."""
    return video.index_select(-4, _core.linspace(0, video.shape[-4] - 1, num_samples, device=video.device).long())


uniform_temporal_subsample = for_kinds("uniform_temporal_subsample", uniform_temporal_subsample_video)
