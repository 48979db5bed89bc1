/* Selecting, searching and compacting. */
#include "core/selection.h"

#include "core/path.h"
#include "cuda/kernel.h"
#include "cuda/kernels/selection_jobs.h"

enum { BLOCKS_TO_FILL = 4, SHORTEST_CHUNK = 4096, FEWEST_CHUNKS = 4, MOST_CHUNKS = 256 };

tl_status cuda_select(tl_stream *stream, const select_args *args) {
    int64_t questions = args->rows * args->each, steps = itemsize(args->dtype);
    int64_t each = args->length <= THREADS ? 1 : args->length <= 4 * THREADS ? 4 : 16;
    recipe what = {"select", NULL, args->dtype, true, {{"EACH", each}}};
    select_job job = {questions,
                      args->length,
                      args->each,
                      args->rank,
                      1,
                      args->length,
                      args->in,
                      args->ranks,
                      args->positions,
                      .last_step = steps,
                      .descending = args->descending,
                      .all = args->all};
    if (takes_path("cuda: select by counting", args->length <= RANKED_ROW))
        return run_recipe(stream, &what, questions * args->length, ARGUMENTS(ARG(job)));
    int64_t filling = (int64_t)gpu_of(stream)->info.processors * BLOCKS_TO_FILL / questions;
    int64_t wanted = min64(min64(filling, MOST_CHUNKS), args->length / SHORTEST_CHUNK);
    if (takes_path("cuda: select in one block", wanted < FEWEST_CHUNKS))
        return run_recipe(stream, &what, questions * THREADS, ARGUMENTS(ARG(job)));

    note_path("cuda: select in chunks");
    job.chunk_length = round_up(ceil_div(args->length, wanted), SHORTEST_CHUNK);
    job.chunks = ceil_div(args->length, (int64_t)job.chunk_length);
    int64_t blocks = questions * (int64_t)job.chunks;
    SCRATCH memory = {0};
    TRY(cuda_allocate(stream, blocks * (sizeof(select_state) + 2 * sizeof(uint32_t[DIGITS])), &memory));
    job.states = memory.data;
    uint32_t *counts = (uint32_t *)(job.states + blocks);
    for (int turn = 0; turn <= steps; turn++) {
        job.first_step = job.last_step = turn;
        job.counts_before = job.counts;
        job.counts = counts + turn % 2 * blocks * DIGITS;
        TRY(run_recipe(stream, &what, blocks * THREADS, ARGUMENTS(ARG(job))));
    }
    return TL_OK;
}

tl_status cuda_search(tl_stream *stream, const search_args *args) {
    recipe what = {"search", NULL, args->dtype, true, {{0}}};
    search_job job = {
        args->rows * args->each, args->length, args->each, args->sorted, args->values, args->counts, args->right};
    return run_recipe(stream, &what, (int64_t)job.count, ARGUMENTS(ARG(job)));
}

tl_status cuda_compact(tl_stream *stream, const compact_args *args) {
    recipe what = {"compact", NULL, dtype_of_size(itemsize(args->dtype)), true, {{0}}};
    compact_job job = {args->length, args->chunk_length, args->total,     args->mask,    args->counts,
                       args->values, args->out,          args->positions, args->counting};
    return run_recipe(stream, &what, ceil_div(args->length, args->chunk_length) * THREADS, ARGUMENTS(ARG(job)));
}
