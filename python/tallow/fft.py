"""Discrete Fourier transforms of any length."""

from tallow._C import _fft_fft as fft
from tallow._C import _fft_fft2 as fft2
from tallow._C import _fft_fftfreq as fftfreq
from tallow._C import _fft_fftn as fftn
from tallow._C import _fft_fftshift as fftshift
from tallow._C import _fft_hfft as hfft
from tallow._C import _fft_hfft2 as hfft2
from tallow._C import _fft_hfftn as hfftn
from tallow._C import _fft_ifft as ifft
from tallow._C import _fft_ifft2 as ifft2
from tallow._C import _fft_ifftn as ifftn
from tallow._C import _fft_ifftshift as ifftshift
from tallow._C import _fft_ihfft as ihfft
from tallow._C import _fft_ihfft2 as ihfft2
from tallow._C import _fft_ihfftn as ihfftn
from tallow._C import _fft_irfft as irfft
from tallow._C import _fft_irfft2 as irfft2
from tallow._C import _fft_irfftn as irfftn
from tallow._C import _fft_rfft as rfft
from tallow._C import _fft_rfft2 as rfft2
from tallow._C import _fft_rfftfreq as rfftfreq
from tallow._C import _fft_rfftn as rfftn

__all__ = [
    "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "hfft2", "hfftn", "ifft", "ifft2", "ifftn",
    "ifftshift", "ihfft", "ihfft2", "ihfftn", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn",
]  # fmt: skip
