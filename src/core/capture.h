/* What a back end with streams does to capture their work, and to run it again. */
#ifndef TALLOW_CORE_CAPTURE_H
#define TALLOW_CORE_CAPTURE_H

#include "core/backend.h"
#include "tallow/capture.h"

/* A back end's own capture begins with this. */
struct tl_capture {
    tl_stream *stream;
    bool has_ended;
};

/* All but `free` are called with the queue locked and empty. Draws from `generator`, and from no other, may be
 * captured.
 */
typedef struct capture_functions {
    tl_capture *(*begin)(tl_stream *, int64_t pool, tl_generator *generator);
    tl_status (*end)(tl_capture *);
    tl_status (*replay)(tl_capture *, tl_stream *);
    void (*free)(tl_capture *);
    bool (*is_capturing)(const tl_stream *);
} capture_functions;

#endif
