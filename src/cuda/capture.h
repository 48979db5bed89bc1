/* CUDA graphs, and what the rest of the back end does differently while a stream is being captured. */
#ifndef TALLOW_CUDA_CAPTURE_H
#define TALLOW_CUDA_CAPTURE_H

#include "core/capture.h"
#include "cuda/device.h"

typedef struct gpu_capture {
    tl_capture base;
    int64_t pool;
    CUgraphExec graph;
    tl_generator *generator;
    block draws;    /* the generator's seed and counter, as a replay finds them */
    uint64_t drawn; /* the Philox blocks that a replay uses */
    struct snapshot *snapshots;
    struct gpu_capture *next; /* of the device's, under its memory_lock */
} gpu_capture;

extern const capture_functions cuda_captures;

bool is_in_open_capture(const tl_stream *stream);

/* The capture that a stream's work goes into, or NULL. */
static inline gpu_capture *capture_of(const tl_stream *stream) {
    gpu_capture *open = gpu_of(stream)->open_capture;
    return open && (open->base.stream == stream || is_in_open_capture(stream)) ? open : NULL;
}

/* Fails if the stream is being captured. */
tl_status refuse_in_capture(const tl_stream *stream, const char *what);

/* Has each replay upload what `from` holds now. */
tl_status capture_upload(gpu_capture *capture, tl_stream *stream, void *to, const void *from, size_t bytes);

#endif
