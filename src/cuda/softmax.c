/* Softmax along rows. */
#include "cuda/kernel.h"

enum { PACK_BYTES = 16, WIDEST_BLOCK = 1024, PACKS_EACH = 8, FEW_ROWS = 32, SHORT_ROW = 2048, LONG_ROW = 1 << 17 };

/* Short rows are left to phases, which fuse with the maps around them. A row has one block at most, so a few very long
 * ones are left to the reduces too, which share them out. */
bool cuda_has_softmax(const softmax_args *args) {
    return args->columns > SHORT_ROW && (args->rows >= FEW_ROWS || args->columns <= LONG_ROW);
}

tl_status cuda_softmax(tl_stream *stream, const softmax_args *args) {
    int64_t bytes = itemsize(args->dtype), filling = 2LL * THREADS * gpu_of(stream)->info.processors;
    int64_t lanes =
        alignment_of((uintptr_t)args->in | (uintptr_t)args->out | args->columns * bytes, PACK_BYTES) / bytes;
    int64_t packs = args->columns / lanes, width = 1 << ceil_log2(min64(ceil_div(packs, PACKS_EACH / 2), WIDEST_BLOCK));
    if (width <= 2 * WARP && args->rows * WARP >= filling)
        width = min64(width, WARP);
    else if (width > WARP)
        width = width == WIDEST_BLOCK ? width : THREADS;
    recipe what = {"softmax",
                   NULL,
                   args->dtype,
                   is_wide(args->columns),
                   {{"LANES", lanes}, {"WIDENS", args->out_dtype != args->dtype}, {"BLOCK", max64(width, THREADS)}}};
    softmax_job job = {args->rows, args->columns, args->in,         args->out,
                       args->peak, args->total,   ceil_log2(width), args->logarithm};
    return run_recipe(stream, &what, args->rows * width, ARGUMENTS(ARG(job)));
}
