#include <stdlib.h>

#include "cuda/device.h"

typedef struct {
    tl_event base;
    gpu *device;
    CUevent native;
    bool timed, recorded;
} gpu_event;

tl_event *cuda_event_new(int index, bool timed) {
    gpu *device = gpu_if_open(index);
    if (!device) device = gpu_get(index);
    if (!device || gpu_make_current(device) != TL_OK) return NULL;
    gpu_event *event = malloc(sizeof *event);
    if (!event) {
        fail_no_memory(sizeof *event);
        return NULL;
    }
    *event = (gpu_event){.base = {{TL_CUDA, index}}, .device = device, .timed = timed};
    if (DRIVER(cuEventCreate, &event->native, timed ? 0 : CU_EVENT_DISABLE_TIMING) == TL_OK) return &event->base;
    free(event);
    return NULL;
}

void cuda_event_free(tl_event *event) {
    gpu_event *own = (gpu_event *)event;
    if (own && gpu_enter_quietly(own->device)) nv.cuEventDestroy(own->native);
    free(own);
}

tl_status cuda_event_record(tl_event *event, tl_stream *stream) {
    gpu_event *own = (gpu_event *)event;
    if (gpu_of(stream) != own->device)
        return tl_fail(TL_ERR_DEVICE, "an event of %s cannot be recorded on a stream of %s", device_str(event->device),
                       device_str(stream->device));
    TRY(gpu_enter_in_passing(own->device));
    TRY(DRIVER(cuEventRecord, own->native, stream->native));
    own->recorded = true;
    return TL_OK;
}

tl_status cuda_event_wait(tl_event *event, tl_stream *stream) {
    gpu_event *own = (gpu_event *)event;
    TRY(stream ? gpu_enter_in_passing(gpu_of(stream)) : gpu_enter(own->device));
    if (stream) return DRIVER(cuStreamWaitEvent, stream->native, own->native, 0);
    TRY(DRIVER(cuEventSynchronize, own->native));
    return gpu_report_fault(own->device);
}

tl_status cuda_event_query(tl_event *event, bool *reached) {
    gpu_event *own = (gpu_event *)event;
    TRY(gpu_enter(own->device));
    CUresult result = nv.cuEventQuery(own->native);
    *reached = result == 0;
    return result == CUDA_ERROR_NOT_READY ? TL_OK : driver_status(result, "cuEventQuery");
}

tl_status cuda_event_elapsed(tl_event *start, tl_event *end, double *milliseconds) {
    gpu_event *first = (gpu_event *)start, *second = (gpu_event *)end;
    if (!first->timed || !second->timed) return tl_fail(TL_ERR_VALUE, "both events must be made with timing enabled");
    if (!first->recorded || !second->recorded) return tl_fail(TL_ERR_VALUE, "both events must be recorded first");
    TRY(gpu_enter(first->device));
    float elapsed = 0;
    CUresult result = nv.cuEventElapsedTime(&elapsed, first->native, second->native);
    if (result == CUDA_ERROR_NOT_READY)
        return tl_fail(TL_ERR_DEVICE, "both events must have been reached; synchronize first");
    *milliseconds = elapsed;
    return driver_status(result, "cuEventElapsedTime");
}
