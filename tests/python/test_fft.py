"""Fourier transforms against NumPy, short-time transforms against their definition, and windows against formulas."""

import numpy as np
import pytest
import torch

TRANSFORMS = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]


def signal_for(name, shape, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return real if name.startswith(("rfft", "ihfft")) else real + 1j * imag


def assert_near(got, want, tolerance=1e-13):
    assert got.shape == want.shape
    assert np.sum(abs(got.detach().cpu().numpy() - want) ** 2) <= tolerance**2 * np.sum(abs(want) ** 2)


def check(name, values, device, *args, **keywords):
    """In both precisions. The input must stay as it was."""
    want = getattr(np.fft, name)(values, *args, **keywords)
    for single in (False, True):
        x = torch.tensor(values, device=device)
        x = x.to(torch.complex64 if x.is_complex() else torch.float32) if single else x
        before = x.clone()
        assert_near(getattr(torch.fft, name)(x, *args, **keywords), want, 2e-6 if single else 1e-13)
        assert torch.equal(x, before)


@pytest.mark.parametrize("name", TRANSFORMS[:4])
def test_every_short_length(name, device):
    for n in range(1, 66) if device == "cpu" else (1, 2, 3, 8, 53):
        check(name, signal_for(name, (19, n // 2 + 1 if name == "irfft" else n)), device, n)


@pytest.mark.parametrize("name", TRANSFORMS[:4])
@pytest.mark.parametrize("lines, n", [(1, 512), (1, 514), (2, 1050), (1, 2209), (35, 400), (17, 2048), (20, 1009),
                                      (70, 1215), (1, 1 << 16), (3, 30030), (18, 10_000), (1, 40_009)])  # fmt: skip
def test_long_and_prime_lengths(name, lines, n, device):
    check(name, signal_for(name, (lines, n // 2 + 1 if name == "irfft" else n)), device, n)


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("norm", [None, "forward", "ortho"])
def test_cut_and_padded_signals_along_any_dimension(name, norm, device):
    for n, dim in [(None, 0), (4, 1), (13, -1)]:
        check(name, signal_for(name, (5, 7, 6)), device, n, dim, norm)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("shape, lengths, dims", [
    ((3, 20, 34), (20, 34), (1, 2)), ((53, 2, 6), (9, 53), (2, 0)), ((2, 4, 5, 6), (3, 5, 8), (1, 2, 3)),
    ((2, 3, 4, 3, 5), (2, 3, 4, 3, 6), (0, 1, 2, 3, 4)), ((59, 1, 4), (59, 1, 4), (0, 1, 2)), ((4, 3), (4, 1), (0, 1)),
])  # fmt: skip
def test_several_dimensions(name, shape, lengths, dims, device):
    check(name, signal_for(name, shape), device, lengths, dims)


def test_hermitian_transforms_in_two_dimensions(device):
    x = signal_for("rfft", (3, 6, 8))
    half = torch.fft.ihfft2(torch.tensor(x, device=device))
    assert_near(half, np.fft.ifft2(x)[..., :5])
    assert_near(torch.fft.hfft2(half), x)


def test_a_line_on_the_cpu_is_not_disturbed_by_its_neighbours():
    x = signal_for("rfft", (4, 32))
    x[1], x[3] = np.nan, x[3] * 1e30
    assert_near(torch.fft.rfft(torch.tensor(x))[::2], np.fft.rfft(x[::2]))


def test_dtypes_and_shapes(device):
    assert torch.fft.fft(torch.arange(4, device=device)).dtype == torch.complex64
    assert torch.fft.hfft(torch.ones(4, dtype=torch.float64, device=device)).dtype == torch.float64
    assert torch.fft.rfft2(torch.ones(2, 4, 6, device="meta")).shape == (2, 4, 4)
    assert torch.fft.fftn(torch.ones(2, device=device), dim=()).tolist() == [1, 1]


@pytest.mark.parametrize("call, error, words", [
    (lambda x: torch.fft.fft(x, 0), RuntimeError, "Invalid number of data points"),
    (lambda x: torch.fft.irfft(x[:, :1]), RuntimeError, "Invalid number of data points"),
    (lambda x: torch.fft.rfft(x * 1j), RuntimeError, "real input"),
    (lambda x: torch.fft.fft(x.bfloat16()), RuntimeError, "Unsupported dtype"),
    (lambda x: torch.fft.fft(x, norm="unit"), RuntimeError, "unit"),
    (lambda x: torch.fft.fftn(x, dim=(0, -2)), RuntimeError, "unique"),
    (lambda x: torch.fft.fftn(x, (2,), (0, 1)), RuntimeError, "same length"),
    (lambda x: torch.fft.fft(x, dim=2), IndexError, "out of range"),
    (lambda x: torch.stft(x, 4, window=x[0, :4]), RuntimeError, "return_complex"),
    (lambda x: torch.stft(x, 4, window=x[0], return_complex=True), RuntimeError, "window"),
    (lambda x: torch.stft(x * 1j, 4, window=x[0, :4], onesided=True), RuntimeError, "onesided"),
    (lambda x: torch.istft(x, 4, window=x[0, :4]), RuntimeError, "complex"),
    (lambda x: torch.istft(x * 1j, 4, window=x[0, :4] * 0), RuntimeError, "window"),
    (lambda x: torch.signal.windows.gaussian(3, std=0), ValueError, "positive"),
    (lambda x: torch.signal.windows.hann(-1), ValueError, "non-negative"),
])  # fmt: skip
def test_bad_arguments_are_named(call, error, words, device):
    with pytest.raises(error, match=words):
        call(torch.ones(3, 8, device=device))


@pytest.mark.parametrize("n", [1, 6, 7])
def test_frequencies_and_shifts(n, device):
    for name in ("fftfreq", "rfftfreq"):
        got = getattr(torch.fft, name)(n, 0.3, dtype=torch.float64, device=device)
        assert_near(got, getattr(np.fft, name)(n, 0.3))
    for name, dims in [("fftshift", None), ("ifftshift", None), ("fftshift", 1)]:
        check(name, signal_for("fft", (3, n)), device, dims)


def spectra_by_definition(x, window, n_fft, hop, center):
    x = np.pad(x, [(0, 0), (n_fft // 2,) * 2], "reflect") if center else x
    before = (n_fft - len(window)) // 2
    window = np.pad(window, (before, n_fft - len(window) - before))
    starts = range(0, x.shape[1] - n_fft + 1, hop)
    return np.stack([np.fft.fft(x[:, start : start + n_fft] * window) for start in starts], -1)


@pytest.mark.parametrize("kind", ["rfft", "fft"])
@pytest.mark.parametrize("n_fft, hop, width, center", [(16, 4, 16, True), (15, 4, 10, True), (12, 5, 12, False)])
def test_stft_and_its_inverse(kind, n_fft, hop, width, center, device):
    values, taper = signal_for(kind, (2, 62)), np.hamming(width)
    x, window = torch.tensor(values, device=device), torch.tensor(taper, device=device)
    spectra = torch.stft(x, n_fft, hop, width, window, center, normalized=True, return_complex=True)
    want = spectra_by_definition(values, taper, n_fft, hop, center) / n_fft**0.5
    assert_near(spectra, want[:, : n_fft // 2 + 1] if kind == "rfft" else want)
    back = torch.istft(spectra, n_fft, hop, width, window, center, True, length=62, return_complex=kind == "fft")
    assert_near(back, values)


WINDOWS = {
    "bartlett": np.bartlett,
    "blackman": np.blackman,
    "hamming": np.hamming,
    "hann": np.hanning,
    "kaiser": lambda n: np.kaiser(n, 12),
    "cosine": lambda n: np.sin(np.pi * (np.arange(n) + 0.5) / n),
    "exponential": lambda n: np.exp(-abs(np.arange(n) - (n - 1) / 2)),
    "gaussian": lambda n: np.exp(-((np.arange(n) - (n - 1) / 2) ** 2) / 2),
}


@pytest.mark.parametrize("name", WINDOWS)
def test_windows(name, device):
    options = {"dtype": torch.float64, "device": device}
    for n in (0, 1, 8, 9):
        assert_near(getattr(torch.signal.windows, name)(n, **options), WINDOWS[name](n))
    assert_near(getattr(torch.signal.windows, name)(8, sym=False, **options), WINDOWS[name](9)[:8])
    if hasattr(torch, f"{name}_window"):
        assert_near(getattr(torch, f"{name}_window")(8, **options), WINDOWS[name](9)[:8])
