/* Distances between all pairs of points. */
#include "cuda/kernel.h"

#include "core/distance.h"

tl_status cuda_distance(tl_stream *stream, const distance_args *args) {
    recipe what = {"distance", NULL, args->dtype, true, {{"NORM", args->norm}, {"BACKWARD", args->grads != NULL}}};
    int64_t threads = args->grads ? args->count * ceil_div(args->width, DISTANCE_LANES) * args->parts
                                  : ceil_div(args->count, DISTANCE_LANES) * args->other_count;
    return run_recipe(stream, &what, args->batch * threads, ARGUMENTS(ARG(*args)));
}
