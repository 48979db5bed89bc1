#include "exec/selection.h"

#include "core/selection.h"
#include "exec/exec.h"
#include "exec/kernel.h"
#include "exec/layout.h"
#include "exec/map.h"
#include "exec/primitive.h"

enum { SHORTEST_CHUNK = 4096, MOST_CHUNKS = 1024 }; /* of a mask */

static tl_tensor *row_major(queue *q, tl_tensor *t) { return given(t) ? dense_input(q, t, row_major_order()) : t; }

/* `width` positions for each row. */
static tl_tensor *push_select(tl_tensor *x, tl_tensor *ranks, int64_t width, select_args args) {
    if (!x) return NULL;
    dim_list size = to_list(sizes(x));
    size.items[x->ndim - 1] = width;
    tl_tensor *out = exec_empty(as_ints(&size), TL_INT64, x->device);
    if (!out) return NULL;
    LOCK(q, queue_of(x->device));
    if (prepare(q, TL_TENSORS(x, ranks)) != TL_OK) return NULL;
    if (numel(out) == 0) return out;
    args.dtype = x->dtype;
    args.length = x->size[x->ndim - 1];
    args.rows = numel(x) / args.length;
    args.each = args.all ? 1 : width;
    tl_status status =
        push_primitive(q, DO_select, &args, sizeof args, 4 * (double)numel(x),
                       BINDINGS({row_major(q, x), &args.in, false}, {row_major(q, ranks), &args.ranks, false},
                                {out, &args.positions, true}));
    return status == TL_OK ? out : NULL;
}

tl_tensor *exec_select_one(tl_tensor *x, int64_t rank) {
    return push_select(x, TL_NONE, 1, (select_args){.rank = rank});
}

tl_tensor *exec_select(tl_tensor *x, tl_tensor *ranks) {
    return ranks ? push_select(x, ranks, ranks->size[ranks->ndim - 1], (select_args){0}) : NULL;
}

tl_tensor *exec_select_first(tl_tensor *x, int64_t count, bool descending) {
    return push_select(x, TL_NONE, count, (select_args){.rank = count - 1, .descending = descending, .all = true});
}

static tl_tensor *searchable(tl_tensor *t) {
    if (!t || itemsize(t->dtype) >= 4) return t;
    tl_dtype wide = is_floating(t->dtype) ? TL_FLOAT32 : TL_INT32;
    return exec_map(FN_copy, wide, wide, TL_TENSORS(t));
}

tl_tensor *exec_search(tl_tensor *sorted, tl_tensor *values, bool right) {
    if (!(sorted = searchable(sorted)) || !(values = searchable(values))) return NULL;
    tl_tensor *out = exec_empty(sizes(values), TL_INT64, sorted->device);
    if (!out) return NULL;
    LOCK(q, queue_of(out->device));
    if (prepare(q, TL_TENSORS(sorted, values)) != TL_OK) return NULL;
    if (numel(out) == 0 || numel(sorted) == 0) return exec_copy(out, tl_integer(0)) == TL_OK ? out : NULL;
    search_args args = {.dtype = sorted->dtype, .length = sorted->size[sorted->ndim - 1], .right = right};
    args.rows = numel(sorted) / args.length;
    args.each = numel(values) / args.rows;
    tl_status status = push_primitive(q, DO_search, &args, sizeof args, 16 * (double)numel(values),
                                      BINDINGS({row_major(q, sorted), &args.sorted, false},
                                               {row_major(q, values), &args.values, false}, {out, &args.counts, true}));
    return status == TL_OK ? out : NULL;
}

static tl_status push_compact(compact_args args, tl_tensor **mask, tl_tensor *counts, tl_tensor *values, tl_pair out) {
    LOCK(q, queue_of((*mask)->device));
    TRY(prepare(q, TL_TENSORS(*mask, values)));
    *mask = row_major(q, *mask);
    return push_primitive(q, DO_compact, &args, sizeof args, (double)args.length,
                          BINDINGS({*mask, &args.mask, false}, {counts, &args.counts, args.counting},
                                   {row_major(q, values), &args.values, false}, {out.first, &args.out, true},
                                   {out.second, &args.positions, true}));
}

tl_pair exec_compact(tl_tensor *mask, tl_tensor *values, bool with_positions) {
    if (!mask || !values) return (tl_pair){0};
    tl_pair out = {TL_NONE, TL_NONE};
    compact_args args = {.dtype = given(values) ? values->dtype : TL_BOOL, .length = numel(mask), .counting = true};
    args.chunk_length = round_up(args.length / MOST_CHUNKS + 1, SHORTEST_CHUNK);
    int64_t chunks = ceil_div(args.length, args.chunk_length), hits[MOST_CHUNKS];
    tl_tensor *counts = exec_empty(SHAPE(chunks), TL_INT64, mask->device);
    if (chunks && (push_compact(args, &mask, counts, TL_NONE, out) || exec_read(counts, hits))) return (tl_pair){0};
    for (int64_t i = 0; i < chunks; i++) args.total += hits[i];
    args.counting = false;
    if (given(values)) out.first = exec_empty(SHAPE(args.total), values->dtype, mask->device);
    if (with_positions) out.second = exec_empty(SHAPE(args.total), TL_INT64, mask->device);
    if (!out.first || !out.second) return (tl_pair){0};
    return args.total == 0 || push_compact(args, &mask, counts, values, out) == TL_OK ? out : (tl_pair){0};
}

/* A gather with no index. */
tl_status exec_reverse(tl_tensor *out, tl_tensor *x, uint32_t dims) {
    if (!(out = as_bits(out)) || !(x = as_bits(x))) return tl_last_status();
    if (numel(x) == 0) return TL_OK;
    LOCK(q, queue_of(x->device));
    TRY(prepare(q, TL_TENSORS(out, x)));
    index_args args = {.dense.dtype = x->dtype, .table.dtype = x->dtype};
    location to = locate(out), from = locate(x);
    for (int i = 0; i < x->ndim; i++) {
        args.dense.stride[i] = to.stride[i];
        args.table.stride[i] = dims >> i & 1 ? -from.stride[i] : from.stride[i];
    }
    dim_list size = to_list(sizes(x));
    dim_order order = order_by_strides(sizes(x), (const int64_t *[]){to.stride}, 1);
    merge_dims(&size, order, -1, (int64_t *[]){args.dense.stride, args.table.stride}, 2);
    args.ndim = size.count;
    memcpy(args.size, size.items, size.count * sizeof(int64_t));
    return push_primitive(q, DO_gather, &args, sizeof args, (double)numel(x),
                          BINDINGS({x, &args.table.data, false}, {out, &args.dense.data, true}));
}
