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

bool exec_has_attention(tl_device device, const attention_args *how) {
    LOCK(q, queue_of(device));
    return q->backend && queue_follow_stream(q) == TL_OK && q->backend->has_attention(q->stream, how);
}

enum { ROW_ALIGNMENT = 16 };

static bool suits(const tl_tensor *t, int which) {
    if (which == SEED || which == STATISTICS) return true;
    location at = locate(t);
    if (t->size[3] > 1 && at.stride[3] != 1 && !(which == MASK && at.stride[3] == 0)) return false;
    uintptr_t starts = (uintptr_t)t->storage->data + at.offset * itemsize(t->dtype);
    for (int d = 0; d < 3; d++) starts |= t->size[d] > 1 ? at.stride[d] * itemsize(t->dtype) : 0;
    bool is_close = t->size[2] == 1 || at.stride[2] * itemsize(t->dtype) <= UINT32_MAX;
    return which == MASK || t->size[3] % ATTENTION_WIDTH_UNIT != 0 || (starts % ROW_ALIGNMENT == 0 && is_close);
}

/* The output and the gradients lie as the query does: mostly with the heads of one position side by side. */
static void make_results(tl_tensor **t, const attention_args *how) {
    bool heads_inside = t[QUERY]->stride[3] == 1 && t[QUERY]->stride[1] < t[QUERY]->stride[2];
    dim_order order = heads_inside ? (dim_order){{0, 2, 1, 3}} : row_major_order();
    tl_device device = t[QUERY]->device;
    if (how->form == ATTENTION_FORWARD) {
        t[OUTPUT] =
            exec_empty_in(SHAPE(how->batch, how->heads, how->queries, how->value_width), order, how->dtype, device);
        t[STATISTICS] = exec_empty(SHAPE(how->batch, how->heads, how->queries, 2), TL_FLOAT32, device);
        return;
    }
    for (int i = QUERY; i <= VALUE && how->form == ATTENTION_BACKWARD; i++)
        t[QUERY_GRAD + i] = exec_empty_in(sizes(t[i]), order, how->dtype, device);
    if (how->form == ATTENTION_KEPT || how->mask_grad)
        t[MASK_GRAD] = exec_empty(SHAPE(how->batch, how->heads, how->queries, how->keys),
                                  how->form == ATTENTION_KEPT ? TL_FLOAT32 : how->mask_dtype, device);
}

tl_status exec_attention(tl_tensor *t[ATTENTION_OPERANDS], attention_args how) {
    int inputs = how.form == ATTENTION_BACKWARD ? QUERY_GRAD : OUTPUT;
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        if (i >= inputs) t[i] = TL_NONE;
        if (!t[i]) return tl_last_status();
    }
    LOCK(q, queue_of(t[QUERY]->device));
    TRY(prepare(q, (tl_tensors){inputs, t}));
    make_results(t, &how);
    binding bindings[ATTENTION_OPERANDS];
    for (int i = 0; i < ATTENTION_OPERANDS; i++) {
        if (i < inputs && given(t[i]) && !suits(t[i], i)) {
            tl_tensor *copy = exec_empty(sizes(t[i]), t[i]->dtype, q->device);
            TRY(exec_copy(copy, t[i]));
            t[i] = copy;
        }
        if (!t[i]) return tl_last_status();
        bindings[i] = (binding){t[i], &how.operands[i].data, i >= inputs};
        if (!given(t[i])) continue;
        location at = locate(t[i]);
        for (int d = 0; d < t[i]->ndim; d++) how.operands[i].stride[d] = t[i]->size[d] > 1 ? at.stride[d] : 0;
    }
    return push_primitive(q, DO_attention, &how, sizeof how, (double)numel(t[QUERY]) * (double)how.keys, bindings,
                          COUNT_OF(bindings));
}
