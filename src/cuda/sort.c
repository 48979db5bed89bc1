#include "core/path.h"
#include "cuda/kernel.h"

tl_status cuda_sort(tl_stream *stream, const sort_args *args) {
    int64_t count = args->rows * args->length;
    int log_piece = ceil_log2(min64(args->length, SORT_TILE)), merges = ceil_log2(args->length) - log_piece;
    SCRATCH values = {0};
    SCRATCH positions = {0};
    note_path(merges > 0 ? "cuda: sort with merges" : "cuda: sort in one tile");
    if (merges > 0) {
        TRY(cuda_allocate(stream, count * itemsize(args->dtype), &values));
        TRY(cuda_allocate(stream, count * sizeof(int64_t), &positions));
    }

    /* The passes write to the result and to the scratch in turn, and end in the result. */
    recipe what = {
        .name = "sort", .dtype = args->dtype, .wide = takes_path("cuda: sort with 64-bit offsets", is_wide(count))};
    sort_job job = {args->rows, args->length, .in = args->in, .log_piece = log_piece, .descending = args->descending};
    int64_t pieces = args->rows * ceil_div(args->length, (int64_t)1 << log_piece);
    for (int pass = 0; pass <= merges; pass++) {
        bool to_result = (merges - pass) % 2 == 0;
        job.out = to_result ? args->out : values.data;
        job.positions = to_result ? args->positions : positions.data;
        TRY(run_recipe(stream, &what, ceil_div(pieces, SORT_TILE >> log_piece) * THREADS, ARGUMENTS(ARG(job))));
        job.in = job.out;
        job.in_positions = job.positions;
        job.run_length = (uint64_t)SORT_TILE << pass;
    }
    return TL_OK;
}
