/* The second stream, on which a primitive runs beside the launches that follow it. */
#include "cuda/capture.h"

typedef struct {
    tl_stream *waiter;
    CUevent mark;
} wait_job;

static tl_status start_wait(tl_stream *awaited, void *context) {
    const wait_job *job = context;
    TRY(DRIVER(cuEventRecord, job->mark, awaited->native));
    return DRIVER(cuStreamWaitEvent, job->waiter->native, job->mark, 0);
}

static tl_status make_wait(tl_stream *waiter, tl_stream *awaited) {
    return launch_soon(awaited, start_wait, &(wait_job){waiter, gpu_of(waiter)->branch_mark}, sizeof(wait_job));
}

static bool has_second_stream(gpu *device) {
    if (device->branch_mark) return true;
    return gpu_make_current(device) == TL_OK && make_stream(device, &device->second_stream, 0) == TL_OK &&
           nv.cuEventCreate(&device->branch_mark, CU_EVENT_DISABLE_TIMING) == 0;
}

tl_stream *cuda_branch(tl_stream *stream) {
    gpu *device = gpu_of(stream);
    tl_stream *second = &device->second_stream.base;
    if (((gpu_stream *)stream)->is_foreign || !has_second_stream(device) || make_wait(second, stream) != TL_OK)
        return NULL;
    if (device->open_capture) launcher_wait(&device->launcher); /* so that the driver knows it to be in the capture */
    return second;
}

/* This fails only where the device is lost, which the next launch reports. */
void cuda_rejoin(tl_stream *stream) { (void)make_wait(stream, &gpu_of(stream)->second_stream.base); }
