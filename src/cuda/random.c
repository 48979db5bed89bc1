#include "core/generator.h"
#include "cuda/capture.h"
#include "cuda/kernel.h"

static tl_status fill(tl_stream *stream, const random_args *args) {
    static const char *const ops[] = {[RANDOM_UNIFORM] = "UNIFORM",
                                      [RANDOM_NORMAL] = "NORMAL",
                                      [RANDOM_BERNOULLI] = "BERNOULLI",
                                      [RANDOM_INTEGER] = "INTEGER"};
    const distribution *from = &args->from;
    generator_state *state = &args->generator->state;
    bool is_bernoulli = from->kind == RANDOM_BERNOULLI;
    int64_t draws = from->kind == RANDOM_INTEGER || (args->dtype == TL_FLOAT64 && !is_bernoulli) ? 2 : 4;
    int64_t blocks = ceil_div(args->count, draws);
    random_job job = {state->seed, state->counter, args->count, from->a, from->b,
                      from->low,   from->range,    args->out,   NULL};
    if (is_bernoulli) job.range = (uint64_t)(from->a * 0x1p32 + 0.5); /* the words that give a 1 */
    gpu_capture *capture = capture_of(stream);
    if (capture && args->generator != capture->generator)
        return tl_fail(TL_ERR_UNSUPPORTED, "a CUDA graph can draw only from the default generator");
    if (capture) job.start = capture->draws.data, job.counter = capture->drawn;
    recipe what = {"random", ops[from->kind], args->dtype, true, {{"DRAWS", draws}}};
    TRY(run_recipe(stream, &what, blocks, ARGUMENTS(ARG(job))));
    *(capture ? &capture->drawn : &state->counter) += blocks;
    return TL_OK;
}

/* The order that sorts random 64-bit keys, among which ties are too rare to matter. */
static tl_status permute(tl_stream *stream, const random_args *args) {
    SCRATCH memory = {0};
    TRY(cuda_allocate(stream, 2 * args->count * sizeof(int64_t), &memory));
    int64_t *keys = memory.data;
    TRY(fill(stream, &(random_args){{.kind = RANDOM_INTEGER}, args->generator, TL_INT64, args->count, keys}));
    return cuda_sort(stream, &(sort_args){TL_INT64, 1, args->count, false, keys, keys + args->count, args->out});
}

tl_status cuda_random(tl_stream *stream, const random_args *args) {
    return args->from.kind == RANDOM_PERMUTATION ? permute(stream, args) : fill(stream, args);
}
