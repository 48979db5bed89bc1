/* Queueing softmax and attention, which a back end may decline. */
#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

static softmax_args softmax_of(const tl_tensor *x, tl_dtype out_dtype) {
    int64_t columns = x->size[x->ndim - 1];
    return (softmax_args){.dtype = x->dtype, .out_dtype = out_dtype, .rows = numel(x) / columns, .columns = columns};
}

bool exec_has_softmax(const tl_tensor *x, int64_t dim) {
    if (!x || x->ndim == 0 || dim != x->ndim - 1 || numel(x) == 0 || !has_arithmetic(x->dtype)) return false;
    const tl_backend *backend = queue_of(x->device)->backend;
    softmax_args args = softmax_of(x, x->dtype);
    return backend && backend->has_softmax(&args);
}

tl_status exec_softmax(tl_tensor *x, bool logarithm, tl_tensor *y, tl_pair terms) {
    if (!x || !y) return tl_last_status();
    LOCK(q, queue_of(x->device));
    softmax_args args = softmax_of(x, given(y) ? y->dtype : x->dtype);
    args.logarithm = logarithm;
    return push_primitive(q, DO_softmax, &args, sizeof args, 4 * (double)numel(x),
                          BINDINGS({dense_input(q, x, row_major_order()), &args.in, false}, {y, &args.out, true},
                                   {terms.first, &args.peak, true}, {terms.second, &args.total, true}));
}

/* Results lie as the query does: mostly with the heads of one position side by side. */
static dim_order order_for(const tl_tensor *query) {
    return query->stride[1] < query->stride[2] ? (dim_order){{0, 2, 1, 3}} : row_major_order();
}

static bool suits(const tl_tensor *t, bool may_repeat) {
    return (locate(t).stride[3] == 1 || t->size[3] == 1) && (may_repeat || !is_expanded(t));
}

/* Copies those of the inputs whose strides do not suit, and describes all the operands. */
static tl_status describe(queue *q, tl_tensor **t, attention_args *args) {
    TRY(prepare(q, (tl_tensors){MASK + 1, t}));
    const int64_t *size = t[QUERY]->size;
    args->dtype = t[QUERY]->dtype;
    args->batch = size[0], args->heads = size[1], args->queries = size[2], args->width = size[3];
    args->keys = t[KEY]->size[2];
    args->masked = given(t[MASK]);
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        const tl_tensor *model = i <= MASK ? t[i] : t[i >= KEY_GRAD ? KEY : QUERY];
        if (!given(model)) continue;
        if (i <= MASK && !suits(t[i], i == MASK) && !(model = t[i] = dense_input(q, t[i], row_major_order())))
            return tl_last_status();
        location at = locate(model);
        dim_list dense = dense_strides(sizes(model), order_for(t[QUERY]));
        for (int d = 0; d < 3; d++)
            args->operands[i].stride[d] = model->size[d] == 1 ? 0 : i <= MASK ? at.stride[d] : dense.items[d];
        args->operands[i].data =
            i <= MASK ? (void *)(at.offset * itemsize(args->dtype) + (uintptr_t)model->storage->data % 64) : NULL;
    }
    return TL_OK;
}

bool exec_has_attention(tl_tensor *inputs[MASK + 1], attention_args how) {
    LOCK(q, queue_of(inputs[QUERY]->device));
    return q->backend && queue_follow_stream(q) == TL_OK && describe(q, inputs, &how) == TL_OK &&
           q->backend->has_attention(q->stream, &how);
}

tl_status exec_attention(tl_tensor *t[ATTENTION_OPERANDS], tl_tensor **statistics, attention_args how) {
    if (!t[QUERY]) return tl_last_status();
    LOCK(q, queue_of(t[QUERY]->device));
    TRY(describe(q, t, &how));
    dim_order order = order_for(t[QUERY]);
    if (!how.backward) *statistics = exec_empty((tl_ints){3, t[QUERY]->size}, TL_FLOAT32, q->device);
    binding bindings[ATTENTION_OPERANDS + 1] = {[ATTENTION_OPERANDS] = {*statistics, &how.statistics, !how.backward}};
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        bool writes = how.backward ? i > OUTPUT_GRAD : i == OUTPUT;
        if (writes)
            t[i] = exec_empty_in(sizes(t[i >= KEY_GRAD ? KEY : QUERY]), order, how.dtype, q->device);
        else if (i >= OUTPUT && !how.backward)
            t[i] = TL_NONE;
        else if (i >= OUTPUT && t[i]) /* the copy of one that starts inside its storage is aligned */
            t[i] =
                dense_input(q, t[i]->offset ? exec_map(FN_copy, how.dtype, how.dtype, TL_TENSORS(t[i])) : t[i], order);
        how.operands[i].data = NULL;
        bindings[i] = (binding){t[i], &how.operands[i].data, writes};
    }
    return push_primitive(q, DO_attention, &how, sizeof how, (double)numel(t[QUERY]) * (double)how.keys, bindings,
                          COUNT_OF(bindings));
}
