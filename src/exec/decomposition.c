#include "exec/decomposition.h"

#include <inttypes.h>

#include "cpu/lapack.h"
#include "exec/layout.h"
#include "exec/primitive.h"
#include "tallow/linalg.h"

dim_order matrix_order(int ndim) {
    dim_order order = row_major_order();
    order.dims[ndim - 2] = (int8_t)(ndim - 1);
    order.dims[ndim - 1] = (int8_t)(ndim - 2);
    return order;
}

static bool is_only_read(decomposition_kind kind, int which) {
    return which == FACTOR || (which == PIVOTS && kind >= SWAP_ROWS) || (which == VALUES && kind == FORM_Q);
}

/* A triangular factor that is row-major serves as it is, as the transpose of a column-major one. */
static tl_tensor *readable(queue *q, decomposition_args *how, int which, tl_tensor *t) {
    if (settle_for(q, t) != TL_OK) return NULL;
    if (which != FACTOR) return dense_input(q, t, row_major_order());
    how->transposed = how->kind == SOLVE_TRIANGULAR && lies_dense(t, row_major_order());
    return how->transposed ? t : dense_input(q, t, matrix_order(t->ndim));
}

tl_status exec_decompose(decomposition_args how, tl_tensor *t[DECOMPOSITION_OPERANDS]) {
    for (int i = 0; i < DECOMPOSITION_OPERANDS; i++)
        if (!t[i]) return tl_last_status();
    TRY(check_same_device((tl_tensors){DECOMPOSITION_OPERANDS, t}));
    const tl_tensor *a = t[MATRIX];
    if (numel(a) == 0) return TL_OK;
    how.dtype = (int)a->dtype;
    how.rows = a->size[a->ndim - 2];
    how.columns = a->size[a->ndim - 1];
    how.batch = numel(a) / how.rows / how.columns;
    bool shares_factor = how.kind == SOLVE_TRIANGULAR && numel(t[FACTOR]) == how.rows * how.rows;
    if (shares_factor && how.batch * how.columns <= INT32_MAX) {
        how.columns *= how.batch;
        how.batch = 1;
    }
    if (long_side(&how) > INT32_MAX)
        return tl_fail(TL_ERR_UNSUPPORTED, "a matrix may have 2^31 - 1 rows and columns, not %" PRId64,
                       long_side(&how));

    LOCK(q, queue_of(a->device));
    binding bindings[DECOMPOSITION_OPERANDS];
    for (int i = 0; i < DECOMPOSITION_OPERANDS; i++) {
        bool reads = is_only_read(how.kind, i);
        tl_tensor *used = reads && given(t[i]) ? readable(q, &how, i, t[i]) : t[i];
        if (!used) return tl_last_status();
        bindings[i] = (binding){used, &how.operands[i].data, !reads};
        if (!given(used)) continue;
        int64_t each = !reads        ? numel(used) / how.batch
                       : i == FACTOR ? how.rows * how.rows
                                     : used->size[used->ndim - 1];
        how.operands[i].step = numel(used) == each ? 0 : each * itemsize(used->dtype);
        if (reads && i != FACTOR) how.count = each;
    }
    return push_primitive(q, DO_decompose, &how, sizeof how, (double)how.batch * decomposition_work(&how), bindings,
                          COUNT_OF(bindings));
}

const char *tl_lapack_path(void) {
    LOCK(q, queue_of((tl_device){TL_CPU, 0}));
    return lapack_open() == TL_OK ? lapack_path() : NULL;
}
