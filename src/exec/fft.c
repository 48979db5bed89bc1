#include "exec/fft.h"

#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

tl_tensor *exec_fft(fft_kind kind, tl_tensor *x, int rank, int64_t length) {
    if (!x) return NULL;
    fft_args args = {.kind = kind, .dtype = real_dtype(x->dtype), .batch = product(x->size, x->ndim - rank)};
    for (args.rank = 0; args.rank < rank - 1; args.rank++) args.size[args.rank] = x->size[x->ndim - rank + args.rank];
    args.size[args.rank++] = length;
    dim_list size = to_list(sizes(x));
    size.items[x->ndim - 1] = kind == FFT_TO_REAL ? length : spectrum_length(kind, length);
    tl_tensor *y = exec_empty(as_ints(&size), kind == FFT_TO_REAL ? args.dtype : complex_dtype(args.dtype), x->device);
    if (!y || numel(y) == 0) return y;
    LOCK(q, queue_of(x->device));
    x = dense_input(q, x, row_major_order());
    tl_status status = push_primitive(q, DO_fft, &args, sizeof args, 8 * (double)numel(y),
                                      BINDINGS({x, &args.in, false}, {y, &args.out, true}));
    return status == TL_OK ? y : NULL;
}
