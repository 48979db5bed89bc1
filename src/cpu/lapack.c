/* Each kind of decomposition as calls to LAPACK. */
#include "cpu/lapack.h"

#include <stdlib.h>

#include "core/decomposition.h"
#include "core/integer.h"
#include "cpu/triangular.h"

/* One matrix of the batch. A routine that needs room is called twice: first with lengths of -1, to ask how much. */
typedef struct {
    const decomposition_args *args;
    tl_dtype dtype;
    int64_t m, n, info;
    void *a, *factor, *pivots, *values, *left, *right;
    void *work, *reals, *integers;
    int64_t work_length, real_length, integer_length;
} problem;

static const char *yes_or_no(bool vectors) { return vectors ? "V" : "N"; }

static void factor_lu(problem *p) { LAPACK(GETRF, p->dtype, &p->m, &p->n, p->a, &p->m, p->integers, &p->info); }
static void factor_cholesky(problem *p) { LAPACK(POTRF, p->dtype, "L", &p->n, p->a, &p->n, &p->info); }

static void factor_ldl(problem *p) {
    LAPACK(p->args->hermitian ? HETRF : SYTRF, p->dtype, "L", &p->n, p->a, &p->n, p->integers, p->work, &p->work_length,
           &p->info);
}

static void factor_qr(problem *p) {
    LAPACK(GEQRF, p->dtype, &p->m, &p->n, p->a, &p->m, p->values, p->work, &p->work_length, &p->info);
}

static void form_q(problem *p) {
    LAPACK(ORGQR, p->dtype, &p->m, &p->n, &p->args->count, p->a, &p->m, p->values, p->work, &p->work_length, &p->info);
}

static void find_eigh(problem *p) {
    const char *job = yes_or_no(p->args->vectors), *half = p->args->upper ? "U" : "L";
    if (is_complex(p->dtype))
        LAPACK(SYEVD, p->dtype, job, half, &p->n, p->a, &p->n, p->values, p->work, &p->work_length, p->reals,
               &p->real_length, p->integers, &p->integer_length, &p->info);
    else
        LAPACK(SYEVD, p->dtype, job, half, &p->n, p->a, &p->n, p->values, p->work, &p->work_length, p->integers,
               &p->integer_length, &p->info);
}

static void find_eig(problem *p) {
    const char *job = yes_or_no(p->args->vectors);
    if (is_complex(p->dtype)) {
        LAPACK(GEEV, p->dtype, "N", job, &p->n, p->a, &p->n, p->values, p->left, &p->n, p->right, &p->n, p->work,
               &p->work_length, p->reals, &p->info);
        return;
    }
    int64_t bytes = itemsize(p->dtype);
    char *parts = p->reals;
    LAPACK(GEEV, p->dtype, "N", job, &p->n, p->a, &p->n, parts, parts + p->n * bytes, p->left, &p->n, p->right, &p->n,
           p->work, &p->work_length, &p->info);
    for (int64_t i = 0; i < 2 * p->n; i++)
        memcpy((char *)p->values + i * bytes, parts + (i / 2 + i % 2 * p->n) * bytes, bytes);
}

static void find_svd(problem *p) {
    const char *job = !p->args->vectors ? "N" : p->args->full ? "A" : "S";
    int64_t height = p->args->full ? p->n : min64(p->m, p->n);
    if (is_complex(p->dtype))
        LAPACK(GESDD, p->dtype, job, &p->m, &p->n, p->a, &p->m, p->values, p->left, &p->m, p->right, &height, p->work,
               &p->work_length, p->reals, p->integers, &p->info);
    else
        LAPACK(GESDD, p->dtype, job, &p->m, &p->n, p->a, &p->m, p->values, p->left, &p->m, p->right, &height, p->work,
               &p->work_length, p->integers, &p->info);
}

static void solve_ldl(problem *p) {
    for (int64_t i = 0; !lapack_is_wide() && i < p->m; i++)
        ((int32_t *)p->integers)[i] = (int32_t)((const int64_t *)p->pivots)[i];
    LAPACK(p->args->hermitian ? HETRS : SYTRS, p->dtype, "L", &p->m, &p->n, p->factor, &p->m,
           lapack_is_wide() ? p->pivots : p->integers, p->a, &p->m, &p->info);
}

static const struct {
    void (*run)(problem *);
    bool needs_work;
} routines[] = {
    [FACTOR_LU] = {factor_lu, false},  [FACTOR_CHOLESKY] = {factor_cholesky, false},
    [FACTOR_LDL] = {factor_ldl, true}, [FACTOR_QR] = {factor_qr, true},
    [FORM_Q] = {form_q, true},         [FIND_EIGH] = {find_eigh, true},
    [FIND_EIG] = {find_eig, true},     [FIND_SVD] = {find_svd, true},
    [SOLVE_LDL] = {solve_ldl, false},
};

/* Upper bounds on what the routines document for the arrays that they cannot be asked about. */
static int64_t reals_needed(const decomposition_args *args) {
    int64_t k = short_side(args);
    if (!iterates(args)) return 1;
    bool is_square = is_complex(args->dtype) && args->vectors && args->kind != FIND_EIG;
    return 8 * k + (is_square ? k * max64(5 * k, 2 * (long_side(args) + k)) : 0);
}

static int64_t integers_needed(const decomposition_args *args) {
    return args->kind == SOLVE_LDL ? args->rows : 8 * short_side(args);
}

static bool make_room(problem *p) {
    tl_dtype real = real_dtype(p->dtype);
    p->real_length = reals_needed(p->args);
    p->integer_length = integers_needed(p->args);
    p->reals = malloc(p->real_length * itemsize(real));
    p->integers = malloc(p->integer_length * sizeof(int64_t));
    if (!p->reals || !p->integers) return false;
    if (!routines[p->args->kind].needs_work) return true;
    double answer[2] = {0};
    problem question = *p;
    question.work = answer;
    question.work_length = -1;
    routines[p->args->kind].run(&question);
    p->work_length = (int64_t)(scalar_load(answer, real).real * (1 + 0x1p-22)) + 1; /* a float32 may have rounded it */
    return (p->work = malloc(p->work_length * itemsize(p->dtype))) != NULL;
}

bool lapack_decompose(const decomposition_args *args, int64_t index, int64_t first_column, int64_t columns) {
    problem p = {.args = args, .dtype = args->dtype, .m = args->rows, .n = args->columns};
    void **operands[] = {&p.a, &p.factor, &p.pivots, &p.values, &p.left, &p.right};
    for (int which = MATRIX; which < INFO; which++) *operands[which] = operand_at(args, which, index);
    if (args->kind == SOLVE_TRIANGULAR) {
        triangular_system system = {
            p.dtype, p.m, p.n, p.m, p.a, p.factor, args->upper, args->transposed, args->unit_diagonal};
        if (first_column == 0) *(int32_t *)operand_at(args, INFO, index) = 0;
        return solve_columns(&system, first_column, columns);
    }
    bool has_room = make_room(&p);
    if (has_room) routines[args->kind].run(&p);
    if (has_room && (args->kind == FACTOR_LU || args->kind == FACTOR_LDL))
        for (int64_t i = 0; i < short_side(args); i++) ((int32_t *)p.pivots)[i] = lapack_integer(p.integers, i);
    *(int32_t *)operand_at(args, INFO, index) = (int32_t)p.info;
    free(p.work), free(p.reals), free(p.integers);
    return has_room;
}
