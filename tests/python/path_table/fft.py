"""Fourier transforms."""

import numpy as np
import torch

from path_table import Row, four_threads


def there_and_back(paths, shape, is_real=True, **options):
    """The lengths of a spectrum, and a filtered signal."""

    def apply(library):
        forward, back = (library.fft.rfft, library.fft.irfft) if is_real else (library.fft.fft, library.fft.ifft)
        return lambda x: (
            abs(forward(x)).sum(-1)[..., None] / x.shape[-1] + back(forward(x) * (1 + 2j), x.shape[-1]).real
        )

    return Row(paths, apply(torch), apply(np), (shape,), **options)


def many_lengths(device):
    for n in [*range(2, 72), 2]:
        got = torch.fft.fft(torch.arange(n, device=device).double())
        np.testing.assert_allclose(got.cpu(), np.fft.fft(np.arange(n)), atol=1e-10)


ROWS = [
    there_and_back("cpu: fft by Bluestein's method", (90, 503), within=four_threads),
    there_and_back("cpu: fft of odd real lines", (40, 945), within=four_threads),
    there_and_back("cpu: fft of folded real lines", (2, 72_000), within=four_threads),
    there_and_back("cpu: fft of folded lines", (1, 50_000), is_real=False, within=four_threads),
    Row(
        "cuda: fft of a copy that is aligned",
        lambda x: torch.fft.rfft(x[1:]).real,
        lambda x: np.fft.rfft(x[1:]).real,
        ((65,),),
    ),
    Row(
        "cuda: fft into room that is aligned",
        lambda x: torch.vmap(lambda row: torch.fft.irfft(row, 9))(x * (1 + 2j)),
        lambda x: np.fft.irfft(x * (1 + 2j), 9),
        ((3, 7),),
    ),
    Row("cuda: fft in place of the oldest plan", many_lengths),
]
