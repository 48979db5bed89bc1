"""The masked functions, against NumPy's masked arrays."""

import numpy as np
import pytest
import torch

VALUES = np.random.default_rng(0).normal(size=(4, 5))
KEPT = np.arange(20).reshape(4, 5) % 5 != np.arange(4)[:, None]
ARRAY = np.ma.array(VALUES, mask=~KEPT)
POWERS = np.exp(ARRAY)

CASES = {
    "sum": ARRAY.sum(1),
    "prod": ARRAY.prod(1),
    "amax": ARRAY.max(1),
    "argmin": ARRAY.argmin(1),
    "mean": ARRAY.mean(1),
    "std": ARRAY.std(1, ddof=1),
    "median": np.sort(ARRAY, 1)[:, 1],
    "norm": np.sqrt((ARRAY**2).sum(1)),
    "logsumexp": np.log(POWERS.sum(1)),
    "cumsum": ARRAY.filled(0).cumsum(1),
    "softmax": (POWERS / POWERS.sum(1, keepdims=True)).filled(0),
}


@pytest.mark.parametrize("name", CASES)
def test_what_the_mask_hides_counts_for_nothing(name, device):
    x = torch.tensor(np.where(KEPT, VALUES, np.nan), device=device, requires_grad=True)
    found = getattr(torch.masked, name)(x, dim=1, mask=torch.tensor(KEPT, device=device))
    np.testing.assert_allclose(found.detach().cpu(), np.asarray(CASES[name]))
    if found.requires_grad:
        gradient = torch.autograd.grad(found.square().sum(), x)[0].cpu().numpy()
        assert np.isfinite(gradient).all() and not gradient[~KEPT].any()
