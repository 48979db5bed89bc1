"""Short-time Fourier transforms, whose defaults depend on their other arguments."""

from __future__ import annotations

from tallow import _C
from tallow._C import Tensor
from tallow._caller import warn
from tallow._core.entrance import make_entries
from tallow._core.methods import extend_tensor

__all__ = ["istft", "stft"]


def stft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
    align_to_window: bool | None = None,
) -> Tensor:
    """The spectra of a signal's overlapping frames, as ([batch,] frequencies, frames)."""
    is_real = not (input.is_complex() or (window is not None and window.is_complex()))
    if return_complex is None and is_real:
        raise RuntimeError("stft requires the return_complex parameter for a real input; pass return_complex=True")
    options = center, normalized, is_real if onesided is None else onesided, pad_mode, bool(align_to_window)
    spectra = _C._stft(input, window, n_fft, hop_length, win_length, *options)
    if return_complex is None or return_complex:
        return spectra
    warn("stft with return_complex=False is deprecated; use view_as_real() on the result")
    return _C.view_as_real(spectra)


def istft(
    input: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool | None = None,
    length: int | None = None,
    return_complex: bool = False,
) -> Tensor:
    """The signal whose stft() is nearest to the input."""
    if onesided is None:
        onesided = input.shape[-2:-1] != (n_fft,)
    return _C._istft(input, window, n_fft, hop_length, win_length, center, normalized, onesided, length, return_complex)


make_entries(globals(), __all__)


class SpectralMethods:
    """The same as methods of Tensor."""

    stft, istft = stft, istft


extend_tensor(vars(SpectralMethods))
