#include "exec/resize.h"

#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

tl_status exec_resize(resizing how, int dim, tl_tensor *x, tl_tensor *y) {
    if (!x || !y) return tl_last_status();
    LOCK(q, queue_of(x->device));
    TRY(prepare(q, TL_TENSORS(x, y)));
    if (numel(x) == 0 || numel(y) == 0) return exec_copy(y, tl_integer(0));
    dim_order order = channels_last_order(x->ndim);
    bool interleaved = lies_dense(y, order) && (lies_dense(x, order) || !lies_dense(y, row_major_order()));
    if (!interleaved) order = row_major_order();
    resize_args args = {.how = how, .dtype = x->dtype, .out_dtype = y->dtype};
    args.inner = product(x->size + dim + 1, x->ndim - dim - 1) * (interleaved ? x->size[1] : 1);
    args.outer = numel(x) / x->size[dim] / args.inner;
    tl_tensor *in = dense_input(q, x, order), *out = dense_output(q, y, order);
    TRY(push_primitive(q, DO_resize, &args, sizeof args, (double)(numel(x) + numel(y)),
                       BINDINGS({in, &args.in, false}, {out, &args.out, true})));
    return finish_output(y, out);
}
