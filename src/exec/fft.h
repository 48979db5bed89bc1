/* Queueing Fourier transforms. */
#ifndef TALLOW_EXEC_FFT_H
#define TALLOW_EXEC_FFT_H

#include "core/fft.h"
#include "core/tensor.h"

/* Transforms the last `rank` dimensions of x, of which the last has `length` in the signal, to a contiguous result. */
tl_tensor *exec_fft(fft_kind kind, tl_tensor *x, int rank, int64_t length);

#endif
