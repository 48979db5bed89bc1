/* The primitive behind interpolation and adaptive averages. */
#ifndef TALLOW_CORE_RESIZE_H
#define TALLOW_CORE_RESIZE_H

#include <math.h>

#include "core/backend.h"
#include "core/integer.h"
#include "core/resize_math.h"

/* Resizes the middle of a dense (outer, length, inner) array. The two dtypes have one math dtype, or are both bytes,
 * which are summed in float32, rounded, and held within their range. */
typedef struct resize_args {
    resizing how;
    tl_dtype dtype, out_dtype;
    int64_t outer, inner;
    const void *in;
    void *out;
} resize_args;

static inline int64_t length_before(const resizing *r) { return r->transposed ? r->out : r->in; }
static inline int64_t length_after(const resizing *r) { return r->transposed ? r->in : r->out; }

/* No span has more. The slack is for centres that are held at the edge, and for those that are rounded to float32. */
static inline int64_t most_taps(const resizing *r) {
    stencil s = stencil_of(r, 0);
    int64_t taps = s.end - s.first + (r->filter == AREA_FILTER);
    if (!r->transposed) return min64(taps, r->in);
    double inside = fmin(((double)taps + 1 + (double)r->in * 0x1p-21) / r->scale + 2, (double)r->out);
    return max64((int64_t)inside, max64(span_of_taps(r, 0).count, span_of_taps(r, r->in - 1).count));
}

tl_status cpu_resize(tl_stream *stream, const resize_args *args);
tl_status cuda_resize(tl_stream *stream, const resize_args *args);

#endif
