/* Choosing among the boxes that a detector has found. */
#include "exec/suppression.h"
#include "ops/op.h"

tl_tensor *tl_nms(tl_tensor *boxes, tl_tensor *scores, tl_tensor *groups, double threshold) {
    OP("nms", boxes, scores, OPTIONAL(groups));
    REQUIRE(boxes->ndim == 2 && boxes->size[1] == 4 && scores->ndim == 1 && scores->size[0] == boxes->size[0],
            TL_ERR_SHAPE, "expected boxes (N, 4) and scores (N), got %s and %s", shape_str(boxes), shape_str(scores));
    REQUIRE(groups == TL_NONE || (groups->ndim == 1 && groups->size[0] == boxes->size[0]), TL_ERR_SHAPE,
            "expected a group for each of the boxes %s, got %s", shape_str(boxes), shape_str(groups));
    NO_GRAD;
    tl_tensor *best_first = tl_argsort(scores, 0, true);
    tl_tensor *edges = tl_t(tl_cast(boxes, boxes->dtype == TL_FLOAT64 ? TL_FLOAT64 : TL_FLOAT32));
    edges = tl_index_select(edges, 1, best_first);
    if (groups == TL_NONE) return RESULT(tl_masked_select(best_first, exec_suppress(edges, TL_NONE, threshold)));

    /* The sort is stable, so each group's boxes stay best first. */
    tl_pair grouped = tl_sort(tl_index_select(tl_cast(groups, TL_INT64), 0, best_first), 0, false);
    tl_tensor *kept = exec_suppress(tl_index_select(edges, 1, grouped.second), grouped.first, threshold);
    return RESULT(tl_masked_select(best_first, tl_index_select(kept, 0, tl_argsort(grouped.second, 0, false))));
}
