/* Fourier transforms of any length, short-time transforms, and windows. */
#ifndef TALLOW_FFT_H
#define TALLOW_FFT_H

#include "tallow/base.h"

/* The signal is first cut or padded with zeros to `length`, unless that is TL_ABSENT. `norm` is "backward" or NULL,
 * "forward" or "ortho". The r transforms have a real signal and half a spectrum, and the h ones the reverse. */
TL_API tl_tensor *tl_fft(tl_tensor *x, int64_t length, int64_t dim, const char *norm);
TL_API tl_tensor *tl_ifft(tl_tensor *x, int64_t length, int64_t dim, const char *norm);
TL_API tl_tensor *tl_rfft(tl_tensor *x, int64_t length, int64_t dim, const char *norm);
TL_API tl_tensor *tl_irfft(tl_tensor *x, int64_t length, int64_t dim, const char *norm);
TL_API tl_tensor *tl_hfft(tl_tensor *x, int64_t length, int64_t dim, const char *norm);
TL_API tl_tensor *tl_ihfft(tl_tensor *x, int64_t length, int64_t dim, const char *norm);

/* The same along several dimensions, of which the last is the halved one. Either list may be TL_NO_INTS, and a length
 * of -1 is one that is left out. Without dims, they are the last ones, or all. */
TL_API tl_tensor *tl_fftn(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm);
TL_API tl_tensor *tl_ifftn(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm);
TL_API tl_tensor *tl_rfftn(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm);
TL_API tl_tensor *tl_irfftn(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm);
TL_API tl_tensor *tl_hfftn(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm);
TL_API tl_tensor *tl_ihfftn(tl_tensor *x, tl_ints lengths, tl_ints dims, const char *norm);

/* The frequency of each entry of a spectrum, for samples that are `spacing` apart. */
TL_API tl_tensor *tl_fftfreq(int64_t length, double spacing, tl_options options);
TL_API tl_tensor *tl_rfftfreq(int64_t length, double spacing, tl_options options);

/* These move frequency zero to the middle, and back. */
TL_API tl_tensor *tl_fftshift(tl_tensor *x, tl_ints dims);
TL_API tl_tensor *tl_ifftshift(tl_tensor *x, tl_ints dims);

/* How a signal is cut into frames. */
typedef struct tl_stft_options {
    int64_t n_fft;
    int64_t hop_length, win_length; /* TL_ABSENT gives n_fft / 4 and n_fft */
    bool center;                    /* frame t has sample t * hop_length in its middle */
    bool normalized;
    bool onesided;        /* the spectra have n_fft / 2 + 1 entries; only for a real signal and window */
    const char *pad_mode; /* of tl_pad, for `center`; NULL is "reflect" */
    bool align_to_window; /* without `center`: the window, rather than the frame, starts at that sample */
} tl_stft_options;

/* ([batch,] samples) gives complex ([batch,] frequencies, frames). The window may be TL_NONE. */
TL_API tl_tensor *tl_stft(tl_tensor *x, tl_tensor *window, tl_stft_options options);

/* The signal whose tl_stft is nearest to the spectra, cut or padded to `length` unless that is TL_ABSENT. */
TL_API tl_tensor *tl_istft(tl_tensor *spectra, tl_tensor *window, tl_stft_options options, int64_t length,
                           bool return_complex);

/* A periodic window is the symmetric one that is one longer, without its last entry. See also tl_hamming_window. */
TL_API tl_tensor *tl_bartlett_window(int64_t length, bool periodic, tl_options options);
TL_API tl_tensor *tl_blackman_window(int64_t length, bool periodic, tl_options options);
TL_API tl_tensor *tl_kaiser_window(int64_t length, bool periodic, double beta, tl_options options);
TL_API tl_tensor *tl_gaussian_window(int64_t length, bool periodic, double std, tl_options options);

/* Half a turn of a sine. */
TL_API tl_tensor *tl_sine_window(int64_t length, bool periodic, tl_options options);

/* exp(-|i - center| / tau), where a center of NaN is the middle. */
TL_API tl_tensor *tl_exponential_window(int64_t length, bool periodic, double center, double tau, tl_options options);

/* w[0] - w[1] cos(angle) + w[2] cos(2 angle) - ... over one turn. */
TL_API tl_tensor *tl_cosine_sum_window(int64_t length, bool periodic, const double *weights, int count,
                                       tl_options options);

#endif
