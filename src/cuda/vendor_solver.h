/* The part of cuSOLVER that Tallow calls, and of the cuBLAS that it brings with it, in the form of vendor.h. */
#ifndef TALLOW_CUDA_VENDOR_SOLVER_H
#define TALLOW_CUDA_VENDOR_SOLVER_H

/* clang-format off */

#define SOLVER_TYPES(X) \
    X(cusolverDnHandle_t, struct cusolverDnContext *) \
    X(cusolverDnParams_t, struct cusolverDnParams *) \
    X(cublasHandle_t, struct cublasContext *)

#define SOLVER_CONSTANTS(X) \
    X(CUDA_C_32F, 4) \
    X(CUDA_C_64F, 5) \
    X(CUBLAS_OP_N, 0) \
    X(CUBLAS_SIDE_LEFT, 0) \
    X(CUBLAS_FILL_MODE_LOWER, 0) \
    X(CUBLAS_FILL_MODE_UPPER, 1) \
    X(CUBLAS_DIAG_NON_UNIT, 0) \
    X(CUBLAS_DIAG_UNIT, 1) \
    X(CUSOLVER_EIG_MODE_NOVECTOR, 0) \
    X(CUSOLVER_EIG_MODE_VECTOR, 1) \
    X(MAJOR_VERSION, 0) \
    X(MINOR_VERSION, 1) \
    X(PATCH_LEVEL, 2)

/* The functions for one type T, with its letter L and its real type R. Two have other names if T is complex. */
#define SOLVER_FUNCTIONS_OF(X, L, T, R, orgqr, syevd) \
    X(unsigned, cusolverDn##L##getrf_bufferSize, , (cusolverDnHandle_t, int, int, T *, int, int *)) \
    X(unsigned, cusolverDn##L##getrf, , (cusolverDnHandle_t, int, int, T *, int, T *, int *, int *)) \
    X(unsigned, cusolverDn##L##potrf_bufferSize, , (cusolverDnHandle_t, unsigned, int, T *, int, int *)) \
    X(unsigned, cusolverDn##L##potrf, , (cusolverDnHandle_t, unsigned, int, T *, int, T *, int, int *)) \
    X(unsigned, cusolverDn##L##sytrf_bufferSize, , (cusolverDnHandle_t, int, T *, int, int *)) \
    X(unsigned, cusolverDn##L##sytrf, , (cusolverDnHandle_t, unsigned, int, T *, int, int *, T *, int, int *)) \
    X(unsigned, cusolverDn##L##geqrf_bufferSize, , (cusolverDnHandle_t, int, int, T *, int, int *)) \
    X(unsigned, cusolverDn##L##geqrf, , (cusolverDnHandle_t, int, int, T *, int, T *, T *, int, int *)) \
    X(unsigned, cusolverDn##L##orgqr##_bufferSize, , (cusolverDnHandle_t, int, int, int, const T *, int, const T *, \
        int *)) \
    X(unsigned, cusolverDn##L##orgqr, , (cusolverDnHandle_t, int, int, int, T *, int, const T *, T *, int, int *)) \
    X(unsigned, cusolverDn##L##syevd##_bufferSize, , (cusolverDnHandle_t, unsigned, unsigned, int, const T *, int, \
        const R *, int *)) \
    X(unsigned, cusolverDn##L##syevd, , (cusolverDnHandle_t, unsigned, unsigned, int, T *, int, R *, T *, int, int *)) \
    X(unsigned, cusolverDn##L##gesvd_bufferSize, , (cusolverDnHandle_t, int, int, int *)) \
    X(unsigned, cusolverDn##L##gesvd, , (cusolverDnHandle_t, signed char, signed char, int, int, T *, int, R *, T *, \
        int, T *, int, T *, int, R *, int *)) \
    X(unsigned, cublas##L##trsm, _v2, (cublasHandle_t, unsigned, unsigned, unsigned, unsigned, int, int, const T *, \
        const T *, int, T *, int)) \
    X(unsigned, cublas##L##geam, , (cublasHandle_t, unsigned, unsigned, int, int, const T *, const T *, int, \
        const T *, const T *, int, T *, int))

#define SOLVER_FUNCTIONS(X) \
    X(unsigned, cusolverGetProperty, , (unsigned, int *)) \
    X(unsigned, cusolverDnCreate, , (cusolverDnHandle_t *)) \
    X(unsigned, cusolverDnCreateParams, , (cusolverDnParams_t *)) \
    X(unsigned, cusolverDnSetStream, , (cusolverDnHandle_t, CUstream)) \
    X(unsigned, cublasCreate, _v2, (cublasHandle_t *)) \
    X(unsigned, cublasSetStream, _v2, (cublasHandle_t, CUstream)) \
    X(unsigned, cusolverDnXsytrs_bufferSize, , (cusolverDnHandle_t, unsigned, int64_t, int64_t, unsigned, \
        const void *, int64_t, const int64_t *, unsigned, void *, int64_t, size_t *, size_t *)) \
    X(unsigned, cusolverDnXsytrs, , (cusolverDnHandle_t, unsigned, int64_t, int64_t, unsigned, const void *, int64_t, \
        const int64_t *, unsigned, void *, int64_t, void *, size_t, void *, size_t, int *)) \
    SOLVER_FUNCTIONS_OF(X, S, float, float, orgqr, syevd) \
    SOLVER_FUNCTIONS_OF(X, D, double, double, orgqr, syevd) \
    SOLVER_FUNCTIONS_OF(X, C, struct float2, float, ungqr, heevd) \
    SOLVER_FUNCTIONS_OF(X, Z, struct double2, double, ungqr, heevd)

/* These came with cuSOLVER 11.7.1, and are NULL before it. */
#define SOLVER_LATER_FUNCTIONS(X) \
    X(unsigned, cusolverDnXgeev_bufferSize, , (cusolverDnHandle_t, cusolverDnParams_t, unsigned, unsigned, int64_t, \
        unsigned, const void *, int64_t, unsigned, const void *, unsigned, const void *, int64_t, unsigned, \
        const void *, int64_t, unsigned, size_t *, size_t *)) \
    X(unsigned, cusolverDnXgeev, , (cusolverDnHandle_t, cusolverDnParams_t, unsigned, unsigned, int64_t, unsigned, \
        void *, int64_t, unsigned, void *, unsigned, void *, int64_t, unsigned, void *, int64_t, unsigned, void *, \
        size_t, void *, size_t, int *))

/* clang-format on */

/* cuComplex and cuDoubleComplex. */
struct float2;
struct double2;

#endif
