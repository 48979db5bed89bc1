/* A GPU's streams, which last as long as the process.
 *
 * The default one is the driver's legacy null stream, as in PyTorch, CuPy, Numba and a plain kernel<<<g, b>>>, so that
 * work on shared memory is ordered among them all. */
#include <stdlib.h>

#include "cuda/device.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void add_stream(gpu *device, gpu_stream *stream, CUstream native) {
    stream->base = (tl_stream){{TL_CUDA, device->index}, native, &device->launcher.log};
    stream->device = device;
    stream->memory.small.is_small = true;
    pthread_mutex_init(&stream->staging.lock, NULL);
    stream->earlier = device->latest_stream;
    device->latest_stream = stream;
}

tl_status make_stream(gpu *device, gpu_stream *stream, int priority) {
    CUstream native;
    pthread_mutex_lock(&lock);
    tl_status status =
        stream->device ? TL_OK : DRIVER(cuStreamCreateWithPriority, &native, CU_STREAM_NON_BLOCKING, priority);
    if (status == TL_OK && !stream->device) add_stream(device, stream, native);
    pthread_mutex_unlock(&lock);
    return status;
}

tl_stream *cuda_stream_new(int index, int priority) {
    gpu *device = gpu_get(index);
    if (!device) return NULL;
    bool high = priority < 0;
    gpu_stream *stream = &device->pooled_streams[high][device->streams_given[high]++ % POOLED_STREAMS];
    return make_stream(device, stream, high ? -1 : 0) == TL_OK ? &stream->base : NULL;
}

tl_stream *cuda_stream_adopt(int index, void *native) {
    enum { LEGACY_STREAM = 1 }; /* the null stream's other name */
    gpu *device = gpu_get(index);
    if (!device) return NULL;
    if ((uintptr_t)native == LEGACY_STREAM) native = NULL;
    pthread_mutex_lock(&lock);
    gpu_stream *stream = device->latest_stream;
    while (stream && stream->base.native != native) stream = stream->earlier;
    if (!stream && (stream = calloc(1, sizeof *stream))) {
        stream->is_foreign = true;
        add_stream(device, stream, native);
    }
    pthread_mutex_unlock(&lock);
    return stream ? &stream->base : (fail_no_memory(sizeof *stream), NULL);
}
