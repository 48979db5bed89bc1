#include "cuda/solver.h"

#include <stdlib.h>

#include "core/decomposition.h"

/* For each device. Only primitives use them, so the queue's lock guards them. */
static struct handles {
    cusolverDnHandle_t solver;
    cusolverDnParams_t options;
    cublasHandle_t blas;
} handles[MAX_GPUS];

/* One matrix of the batch. The workspace is made for the first, and serves them all. */
typedef struct {
    const decomposition_args *args;
    tl_stream *stream;
    const struct handles *with;
    int m, n;
    void *a, *factor, *pivots, *values, *left, *right, *info;
    block *work;
} problem;

static tl_status library_status(unsigned result, const char *function) {
    return result == 0 ? TL_OK : tl_fail(TL_ERR_DEVICE, "cuSOLVER error: %s returned %u", function, result);
}

#define CALL(function, ...) library_status(nv.function(__VA_ARGS__), #function)

/* Calls the function for p's dtype, given the names that it has for real and for complex matrices. */
#define BY_DTYPE(prefix, real, complex, ...)                                              \
    library_status(p->args->dtype == TL_FLOAT32     ? nv.prefix##S##real(__VA_ARGS__)     \
                   : p->args->dtype == TL_FLOAT64   ? nv.prefix##D##real(__VA_ARGS__)     \
                   : p->args->dtype == TL_COMPLEX64 ? nv.prefix##C##complex(__VA_ARGS__)  \
                                                    : nv.prefix##Z##complex(__VA_ARGS__), \
                   #real)
#define SOLVER_PAIR(real, complex, ...) BY_DTYPE(cusolverDn, real, complex, p->with->solver, __VA_ARGS__)
#define SOLVER(name, ...) SOLVER_PAIR(name, name, __VA_ARGS__)
#define BLAS(name, ...) BY_DTYPE(cublas, name, name, p->with->blas, __VA_ARGS__)

static unsigned data_type(tl_dtype dtype) {
    return dtype == TL_FLOAT32     ? CUDA_R_32F
           : dtype == TL_FLOAT64   ? CUDA_R_64F
           : dtype == TL_COMPLEX64 ? CUDA_C_32F
                                   : CUDA_C_64F;
}

/* 0 or 1 in p's dtype, on the host. */
static const void *constant(const problem *p, int value) {
    static _Alignas(16) const float floats[2][2] = {{0, 0}, {1, 0}};
    static _Alignas(16) const double doubles[2][2] = {{0, 0}, {1, 0}};
    return real_dtype(p->args->dtype) == TL_FLOAT32 ? (const void *)floats[value] : doubles[value];
}

static tl_status reserve_bytes(const problem *p, size_t bytes) {
    return p->work->owner ? TL_OK : cuda_allocate(p->stream, bytes + 1, p->work);
}

static tl_status reserve(const problem *p, int64_t elements) {
    if (elements < 0) return tl_fail(TL_ERR_UNSUPPORTED, "a %d x %d matrix is too large for cuSOLVER", p->m, p->n);
    return reserve_bytes(p, elements * itemsize(p->args->dtype));
}

static tl_status factor_lu(const problem *p) {
    int size = 0;
    TRY(SOLVER(getrf_bufferSize, p->m, p->n, p->a, p->m, &size));
    TRY(reserve(p, size));
    return SOLVER(getrf, p->m, p->n, p->a, p->m, p->work->data, p->pivots, p->info);
}

static tl_status factor_cholesky(const problem *p) {
    int size = 0;
    TRY(SOLVER(potrf_bufferSize, CUBLAS_FILL_MODE_LOWER, p->n, p->a, p->n, &size));
    TRY(reserve(p, size));
    return SOLVER(potrf, CUBLAS_FILL_MODE_LOWER, p->n, p->a, p->n, p->work->data, size, p->info);
}

static tl_status factor_ldl(const problem *p) {
    int size = 0;
    TRY(SOLVER(sytrf_bufferSize, p->n, p->a, p->n, &size));
    TRY(reserve(p, size));
    return SOLVER(sytrf, CUBLAS_FILL_MODE_LOWER, p->n, p->a, p->n, p->pivots, p->work->data, size, p->info);
}

static tl_status factor_qr(const problem *p) {
    int size = 0;
    TRY(SOLVER(geqrf_bufferSize, p->m, p->n, p->a, p->m, &size));
    TRY(reserve(p, size));
    return SOLVER(geqrf, p->m, p->n, p->a, p->m, p->values, p->work->data, size, p->info);
}

static tl_status form_q(const problem *p) {
    int size = 0, count = (int)p->args->count;
    TRY(SOLVER_PAIR(orgqr_bufferSize, ungqr_bufferSize, p->m, p->n, count, p->a, p->m, p->values, &size));
    TRY(reserve(p, size));
    return SOLVER_PAIR(orgqr, ungqr, p->m, p->n, count, p->a, p->m, p->values, p->work->data, size, p->info);
}

static unsigned vector_mode(const problem *p) {
    return p->args->vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static tl_status find_eigh(const problem *p) {
    int size = 0;
    unsigned half = CUBLAS_FILL_MODE_LOWER;
    TRY(SOLVER_PAIR(syevd_bufferSize, heevd_bufferSize, vector_mode(p), half, p->n, p->a, p->n, p->values, &size));
    TRY(reserve(p, size));
    return SOLVER_PAIR(syevd, heevd, vector_mode(p), half, p->n, p->a, p->n, p->values, p->work->data, size, p->info);
}

/* After a call that works in the host's memory too. */
static tl_status free_when_done(const problem *p, void *host_work, tl_status status) {
    tl_status waited = DRIVER(cuStreamSynchronize, p->stream->native);
    free(host_work);
    return status == TL_OK ? waited : status;
}

static tl_status find_eig(const problem *p) {
    if (!nv.cusolverDnXgeev)
        return tl_fail(TL_ERR_UNSUPPORTED, "on a GPU this needs cuSOLVER 11.7.1 or later; upgrade it, or use the CPU");
    unsigned type = data_type(p->args->dtype), value_type = data_type(complex_dtype(p->args->dtype));
    size_t device_bytes = 0, host_bytes = 0;
    TRY(CALL(cusolverDnXgeev_bufferSize, p->with->solver, p->with->options, CUSOLVER_EIG_MODE_NOVECTOR, vector_mode(p),
             p->n, type, p->a, p->n, value_type, p->values, type, NULL, p->n, type, p->right, p->n, type, &device_bytes,
             &host_bytes));
    TRY(reserve_bytes(p, device_bytes));
    void *host_work = malloc(host_bytes + 1);
    if (!host_work) return fail_no_memory(host_bytes);
    return free_when_done(p, host_work,
                          CALL(cusolverDnXgeev, p->with->solver, p->with->options, CUSOLVER_EIG_MODE_NOVECTOR,
                               vector_mode(p), p->n, type, p->a, p->n, value_type, p->values, type, NULL, p->n, type,
                               p->right, p->n, type, p->work->data, device_bytes, host_work, host_bytes, p->info));
}

static tl_status find_tall_svd(const problem *p) {
    int size = 0;
    signed char job = (signed char)(!p->args->vectors ? 'N' : p->args->full ? 'A' : 'S');
    SCRATCH unconverged = {0};
    TRY(cuda_allocate(p->stream, p->n * sizeof(double), &unconverged));
    TRY(SOLVER(gesvd_bufferSize, p->m, p->n, &size));
    TRY(reserve(p, size));
    return SOLVER(gesvd, job, job, p->m, p->n, p->a, p->m, p->values, p->left, p->m, p->right, p->n, p->work->data,
                  size, unconverged.data, p->info);
}

/* `to` is rows x columns. */
static tl_status transpose(const problem *p, void *to, const void *from, int rows, int columns) {
    return BLAS(geam, CUBLAS_OP_T, CUBLAS_OP_N, rows, columns, constant(p, 1), from, columns, constant(p, 0), to, rows,
                to, rows);
}

/* cuSOLVER takes no wide matrix. The transpose's factors are the same ones transposed, in the other order. */
static tl_status find_svd(const problem *p) {
    if (p->m >= p->n) return find_tall_svd(p);
    int width = p->args->full ? p->n : p->m;
    int64_t bytes = itemsize(p->args->dtype);
    SCRATCH a = {0};
    SCRATCH left = {0};
    SCRATCH right = {0};
    TRY(cuda_allocate(p->stream, bytes * p->n * p->m, &a));
    if (p->args->vectors) {
        TRY(cuda_allocate(p->stream, bytes * p->n * width, &left));
        TRY(cuda_allocate(p->stream, bytes * p->m * p->m, &right));
    }
    problem tall = *p;
    tall.m = p->n;
    tall.n = p->m;
    tall.a = a.data;
    tall.left = left.data;
    tall.right = right.data;
    TRY(transpose(p, tall.a, p->a, p->n, p->m));
    TRY(find_tall_svd(&tall));
    if (!p->args->vectors) return TL_OK;
    TRY(transpose(p, p->left, tall.right, p->m, p->m));
    return transpose(p, p->right, tall.left, width, p->n);
}

static tl_status solve_triangular(const problem *p) {
    const decomposition_args *args = p->args;
    return BLAS(
        trsm, CUBLAS_SIDE_LEFT, args->upper != args->transposed ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
        args->transposed ? CUBLAS_OP_T : CUBLAS_OP_N, args->unit_diagonal ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,
        p->m, p->n, constant(p, 1), p->factor, p->m, p->a, p->m);
}

static tl_status solve_ldl(const problem *p) {
    unsigned type = data_type(p->args->dtype), half = CUBLAS_FILL_MODE_LOWER;
    size_t device_bytes = 0, host_bytes = 0;
    TRY(CALL(cusolverDnXsytrs_bufferSize, p->with->solver, half, p->m, p->n, type, p->factor, p->m, p->pivots, type,
             p->a, p->m, &device_bytes, &host_bytes));
    TRY(reserve_bytes(p, device_bytes));
    void *host_work = malloc(host_bytes + 1);
    if (!host_work) return fail_no_memory(host_bytes);
    return free_when_done(p, host_work,
                          CALL(cusolverDnXsytrs, p->with->solver, half, p->m, p->n, type, p->factor, p->m, p->pivots,
                               type, p->a, p->m, p->work->data, device_bytes, host_work, host_bytes, p->info));
}

static tl_status open_handles(tl_stream *stream, struct handles *with) {
    TRY(library_open(TL_LIBRARY_CUSOLVER));
    TRY(gpu_enter(gpu_of(stream)));
    if (!with->solver) TRY(CALL(cusolverDnCreate, &with->solver));
    if (!with->options) TRY(CALL(cusolverDnCreateParams, &with->options));
    if (!with->blas) TRY(CALL(cublasCreate, &with->blas));
    TRY(CALL(cusolverDnSetStream, with->solver, stream->native));
    return CALL(cublasSetStream, with->blas, stream->native);
}

tl_status solver_decompose(tl_stream *stream, const decomposition_args *args) {
    static tl_status (*const routines[])(const problem *) = {
        [FACTOR_LU] = factor_lu,
        [FACTOR_CHOLESKY] = factor_cholesky,
        [FACTOR_LDL] = factor_ldl,
        [FACTOR_QR] = factor_qr,
        [FORM_Q] = form_q,
        [FIND_EIGH] = find_eigh,
        [FIND_EIG] = find_eig,
        [FIND_SVD] = find_svd,
        [SOLVE_TRIANGULAR] = solve_triangular,
        [SOLVE_LDL] = solve_ldl,
    };
    if (args->hermitian && is_complex(args->dtype))
        return tl_fail(TL_ERR_UNSUPPORTED, "cuSOLVER has no LDL decomposition of Hermitian matrices; use the CPU");
    struct handles *with = &handles[gpu_of(stream)->index];
    TRY(open_handles(stream, with));
    SCRATCH work = {0};
    for (int64_t i = 0; i < args->batch; i++) {
        problem p = {args, stream, with, (int)args->rows, (int)args->columns, .work = &work};
        void **operands[DECOMPOSITION_OPERANDS] = {&p.a, &p.factor, &p.pivots, &p.values, &p.left, &p.right, &p.info};
        for (int which = 0; which < DECOMPOSITION_OPERANDS; which++) *operands[which] = operand_at(args, which, i);
        TRY(routines[args->kind](&p));
    }
    return TL_OK;
}
