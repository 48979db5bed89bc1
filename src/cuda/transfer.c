/* Copies between the host and a GPU, and between GPUs. */
#include "cuda/capture.h"

enum { PART_BYTES = 4 << 20, STAGING_ALIGNMENT = 256 };

static tl_status start_ring(staging_ring *ring) {
    for (int i = 0; i < STAGING_PARTS; i++)
        if (!ring->drained[i]) TRY(DRIVER(cuEventCreate, &ring->drained[i], CU_EVENT_DISABLE_TIMING));
    return DRIVER(cuMemHostAlloc, (void **)&ring->memory, (size_t)STAGING_PARTS * PART_BYTES, 0);
}

static tl_status advance_ring(staging_ring *ring, CUstream stream) {
    int next = (ring->part + 1) % STAGING_PARTS;
    TRY(DRIVER(cuEventRecord, ring->drained[ring->part], stream));
    TRY(DRIVER(cuEventSynchronize, ring->drained[next]));
    ring->part = next;
    ring->used = 0;
    return TL_OK;
}

static tl_status upload_through(staging_ring *ring, CUstream stream, char *to, const char *from, size_t bytes) {
    if (!ring->memory) TRY(start_ring(ring));
    for (size_t done = 0; done < bytes;) {
        if (ring->used == PART_BYTES) TRY(advance_ring(ring, stream));
        size_t now = min64((int64_t)(bytes - done), (int64_t)(PART_BYTES - ring->used));
        char *staged = memcpy(ring->memory + (size_t)ring->part * PART_BYTES + ring->used, from + done, now);
        ring->used += round_up((int64_t)now, STAGING_ALIGNMENT);
        TRY(DRIVER(cuMemcpyHtoDAsync, device_address(to + done), staged, now, stream));
        done += now;
    }
    return TL_OK;
}

/* The driver's own copy from ordinary memory may wait for the stream. This one waits only if the ring is full. */
tl_status cuda_upload(tl_stream *stream, void *to, const void *from, size_t bytes) {
    TRY(gpu_enter(gpu_of(stream)));
    if (capture_of(stream)) return capture_upload(capture_of(stream), stream, to, from, bytes);
    staging_ring *ring = &((gpu_stream *)stream)->staging;
    pthread_mutex_lock(&ring->lock);
    tl_status status = upload_through(ring, stream->native, to, from, bytes);
    pthread_mutex_unlock(&ring->lock);
    return status;
}

/* A copy to ordinary memory would wait for the stream with the driver locked, which stops every other thread. */
tl_status cuda_download(tl_stream *stream, void *to, const void *from, size_t bytes) {
    TRY(gpu_enter(gpu_of(stream)));
    TRY(refuse_in_capture(stream, "reading a GPU's values"));
    TRY(DRIVER(cuStreamSynchronize, stream->native));
    TRY(DRIVER(cuMemcpyDtoHAsync, to, device_address(from), bytes, stream->native));
    TRY(DRIVER(cuStreamSynchronize, stream->native));
    return gpu_report_fault(gpu_of(stream));
}

/* Makes `later` wait for the work that `earlier` has now. */
static tl_status order_streams(tl_stream *earlier, tl_stream *later) {
    tl_event *event = cuda_event_new(earlier->device.index, false);
    if (!event) return tl_last_status();
    tl_status status = cuda_event_record(event, earlier);
    if (status == TL_OK) status = cuda_event_wait(event, later);
    cuda_event_free(event);
    return status;
}

/* The source's stream waits for the copy, since its later work may overwrite or reuse the memory. */
tl_status cuda_transfer(tl_stream *stream, void *to, tl_stream *source, const void *from, size_t bytes) {
    TRY(order_streams(source, stream));
    TRY(gpu_enter(gpu_of(stream)));
    TRY(DRIVER(cuMemcpyPeerAsync, device_address(to), gpu_of(stream)->context, device_address(from),
               gpu_of(source)->context, bytes, stream->native));
    return order_streams(stream, source);
}
