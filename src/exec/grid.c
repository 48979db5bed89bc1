#include "exec/grid.h"

#include "core/path.h"
#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

tl_status exec_grid(grid_sampling how, bool spreads, tl_tensor *images, tl_tensor *grid, tl_tensor *samples) {
    if (!images || !grid || !samples) return tl_last_status();
    LOCK(q, queue_of(images->device));
    TRY(prepare(q, TL_TENSORS(images, grid, samples)));
    if (spreads) TRY(exec_copy(images, tl_integer(0)));
    if (numel(samples) == 0) return TL_OK;
    how.dims = images->ndim - 2;
    for (int d = 0; d < how.dims; d++) how.size[d] = (int)images->size[images->ndim - 1 - d];
    grid_args args = {.how = how,
                      .spreads = spreads,
                      .interleaved =
                          takes_path("any: samples of interleaved images",
                                     images->size[1] > 1 && lies_dense(images, channels_last_order(images->ndim))),
                      .dtype = images->dtype,
                      .batch = images->size[0],
                      .channels = images->size[1],
                      .pixels = product(images->size + 2, how.dims),
                      .points = product(samples->size + 2, how.dims)};
    if (!args.interleaved) images = dense_input(q, images, row_major_order());
    grid = dense_input(q, grid, row_major_order());
    samples = dense_input(q, samples, row_major_order());
    return push_primitive(
        q, DO_grid, &args, sizeof args, 4 * (double)(args.batch * args.channels * args.points),
        BINDINGS({images, &args.images, spreads}, {grid, &args.grid, false}, {samples, &args.samples, !spreads}));
}
