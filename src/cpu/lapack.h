/* LAPACK and its BLAS, opened when they are first needed. */
#ifndef TALLOW_CPU_LAPACK_H
#define TALLOW_CPU_LAPACK_H

#include "core/backend.h"

/* X(constant, the routine's name for real matrices, and for complex ones) */
#define LAPACK_ROUTINES(X)        \
    X(GETRF, "getrf", "getrf")    \
    X(POTRF, "potrf", "potrf")    \
    X(SYTRF, "sytrf", "sytrf")    \
    X(HETRF, "sytrf", "hetrf")    \
    X(SYTRS, "sytrs", "sytrs")    \
    X(HETRS, "sytrs", "hetrs")    \
    X(GEQRF, "geqrf", "geqrf")    \
    X(ORGQR, "orgqr", "ungqr")    \
    X(GEQRT3, "geqrt3", "geqrt3") \
    X(GEMQRT, "gemqrt", "gemqrt") \
    X(LARFT, "larft", "larft")    \
    X(SYTRD, "sytrd", "hetrd")    \
    X(STEDC, "stedc", "stedc")    \
    X(SYEVD, "syevd", "heevd")    \
    X(GEEV, "geev", "geev")       \
    X(GESDD, "gesdd", "gesdd")    \
    X(GEMM, "gemm", "gemm")       \
    X(TRSV, "trsv", "trsv")       \
    X(TRSM, "trsm", "trsm")

#define LAPACK_CONSTANT(constant, real, complex) constant,
typedef enum { LAPACK_ROUTINES(LAPACK_CONSTANT) LAPACK_ROUTINE_COUNT } lapack_routine;
#undef LAPACK_CONSTANT

/* Fails with a message that says what to install. The rest may be called once it has succeeded. */
tl_status lapack_open(void);

/* The file that is in use. */
const char *lapack_path(void);

/* Whether its integers have 64 bits. A lone integer can be passed as an int64 either way, on a little-endian machine,
 * if it is not negative. */
bool lapack_is_wide(void);

static inline int32_t lapack_integer(const void *array, int64_t i) {
    return lapack_is_wide() ? (int32_t)((const int64_t *)array)[i] : ((const int32_t *)array)[i];
}

/* The address of 1 or -1 in a dtype. */
static inline const void *lapack_one(tl_dtype dtype, bool negative) {
    static const float floats[2][2] = {{1, 0}, {-1, 0}};
    static const double doubles[2][2] = {{1, 0}, {-1, 0}};
    return real_dtype(dtype) == TL_FLOAT32 ? (const void *)floats[negative] : doubles[negative];
}

/* Fortran takes every argument by address. */
enum { MOST_LAPACK_ARGUMENTS = 18 };
#define LAPACK(routine, dtype, ...) lapack_call(routine, dtype, (const void *[MOST_LAPACK_ARGUMENTS]){__VA_ARGS__})
void lapack_call(lapack_routine routine, tl_dtype dtype, const void **arguments);

/* Sets how many threads of its own the library may use, and gives what to pass to undo that. Some libraries keep this
 * for each calling thread, and some for the process, which may share them with NumPy. */
int lapack_use_threads(int count);

/* One matrix of the batch, of any kind but SWAP_ROWS; for SOLVE_TRIANGULAR, only some of its columns. Any thread may
 * call it, so it reports nothing: false means that memory ran out. */
bool lapack_decompose(const struct decomposition_args *args, int64_t index, int64_t first_column, int64_t columns);

/* The same for a large FACTOR_LU, FACTOR_QR, FORM_Q or FIND_EIGH, which it shares among Tallow's threads if they are
 * free. */
bool goes_by_panels(const struct decomposition_args *args);
bool decompose_by_panels(const struct decomposition_args *args, int64_t index, int threads);
bool eliminate_by_panels(const struct decomposition_args *args, int64_t index, int threads); /* its FACTOR_LU */

#endif
