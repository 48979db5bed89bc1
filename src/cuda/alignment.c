/* The recursions of connectionist temporal classification. */
#include "cuda/kernel.h"

#include "core/alignment.h"

enum { MOST_THREADS = 512, MOST_EACH = 128 };

tl_status cuda_alignment(tl_stream *stream, const alignment_args *args) {
    int64_t room = max64((int64_t)1 << ceil_log2(args->places), 2 * (int64_t)WARP), threads = min64(room, MOST_THREADS);
    if (room / threads > MOST_EACH)
        return tl_fail(TL_ERR_UNSUPPORTED, "on a GPU a target must have fewer than %d labels",
                       MOST_THREADS * MOST_EACH);
    recipe what = {"alignment", NULL, args->dtype, true, {{"BLOCK", threads}, {"EACH", room / threads}}};
    return run_recipe(stream, &what, (args->on_blanks ? 2 : 1) * args->batch * threads, ARGUMENTS(ARG(*args)));
}
