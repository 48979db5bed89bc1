#include "exec/segment.h"

#include "core/segment.h"
#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

enum { TABLE, INDICES, STARTS, WEIGHTS, OTHERS, OWNERS, INPUTS };

static tl_tensor *push_segment(tl_ints size, tl_tensor *in[INPUTS], int64_t count, int64_t skipped, bool maxima) {
    tl_tensor *out = exec_empty(size, maxima ? TL_INT64 : math_dtype(in[TABLE]->dtype), in[TABLE]->device);
    if (!out) return NULL;
    LOCK(q, queue_of(out->device));
    if (prepare(q, (tl_tensors){INPUTS, in}) != TL_OK) return NULL;
    segment_args args = {.dtype = in[TABLE]->dtype,
                         .table_rows = in[TABLE]->size[0],
                         .width = in[TABLE]->size[1],
                         .entries = numel(in[INDICES]),
                         .count = count,
                         .skipped = skipped,
                         .maxima = maxima};
    if (numel(out) == 0 || args.entries == 0 || args.width == 0)
        return exec_copy(out, tl_integer(maxima ? -1 : 0)) ? NULL : out;
    if (args.table_rows == 0 || count == 0)
        return tl_fail(TL_ERR_INDEX, "every index is out of range for a table with no rows"), NULL;
    for (int i = 0; i < INPUTS; i++)
        if (given(in[i])) in[i] = dense_input(q, in[i], row_major_order());
    tl_status status = push_primitive(q, DO_segment, &args, sizeof args, (double)args.entries * (double)args.width,
                                      BINDINGS({in[TABLE], &args.table, false}, {in[INDICES], &args.indices, false},
                                               {in[STARTS], &args.starts, false}, {in[WEIGHTS], &args.weights, false},
                                               {in[OTHERS], &args.others, false}, {in[OWNERS], &args.owners, false},
                                               {out, &args.out, true}));
    return status == TL_OK ? out : NULL;
}

tl_tensor *exec_segment_sum(tl_tensor *table, tl_tensor *indices, tl_tensor *starts, tl_tensor *weights,
                            int64_t skipped) {
    if (!table || !indices || !starts || !weights) return NULL;
    tl_tensor *in[INPUTS] = {table, indices, starts, weights, TL_NONE, TL_NONE};
    return push_segment(SHAPE(numel(starts) - 1, table->size[1]), in, numel(starts) - 1, skipped, false);
}

tl_tensor *exec_segment_maxima(tl_tensor *table, tl_tensor *indices, tl_tensor *starts, int64_t skipped) {
    if (!table || !indices || !starts) return NULL;
    tl_tensor *in[INPUTS] = {table, indices, starts, TL_NONE, TL_NONE, TL_NONE};
    return push_segment(SHAPE(numel(starts) - 1, table->size[1]), in, numel(starts) - 1, skipped, true);
}

tl_tensor *exec_row_dots(tl_tensor *table, tl_tensor *indices, tl_tensor *others, tl_tensor *owners, int64_t skipped) {
    if (!table || !indices || !others || !owners) return NULL;
    tl_tensor *in[INPUTS] = {table, indices, TL_NONE, TL_NONE, others, owners};
    return push_segment(SHAPE(numel(indices)), in, others->size[0], skipped, false);
}
