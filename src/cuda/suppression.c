/* Boxes are settled a block's worth at a time, by two launches each. The host never waits. */
#include "cuda/kernel.h"

#include "core/suppression.h"

enum { BOXES = 512 };

tl_status cuda_suppress(tl_stream *stream, const suppression_args *args) {
    recipe what = {"suppression", NULL, args->dtype, false, {{"BLOCK", BOXES}}};
    for (int64_t leaders = 0; leaders < args->count; leaders += BOXES) {
        int64_t later = leaders + BOXES;
        TRY(run_recipe(stream, &what, BOXES, ARGUMENTS(ARG(*args), ARG(leaders), ARG(leaders))));
        if (later >= args->count) break;
        TRY(run_recipe(stream, &what, args->count - later, ARGUMENTS(ARG(*args), ARG(leaders), ARG(later))));
    }
    return TL_OK;
}
