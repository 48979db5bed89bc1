#include "exec/distance.h"

#include <math.h>

#include "exec/exec.h"
#include "exec/layout.h"
#include "exec/primitive.h"

enum { GPU_THREADS = 1 << 18, FEWEST_IN_PART = 16 };

static distance_args describe(const tl_tensor *points, const tl_tensor *others, double order, pair_order pairs) {
    int last = points->ndim - 1;
    norm_kind norm = order == 0     ? NORM_0
                     : order == 1   ? NORM_1
                     : order == 2   ? NORM_2
                     : isinf(order) ? NORM_MAX
                                    : NORM_OTHER;
    return (distance_args){points->dtype,
                           norm,
                           pairs,
                           order,
                           product(points->size, last - 1),
                           points->size[last - 1],
                           others->size[last - 1],
                           points->size[last],
                           .parts = 1};
}

static tl_status push_distance(distance_args args, tl_tensor *points, tl_tensor *others, tl_tensor *distances,
                               tl_tensor *grads, tl_tensor *point_grads) {
    if (!distances) return tl_last_status();
    LOCK(q, queue_of(points->device));
    TRY(prepare(q, TL_TENSORS(points, others, distances, grads)));
    dim_order rows = row_major_order(), columns = rows;
    columns.dims[others->ndim - 2] = (int8_t)(others->ndim - 1),
                                columns.dims[others->ndim - 1] = (int8_t)(others->ndim - 2);
    points = dense_input(q, points, rows), others = dense_input(q, others, columns);
    if (given(grads)) distances = dense_input(q, distances, rows), grads = dense_input(q, grads, rows);
    double work = (double)(args.batch * args.count * args.width) * (double)args.other_count;
    return push_primitive(q, DO_distance, &args, sizeof args, work,
                          BINDINGS({points, &args.points, false}, {others, &args.others, false},
                                   {grads, &args.grads, false}, {distances, &args.distances, !given(point_grads)},
                                   {point_grads, &args.point_grads, true}));
}

tl_tensor *exec_distances(tl_ints size, tl_tensor *points, tl_tensor *others, double order, pair_order pairs) {
    if (!points || !others) return NULL;
    tl_tensor *out = exec_empty(size, points->dtype, points->device);
    return push_distance(describe(points, others, order, pairs), points, others, out, TL_NONE, TL_NONE) == TL_OK ? out
                                                                                                                 : NULL;
}

tl_tensor *exec_distance_grad(tl_tensor *points, tl_tensor *others, double order, pair_order pairs,
                              tl_tensor *distances, tl_tensor *grads) {
    if (!points || !others || !distances || !grads) return NULL;
    distance_args args = describe(points, others, order, pairs);
    int64_t threads = args.batch * args.count * ceil_div(args.width, DISTANCE_LANES);
    if (points->device.type == TL_CUDA)
        args.parts = min64(ceil_div(GPU_THREADS, threads), ceil_div(args.other_count, FEWEST_IN_PART));
    tl_tensor *parts = exec_empty(SHAPE(numel(points), args.parts), points->dtype, points->device);
    if (!parts || push_distance(args, points, others, distances, grads, parts) != TL_OK) return NULL;
    tl_tensor *sums = args.parts > 1 ? exec_reduce(REDUCE_SUM, parts, 1 << 1, false, parts->dtype).first : parts;
    return sums ? tensor_view(sums, sizes(points), dense_strides(sizes(points), row_major_order()).items, 0) : NULL;
}
