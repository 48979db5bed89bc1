/* The primitive behind linear algebra. This file is compiled as C and by NVRTC, so it includes nothing: its reader
 * supplies the integer types and bool. */
#ifndef TALLOW_CORE_DECOMPOSITION_H
#define TALLOW_CORE_DECOMPOSITION_H

/* Each kind overwrites the MATRIX, of rows x columns, as the LAPACK routine in its comment does. Those that find values
 * are given only finite matrices. */
typedef enum {
    FACTOR_LU,        /* getrf: writes the PIVOTS, or without them swaps no rows */
    FACTOR_CHOLESKY,  /* potrf, of the lower triangle; it may spoil the other, and need not notice a NaN */
    FACTOR_LDL,       /* sytrf or hetrf, of the lower triangle: writes the PIVOTS */
    FACTOR_QR,        /* geqrf: writes the reflectors' scales to VALUES */
    FORM_Q,           /* orgqr: reads `count` scales from VALUES */
    FIND_EIGH,        /* syevd, with both triangles filled: writes rising real VALUES, and leaves the `vectors` */
    FIND_EIG,         /* geev: writes complex VALUES, and the `vectors` to RIGHT in the matrix's own dtype */
    FIND_SVD,         /* gesdd: writes falling real VALUES, and the `vectors` U to LEFT and V^H to RIGHT */
    SWAP_ROWS,        /* laswp: by `count` PIVOTS, the last first if `transposed`; it skips one that is out of range */
    SOLVE_TRIANGULAR, /* trsm: divides from the left by the FACTOR, which is `upper` once it has been `transposed` */
    SOLVE_LDL,        /* sytrs or hetrs: by the FACTOR and valid PIVOTS, which here are int64 */
} decomposition_kind;

enum { MATRIX, FACTOR, PIVOTS, VALUES, LEFT, RIGHT, INFO, DECOMPOSITION_OPERANDS };

/* Matrices are dense and column-major, in float32, float64, complex64 or complex128. Pivots are int32 and count from 1.
 * INFO is an int32 that the kinds with pivots to choose, Cholesky and those that find values set as LAPACK does. */
typedef struct decomposition_args {
    decomposition_kind kind;
    int dtype;
    int64_t batch, rows, columns, count;
    bool upper, transposed, unit_diagonal, hermitian, vectors;
    bool full; /* an SVD's vectors are square */
    struct {
        char *data;
        int64_t step; /* the bytes to the next of the batch, or 0 if all share one */
    } operands[DECOMPOSITION_OPERANDS];
} decomposition_args;

/* An operand of one matrix of the batch, or a null pointer if there is none. */
static inline void *operand_at(const decomposition_args *args, int which, int64_t index) {
    char *data = args->operands[which].data;
    return args->operands[which].step ? data + index * args->operands[which].step : data;
}

static inline int64_t short_side(const decomposition_args *args) {
    return args->rows < args->columns ? args->rows : args->columns;
}

static inline int64_t long_side(const decomposition_args *args) {
    return args->rows + args->columns - short_side(args);
}

/* Whether each column is a problem of its own. */
static inline bool goes_by_columns(const decomposition_args *args) {
    return args->kind == SWAP_ROWS || args->kind == SOLVE_TRIANGULAR;
}

static inline bool iterates(const decomposition_args *args) {
    return args->kind >= FIND_EIGH && args->kind <= FIND_SVD;
}

/* The multiplications for one matrix, roughly. */
static inline double decomposition_work(const decomposition_args *args) {
    int64_t depth = args->kind == SWAP_ROWS ? 1 : args->kind >= SOLVE_TRIANGULAR ? args->rows : short_side(args);
    return (double)args->rows * (double)args->columns * (double)depth;
}

/* Whether small_matrices.h has the kind, and the elements of scratch that it then needs for one matrix. */
static inline bool has_small_form(const decomposition_args *args) {
    return args->kind != FACTOR_LDL && args->kind != SOLVE_LDL && args->kind != FIND_EIG;
}

static inline int64_t small_form_scratch(const decomposition_args *args) {
    int64_t length = long_side(args), count = short_side(args);
    return iterates(args) ? length * (count + (args->full ? length : count)) + count * (count + 2) : 0;
}

#endif
