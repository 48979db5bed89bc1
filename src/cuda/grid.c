/* Sampling images at a grid. To spread in a fixed order, one thread takes all the points of a plane. */
#include "core/grid.h"

#include "core/path.h"
#include "cuda/kernel.h"
#include "cuda/kernels/grid_job.h"

enum { CHANNELS_EACH = 8 };

tl_status cuda_grid(tl_stream *stream, const grid_args *args) {
    bool in_order =
        takes_path("cuda: samples spread in order", args->spreads && tl_get_setting(TL_SETTING_DETERMINISTIC));
    int64_t each = in_order ? 1 : CHANNELS_EACH, groups = ceil_div(args->channels, each);
    int64_t point_step = in_order ? 1 : args->points;
    grid_job job = {args->how,
                    .count = args->batch * groups * point_step,
                    .channels = args->channels,
                    .channels_each = each,
                    .pixels = args->pixels,
                    .points = args->points,
                    .channel_stride = args->interleaved ? 1 : args->pixels,
                    .pixel_stride = args->interleaved ? args->channels : 1,
                    .groups = divisor_of(groups),
                    .point_step = divisor_of(point_step),
                    .grid = args->grid,
                    .images = args->images,
                    .samples = args->samples};
    bool wide = is_wide(args->batch * max64(args->channels, 3) * max64(args->pixels, args->points));
    recipe what = {"grid",
                   NULL,
                   args->dtype,
                   wide,
                   {{"MODE", args->how.mode}, {"DIMS", args->how.dims}, {"SPREADS", args->spreads}}};
    return run_recipe(stream, &what, (int64_t)job.count, ARGUMENTS(ARG(job)));
}
