/* The Fourier transform, as a back end is asked for it. */
#ifndef TALLOW_CORE_FFT_H
#define TALLOW_CORE_FFT_H

#include "core/backend.h"

enum { MAX_FFT_RANK = 3 };

typedef enum {
    FFT_FORWARD,
    FFT_INVERSE,
    FFT_FROM_REAL, /* forward; the spectrum keeps n / 2 + 1 entries of the last dimension */
    FFT_TO_REAL,   /* inverse, of such a spectrum; whatever in it no real signal could have given is ignored */
} fft_kind;

/* Transforms the last `rank` dimensions of `batch` dense arrays, and does not scale. `in` is left as it is. */
typedef struct fft_args {
    fft_kind kind;
    tl_dtype dtype; /* float32 or float64 */
    int rank;
    int64_t batch, size[MAX_FFT_RANK]; /* of a signal */
    const void *in;
    void *out;
} fft_args;

/* How long the spectrum of a signal is. */
static inline int64_t spectrum_length(fft_kind kind, int64_t length) {
    return kind == FFT_FROM_REAL || kind == FFT_TO_REAL ? length / 2 + 1 : length;
}

#endif
