#include "cuda/capture.h"

#include <stdlib.h>

#include "core/generator.h"

typedef struct snapshot {
    block pinned;
    struct snapshot *next;
} snapshot;

/* A stream joins a capture by waiting for one of its events. */
bool is_in_open_capture(const tl_stream *stream) {
    unsigned status = 0;
    return stream->native && nv.cuStreamIsCapturing(stream->native, &status) == 0 && status != 0;
}

static bool is_capturing(const tl_stream *stream) { return capture_of(stream) != NULL; }

tl_status refuse_in_capture(const tl_stream *stream, const char *what) {
    if (!capture_of(stream)) return TL_OK;
    return tl_fail(TL_ERR_DEVICE, "%s is not permitted while a CUDA graph is being captured, as nothing runs", what);
}

tl_status capture_upload(gpu_capture *capture, tl_stream *stream, void *to, const void *from, size_t bytes) {
    snapshot *added = malloc(sizeof *added);
    if (!added) return fail_no_memory(sizeof *added);
    tl_status status = cuda_allocate_pinned(bytes, &added->pinned);
    if (status != TL_OK) return free(added), status;
    added->next = capture->snapshots;
    capture->snapshots = added;
    return DRIVER(cuMemcpyHtoDAsync, device_address(to), memcpy(added->pinned.data, from, bytes), bytes,
                  stream->native);
}

/* A replay may still be using the snapshots. */
static void free_capture(tl_capture *base) {
    gpu_capture *capture = (gpu_capture *)base;
    gpu *device = gpu_of(base->stream);
    if (!gpu_enter_quietly(device)) return;
    if (capture->graph) nv.cuGraphExecDestroy(capture->graph);
    bool is_idle = !device->open_capture && nv.cuCtxSynchronize() == 0;
    for (snapshot *it; (it = capture->snapshots); free(it)) {
        capture->snapshots = it->next;
        if (is_idle) cuda_release_pinned(it->pinned.owner);
    }
    if (is_idle) cuda_release(capture->draws);
    pthread_mutex_lock(&device->memory_lock);
    gpu_capture **link = &device->captures;
    while (*link && *link != capture) link = &(*link)->next;
    if (*link) *link = capture->next;
    pthread_mutex_unlock(&device->memory_lock);
    free(capture);
}

/* The mode leaves the driver free to allocate and to load kernels meanwhile. */
static tl_capture *begin(tl_stream *stream, int64_t pool, tl_generator *generator) {
    gpu *device = gpu_of(stream);
    if (gpu_enter(device) != TL_OK) return NULL;
    gpu_capture *capture = malloc(sizeof *capture);
    if (!capture) return fail_no_memory(sizeof *capture), NULL;
    *capture = (gpu_capture){{stream, false}, pool, .generator = generator};
    if (cuda_allocate(stream, sizeof(uint64_t[2]), &capture->draws) != TL_OK ||
        DRIVER(cuStreamSynchronize, stream->native) != TL_OK ||
        DRIVER(cuStreamBeginCapture, stream->native, CU_STREAM_CAPTURE_MODE_RELAXED) != TL_OK)
        return free_capture(&capture->base), NULL;
    pthread_mutex_lock(&device->memory_lock);
    capture->next = device->captures;
    device->open_capture = device->captures = capture;
    pthread_mutex_unlock(&device->memory_lock);
    return &capture->base;
}

static tl_status end(tl_capture *base) {
    gpu_capture *capture = (gpu_capture *)base;
    gpu *device = gpu_of(base->stream);
    CUgraph graph = NULL;
    tl_status status = gpu_enter(device);
    CUresult result = nv.cuStreamEndCapture(base->stream->native, &graph);
    device->open_capture = NULL;
    if (status == TL_OK) status = driver_status(result, "cuStreamEndCapture");
    if (status == TL_OK) status = DRIVER(cuGraphInstantiateWithFlags, &capture->graph, graph, 0);
    if (graph) nv.cuGraphDestroy(graph);
    return status;
}

static tl_status replay(tl_capture *base, tl_stream *stream) {
    gpu_capture *capture = (gpu_capture *)base;
    if (!capture->graph) return tl_fail(TL_ERR_DEVICE, "this CUDA graph cannot be replayed, as its capture failed");
    generator_state *state = &capture->generator->state;
    uint64_t start[] = {state->seed, state->counter};
    TRY(capture->drawn ? cuda_upload(stream, capture->draws.data, start, sizeof start) : gpu_enter(gpu_of(stream)));
    state->counter += capture->drawn;
    return DRIVER(cuGraphLaunch, capture->graph, stream->native);
}

const capture_functions cuda_captures = {begin, end, replay, free_capture, is_capturing};
