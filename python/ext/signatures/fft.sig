# For tallow.fft and tallow.signal. include/tallow/fft.h describes these.

home: fft
forms: function out

_fft_fft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
    = tl_fft(input, n, dim, norm)
    The discrete Fourier transform, along one dimension.
_fft_fft2(Tensor input, ints? s=None, ints dim=(-2, -1), str? norm=None) -> Tensor
    = tl_fftn(input, s, dim, norm)
    The discrete Fourier transform, along the last two dimensions.
_fft_fftn(Tensor input, ints? s=None, ints? dim=None, str? norm=None) -> Tensor
    = tl_fftn(input, s, dim, norm)
    The discrete Fourier transform, along all dimensions.
_fft_ifft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
    = tl_ifft(input, n, dim, norm)
    The inverse Fourier transform, along one dimension.
_fft_ifft2(Tensor input, ints? s=None, ints dim=(-2, -1), str? norm=None) -> Tensor
    = tl_ifftn(input, s, dim, norm)
    The inverse Fourier transform, along the last two dimensions.
_fft_ifftn(Tensor input, ints? s=None, ints? dim=None, str? norm=None) -> Tensor
    = tl_ifftn(input, s, dim, norm)
    The inverse Fourier transform, along all dimensions.
_fft_rfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
    = tl_rfft(input, n, dim, norm)
    The half spectrum of a real signal, along one dimension.
_fft_rfft2(Tensor input, ints? s=None, ints dim=(-2, -1), str? norm=None) -> Tensor
    = tl_rfftn(input, s, dim, norm)
    The half spectrum of a real signal, along the last two dimensions.
_fft_rfftn(Tensor input, ints? s=None, ints? dim=None, str? norm=None) -> Tensor
    = tl_rfftn(input, s, dim, norm)
    The half spectrum of a real signal, along all dimensions.
_fft_irfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
    = tl_irfft(input, n, dim, norm)
    The real signal that has this half spectrum, along one dimension.
_fft_irfft2(Tensor input, ints? s=None, ints dim=(-2, -1), str? norm=None) -> Tensor
    = tl_irfftn(input, s, dim, norm)
    The real signal that has this half spectrum, along the last two dimensions.
_fft_irfftn(Tensor input, ints? s=None, ints? dim=None, str? norm=None) -> Tensor
    = tl_irfftn(input, s, dim, norm)
    The real signal that has this half spectrum, along all dimensions.
_fft_hfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
    = tl_hfft(input, n, dim, norm)
    The real spectrum of half a Hermitian signal, along one dimension.
_fft_hfft2(Tensor input, ints? s=None, ints dim=(-2, -1), str? norm=None) -> Tensor
    = tl_hfftn(input, s, dim, norm)
    The real spectrum of half a Hermitian signal, along the last two dimensions.
_fft_hfftn(Tensor input, ints? s=None, ints? dim=None, str? norm=None) -> Tensor
    = tl_hfftn(input, s, dim, norm)
    The real spectrum of half a Hermitian signal, along all dimensions.
_fft_ihfft(Tensor input, int? n=None, int dim=-1, str? norm=None) -> Tensor
    = tl_ihfft(input, n, dim, norm)
    The half of a Hermitian signal that has this real spectrum, along one dimension.
_fft_ihfft2(Tensor input, ints? s=None, ints dim=(-2, -1), str? norm=None) -> Tensor
    = tl_ihfftn(input, s, dim, norm)
    The half of a Hermitian signal that has this real spectrum, along the last two dimensions.
_fft_ihfftn(Tensor input, ints? s=None, ints? dim=None, str? norm=None) -> Tensor
    = tl_ihfftn(input, s, dim, norm)
    The half of a Hermitian signal that has this real spectrum, along all dimensions.
_fft_fftfreq(int n, float d=1.0, *, Options) -> Tensor
    = tl_fftfreq(n, d, options)
    The frequencies of fft() for n samples that are d apart.
_fft_rfftfreq(int n, float d=1.0, *, Options) -> Tensor
    = tl_rfftfreq(n, d, options)
    The frequencies of rfft() for n samples that are d apart.

forms: function

_fft_fftshift(Tensor input, ints? dim=None) -> Tensor
    = tl_fftshift(input, dim)
    A spectrum with frequency zero moved to the middle.
_fft_ifftshift(Tensor input, ints? dim=None) -> Tensor
    = tl_ifftshift(input, dim)
    Undoes fftshift().

home: _C

_stft(Tensor input, Tensor? window, int n_fft, int? hop, int? width, bool center, bool normalized, bool onesided, str pad_mode, bool aligned) -> Tensor
    = tl_stft(input, window, (tl_stft_options){n_fft, hop, width, center, normalized, onesided, pad_mode, aligned})
_istft(Tensor input, Tensor? window, int n_fft, int? hop, int? width, bool center, bool normalized, bool onesided, int? length, bool return_complex) -> Tensor
    = tl_istft(input, window, (tl_stft_options){n_fft, hop, width, center, normalized, onesided, NULL, false}, length, return_complex)

bartlett_window(int window_length, bool periodic=True, *, Options) -> Tensor
    A triangle.
blackman_window(int window_length, bool periodic=True, *, Options) -> Tensor
    Blackman's sum of three cosines.
kaiser_window(int window_length, bool periodic=True, float beta=12.0, *, Options) -> Tensor
    Kaiser's window, which a larger beta makes narrower.
_gaussian_window(int length, bool periodic, float std, *, Options) -> Tensor
    = tl_gaussian_window(length, periodic, std, options)
_sine_window(int length, bool periodic, *, Options) -> Tensor
    = tl_sine_window(length, periodic, options)
_exponential_window(int length, bool periodic, float? center, float tau, *, Options) -> Tensor
    = tl_exponential_window(length, periodic, center, tau, options)
_cosine_sum_window(int length, bool periodic, floats weights, *, Options) -> Tensor
    = tl_cosine_sum_window(length, periodic, weights.items, weights.count, options)
