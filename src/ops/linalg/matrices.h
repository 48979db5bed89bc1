/* What the ops of linear algebra share. Their gradients are formulas in these same ops, and so have gradients too. In
 * the comments, x' is the gradient at x. */
#ifndef TALLOW_OPS_LINALG_MATRICES_H
#define TALLOW_OPS_LINALG_MATRICES_H

#include "exec/decomposition.h"
#include "ops/layer.h"

/* Arguments */

/* t, as float32 under autocast, once it is known to hold matrices, or square ones, of a dtype that LAPACK has. */
tl_tensor *as_matrices(tl_tensor *t);
tl_tensor *as_square(tl_tensor *t);

/* The same for the right side of a system with the matrices a, which also settles that the batches broadcast. */
tl_tensor *as_right_side(const tl_tensor *a, tl_tensor *b, bool left);

/* Whether b is one vector, or one for each of the matrices a. */
bool holds_vectors(const tl_tensor *a, const tl_tensor *b);

/* Shapes */

static inline int64_t rows_of(const tl_tensor *t) { return t->size[t->ndim - 2]; }
static inline int64_t columns_of(const tl_tensor *t) { return t->size[t->ndim - 1]; }
static inline int64_t diagonal_length(const tl_tensor *t) { return min64(rows_of(t), columns_of(t)); }
static inline tl_ints batch_of(const tl_tensor *t) { return (tl_ints){t->ndim - 2, t->size}; }

/* The batch of the matrices a, followed by at most two more sizes. */
dim_list batch_and(const tl_tensor *a, tl_ints sizes);

/* t, whose last `inner` dimensions are its own, for each of the matrices a. */
tl_tensor *for_each_of(const tl_tensor *a, tl_tensor *t, int inner);

/* Stands for a result that was not asked for. */
tl_tensor *nothing(const tl_tensor *a, tl_dtype dtype);

/* Formulas */

static inline tl_tensor *transposed(tl_tensor *t) { return tl_transpose(t, -2, -1); }
static inline tl_tensor *diagonal_of(tl_tensor *t) { return tl_diagonal(t, 0, -2, -1); }
static inline tl_tensor *as_row(tl_tensor *v) { return tl_unsqueeze(v, -2); }
static inline tl_tensor *as_column(tl_tensor *v) { return tl_unsqueeze(v, -1); }
static inline tl_tensor *as_scale(tl_tensor *number) { return as_column(as_column(number)); }
static inline tl_tensor *first_rows(tl_tensor *t, int64_t count) { return tl_narrow(t, -2, 0, count); }
static inline tl_tensor *first_columns(tl_tensor *t, int64_t count) { return tl_narrow(t, -1, 0, count); }
static inline tl_tensor *later_rows(tl_tensor *t, int64_t start) { return tl_slice(t, -2, start, TL_ABSENT, 1); }
static inline tl_tensor *later_columns(tl_tensor *t, int64_t start) { return tl_slice(t, -1, start, TL_ABSENT, 1); }

static inline double precision_of(tl_dtype dtype) { return real_dtype(dtype) == TL_FLOAT64 ? 0x1p-52 : 0x1p-23; }

/* The product of matrices at their full precision, whatever autocast and the setting for TF32 say. */
tl_tensor *times(tl_tensor *a, tl_tensor *b);

/* One identity matrix with as many columns as the matrices a. */
tl_tensor *identity_for(const tl_tensor *a);

/* Square matrices with other diagonals. Either argument but `model` may be a number. */
tl_tensor *with_diagonals(const tl_tensor *model, tl_tensor *diagonals, tl_tensor *others);

/* a^-1 b and b a^-1 for a triangular a, whose other triangle is not read. Nothing is checked. */
typedef enum { LOWER, UPPER, UNIT_LOWER, UNIT_UPPER } triangle;
tl_tensor *divided_left(tl_tensor *a, triangle shape, tl_tensor *b);
tl_tensor *divided_right(tl_tensor *a, triangle shape, tl_tensor *b);

/* The LU decomposition as tl_lu_factor gives it, but with no history. Its members are NULL on failure. */
typedef struct {
    tl_tensor *factors, *pivots, *info;
} lu_parts;

lu_parts lu_of(tl_tensor *a, bool pivot);

/* a^-1 b or a^-H b by the factors of a. The first has a gradient at the factors, and the second at a itself. */
tl_tensor *divided_by_factors(lu_parts lu, tl_tensor *b, bool adjoint);
tl_tensor *solved(tl_tensor *a, lu_parts lu, tl_tensor *b, bool adjoint);

/* The primitive */

/* The operands of exec_decompose: a column-major copy of the matrices, room for their INFO, and no others yet. */
typedef struct {
    tl_tensor *t[DECOMPOSITION_OPERANDS];
} operands;

operands operands_for(tl_tensor *matrices);

/* New tensors with no history: a column-major copy, and room for something for each of the matrices a. */
tl_tensor *column_major(tl_tensor *t);
tl_tensor *room_for_each_of(const tl_tensor *a, tl_ints size, tl_dtype dtype);

/* Runs a kind that factors the matrices a. If one holds a NaN, so do its factors. */
tl_status factorize(decomposition_args how, tl_tensor *a, operands *job);

/* Runs a kind that finds values, and fails unless the matrices were finite and it converged. */
tl_status iterate(decomposition_args how, tl_tensor *matrices, operands *results);

/* Failures */

/* The largest element, or 0 if there is none or it is on the meta device. All that the host decides goes by this. */
tl_status read_largest(tl_tensor *t, double *largest);

/* Fails for the first matrix whose `info` is not 0. The message is `fault` and that number. */
tl_status check_info(tl_tensor *info, const char *fault);
#define SINGULAR "is singular: elimination met a zero on the diagonal in row"

/* For each row of a mask, where it is first true, counted from 1, or 0. */
tl_tensor *first_place(tl_tensor *mask);

/* Gradients */

/* A saved tensor as it was, not conjugated. */
static inline tl_tensor *kept(const backward *b, int index) { return tl_saved(b->node, index); }

/* For a rule that has saved a matrix, its factors and its pivots, in that order. */
static inline lu_parts kept_factors(const backward *b) { return (lu_parts){kept(b, 1), kept(b, 2), TL_NONE}; }

/* The rule of a result that has no gradient. Its attribute is the reason. */
void refusing_grad(const backward *b, tl_tensor *g, tl_tensor **d);

/* A new tensor with no history gets that of a formula that has the same value, and is then never computed. */
tl_tensor *with_history_of(tl_tensor *value, tl_tensor *formula);

/* Complex vectors are unique only up to a phase. Fails unless the loss's slopes along those phases vanish. */
tl_status check_phase_is_free(tl_tensor *slopes);

#endif
