/* A stand-in for NVIDIA's driver, with an old GPU and a new one. It runs nothing, and has no memory behind addresses.
 */
#ifndef TALLOW_TESTS_FAKE_DRIVER_H
#define TALLOW_TESTS_FAKE_DRIVER_H

#include <stdlib.h>

#include "check.h"
#include "cuda/device.h"

enum { SKIPPED = 77, MIB = 1 << 20, DEVICE_BYTES = 256 * MIB };

static const int capabilities[] = {75, 90};
static tl_stream *streams[COUNT_OF(capabilities)];
static int launches, segment_count;
static size_t segment_bytes[1024], bytes_held;
static bool events_reached;
static _Thread_local CUcontext current_context;

#pragma GCC diagnostic ignored "-Wunused-parameter"

static CUresult fake_init(unsigned flags) { return 0; }
static CUresult fake_version(int *version) { return *version = 13000, 0; }
static CUresult fake_count(int *count) { return *count = COUNT_OF(capabilities), 0; }
static CUresult fake_get(CUdevice *device, int index) { return *device = index, 0; }
static CUresult fake_name(char *name, int bytes, CUdevice device) { return *name = 0; }
static CUresult fake_total(size_t *bytes, CUdevice device) { return *bytes = DEVICE_BYTES, 0; }
static CUresult fake_info(size_t *spare, size_t *total) { return *spare = DEVICE_BYTES - bytes_held, 0; }
static CUresult fake_retain(CUcontext *context, CUdevice device) { return *context = (CUcontext)&streams[device], 0; }
static CUresult fake_current(CUcontext *context) { return *context = current_context, 0; }
static CUresult fake_enter(CUcontext context) { return current_context = context, 0; }
static CUresult fake_synchronize(void) { return 0; }
static CUresult fake_stream(CUstream *stream, unsigned flags, int priority) { return *stream = NULL, 0; }
static CUresult fake_stream_wait(CUstream stream) { return 0; }
static CUresult fake_fill(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) { return 0; }
static CUresult fake_pinned(void **data, size_t bytes, unsigned flags) { return !(*data = malloc(bytes)); }
static CUresult fake_event(CUevent *event, unsigned flags) { return *event = NULL, 0; }
static CUresult fake_record(CUevent event, CUstream stream) { return 0; }
static CUresult fake_event_done(CUevent event) { return 0; }
static CUresult fake_query(CUevent event) { return events_reached ? 0 : CUDA_ERROR_NOT_READY; }
static CUresult fake_load(CUmodule *module, const void *image) { return !CHECK(memcmp(image, "\177ELF", 4) == 0); }
static CUresult fake_function(CUfunction *function, CUmodule module, const char *name) { return 0; }
static CUresult fake_setting(CUfunction function, unsigned name, int value) { return 0; }
static CUresult fake_occupancy(int *blocks, CUfunction function, int threads, size_t shared) { return *blocks = 4, 0; }

static CUresult fake_attribute(int *value, unsigned name, CUdevice device) {
    *value = name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? capabilities[device] / 10
             : name == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? capabilities[device] % 10
                                                                    : 40;
    return 0;
}

/* Segment n has the address n << 32, and no memory behind it. */
static CUresult fake_allocate(CUdeviceptr *address, size_t bytes) {
    CHECK(current_context != NULL);
    if (bytes_held + bytes > DEVICE_BYTES || segment_count + 1 == COUNT_OF(segment_bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    bytes_held += segment_bytes[++segment_count] = bytes;
    *address = (CUdeviceptr)segment_count << 32;
    return 0;
}

static CUresult fake_free(CUdeviceptr address) {
    CHECK((uint32_t)address == 0 && segment_bytes[address >> 32] > 0);
    bytes_held -= segment_bytes[address >> 32];
    segment_bytes[address >> 32] = 0;
    return 0;
}

static CUresult fake_launch(const launch_config *launch, CUfunction function, void **arguments, void **extra) {
    launches++;
    return !CHECK(launch->grid[0] > 0 && launch->grid[1] > 0 && launch->grid[1] < 1 << 16);
}

static void stand_in_for_the_driver(void) {
    nv = (vendor_functions){
        .cuInit = fake_init,
        .cuDriverGetVersion = fake_version,
        .cuDeviceGetCount = fake_count,
        .cuDeviceGet = fake_get,
        .cuDeviceGetName = fake_name,
        .cuDeviceGetAttribute = fake_attribute,
        .cuDeviceTotalMem = fake_total,
        .cuDevicePrimaryCtxRetain = fake_retain,
        .cuCtxGetCurrent = fake_current,
        .cuCtxSetCurrent = fake_enter,
        .cuCtxSynchronize = fake_synchronize,
        .cuMemGetInfo = fake_info,
        .cuMemAlloc = fake_allocate,
        .cuMemFree = fake_free,
        .cuMemHostAlloc = fake_pinned,
        .cuMemsetD8Async = fake_fill,
        .cuStreamCreateWithPriority = fake_stream,
        .cuStreamSynchronize = fake_stream_wait,
        .cuEventCreate = fake_event,
        .cuEventDestroy = fake_event_done,
        .cuEventRecord = fake_record,
        .cuEventQuery = fake_query,
        .cuEventSynchronize = fake_event_done,
        .cuModuleLoadData = fake_load,
        .cuModuleGetFunction = fake_function,
        .cuFuncSetAttribute = fake_setting,
        .cuOccupancyMaxActiveBlocksPerMultiprocessor = fake_occupancy,
        .cuLaunchKernelEx = fake_launch,
    };
    library_ready[TL_LIBRARY_DRIVER] = true;
    for (int i = 0; i < COUNT_OF(streams); i++) CHECK((streams[i] = cuda_backend.open(i)) != NULL);
}

#endif
