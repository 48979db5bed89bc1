#include "exec/suppression.h"

#include <math.h>

#include "core/suppression.h"
#include "exec/layout.h"
#include "exec/primitive.h"

/* The largest float that is not above a number. Any float exceeds both of them, or neither. */
static float rounded_down(double value) {
    float nearest = (float)value;
    return nearest > value ? nextafterf(nearest, -INFINITY) : nearest;
}

tl_tensor *exec_suppress(tl_tensor *edges, tl_tensor *groups, double threshold) {
    if (!edges || !groups) return NULL;
    suppression_args args = {.dtype = edges->dtype, .count = edges->size[1]};
    args.threshold = edges->dtype == TL_FLOAT32 ? rounded_down(threshold) : threshold;
    tl_tensor *kept = exec_empty(SHAPE(args.count), TL_BOOL, edges->device);
    if (!kept || args.count == 0) return kept;

    LOCK(q, queue_of(edges->device));
    edges = dense_input(q, edges, row_major_order());
    if (groups != TL_NONE) groups = dense_input(q, groups, row_major_order());
    tl_status status =
        push_primitive(q, DO_suppress, &args, sizeof args, (double)args.count * (double)args.count,
                       BINDINGS({edges, &args.edges, false}, {groups, &args.groups, false}, {kept, &args.kept, true}));
    return status == TL_OK ? kept : NULL;
}
