/* CUDA graphs: a stream's work is captured in place of being run, and can then be replayed at the cost of one launch.
 *
 * A replay reads and writes the memory that the captured ops did, so their tensors must be kept. Numbers and CPU
 * tensors count as they were at the capture. The default generator gives new draws each time. */
#ifndef TALLOW_CAPTURE_H
#define TALLOW_CAPTURE_H

#include "tallow/device.h"

typedef struct tl_capture tl_capture;

/* Begins to capture a stream other than the default one. A process has one open capture at most. Until it ends, new
 * tensors take their memory from the pool of that number, which serves nothing but captures. Those that share a pool
 * must be replayed in the order of their capture. Free the result with tl_capture_free. */
TL_API tl_capture *tl_capture_begin(tl_stream *stream, int64_t pool);
TL_API tl_status tl_capture_end(tl_capture *capture);

/* Runs the captured work on the calling thread's current stream. */
TL_API tl_status tl_capture_replay(tl_capture *capture);
TL_API void tl_capture_free(tl_capture *capture);

TL_API bool tl_is_capturing(const tl_stream *stream);

#endif
