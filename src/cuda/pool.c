#include "core/path.h"
#include "cuda/kernel.h"

/* The channels that a thread takes: 16 bytes of them, if they and every array are aligned for that. */
static int64_t choose_lanes(const pool_args *args) {
    int64_t bytes = itemsize(args->dtype), lanes = min64(16 / bytes, 8);
    uintptr_t starts = (uintptr_t)args->x | (uintptr_t)args->y | (uintptr_t)args->positions;
    return args->channels % lanes == 0 && starts % 16 == 0 ? lanes : 1;
}

static bool needs_wide_indices(const pool_args *args) {
    const window *w = &args->window;
    bool wide = is_wide(args->batch * args->channels * max64(product(w->in, 3), product(w->out, 3)));
    for (int d = 0; d < 3 && !wide; d++)
        wide = is_wide(args->how.adaptive ? (w->in[d] + 1) * (w->out[d] + 1)
                                          : w->in[d] + w->padding[d] + w->stride[d] + w->kernel[d] * w->dilation[d]);
    return wide;
}

tl_status cuda_pool(tl_stream *stream, const pool_args *args) {
    const int64_t *written = args->backward ? args->window.in : args->window.out;
    int64_t lanes = choose_lanes(args), packs = args->channels / lanes,
            count = args->batch * product(written, 3) * packs;
    pool_job job = {shape_of_window(&args->window),
                    {divisor_of(written[0]), divisor_of(written[1]), divisor_of(written[2]), divisor_of(packs)},
                    .count = count,
                    .fixed_divisor = args->how.divisor,
                    .count_padding = args->how.count_padding,
                    .x = args->x,
                    .y = args->y,
                    .positions = args->positions};
    for (int d = 0; d < 3 && !args->how.maximum; d++) job.window.dilation[d] = 1; /* an average has none */
    recipe what = {"pool",
                   args->how.maximum ? "MAXIMUM" : "AVERAGE",
                   args->dtype,
                   takes_path("cuda: pool with 64-bit offsets", needs_wide_indices(args)),
                   {{"BACKWARD", args->backward}, {"ADAPTIVE", args->how.adaptive}, {"LANES", lanes}}};
    note_path(lanes > 1 ? "cuda: pool of packed channels" : "cuda: pool of single channels");
    return run_recipe(stream, &what, count, ARGUMENTS(ARG(job)));
}
