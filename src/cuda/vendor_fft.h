/* The part of cuFFT that Tallow calls, in the form of vendor.h. */
#ifndef TALLOW_CUDA_VENDOR_FFT_H
#define TALLOW_CUDA_VENDOR_FFT_H

/* clang-format off */

#define CUFFT_TYPES(X) \
    X(cufftHandle, int)

#define CUFFT_CONSTANTS(X) \
    X(CUFFT_ALLOC_FAILED, 2) \
    X(CUFFT_R2C, 0x2a) \
    X(CUFFT_C2R, 0x2c) \
    X(CUFFT_C2C, 0x29) \
    X(CUFFT_D2Z, 0x6a) \
    X(CUFFT_Z2D, 0x6c) \
    X(CUFFT_Z2Z, 0x69) \
    X(CUFFT_FORWARD, -1) \
    X(CUFFT_INVERSE, 1)

#define CUFFT_FUNCTIONS(X) \
    X(unsigned, cufftGetProperty, , (unsigned, int *)) \
    X(unsigned, cufftCreate, , (cufftHandle *)) \
    X(unsigned, cufftDestroy, , (cufftHandle)) \
    X(unsigned, cufftSetAutoAllocation, , (cufftHandle, int)) \
    X(unsigned, cufftMakePlanMany64, , (cufftHandle, int, long long *, long long *, long long, long long, long long *, \
        long long, long long, unsigned, long long, size_t *)) \
    X(unsigned, cufftSetWorkArea, , (cufftHandle, void *)) \
    X(unsigned, cufftSetStream, , (cufftHandle, CUstream)) \
    X(unsigned, cufftXtExec, , (cufftHandle, void *, void *, int))

/* clang-format on */

#endif
