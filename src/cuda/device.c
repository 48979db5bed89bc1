/* Starting the driver, and opening devices. Both last as long as the process. */
#include "cuda/device.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/capture.h"

atomic_bool cuda_forked;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for making devices, and for faults */
static gpu *_Atomic devices[MAX_GPUS];
static int device_count;
static CUresult start_result;
static atomic_bool has_started;

static const char *result_text(CUresult result) {
    const char *text = NULL;
    nv.cuGetErrorString(result, &text);
    return text ? text : "an unknown error";
}

tl_status driver_failure(CUresult result, const char *function) {
    if (result == CUDA_ERROR_OUT_OF_MEMORY) return tl_fail(TL_ERR_DEVICE_MEMORY, "CUDA out of memory in %s", function);
    return tl_fail(TL_ERR_DEVICE, "CUDA error: %s (%s returned %u)", result_text(result), function, result);
}

tl_status refuse_if_forked(void) {
    if (!cuda_forked) return TL_OK;
    return tl_fail(TL_ERR_DEVICE, "Cannot re-initialize CUDA in forked subprocess: the parent had already started the "
                                  "driver; start the process with the 'spawn' method");
}

static void note_fork(void) { cuda_forked = true; }

static void start_driver(void) {
    start_result = nv.cuInit(0);
    if (start_result == 0) start_result = nv.cuDeviceGetCount(&device_count);
    device_count = start_result == 0 ? (int)min64(device_count, MAX_GPUS) : 0;
    if (device_count > 0) pthread_atfork(NULL, NULL, note_fork);
    has_started = true;
}

int cuda_device_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (library_open(TL_LIBRARY_DRIVER) != TL_OK) return 0;
    pthread_once(&once, start_driver);
    if (device_count > 0) return device_count;
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (start_result == CUDA_ERROR_STUB_LIBRARY)
        tl_fail(TL_ERR_DEVICE, "libcuda.so.1 is the toolkit's stub, not the NVIDIA driver");
    else if (start_result == 0 || start_result == CUDA_ERROR_NO_DEVICE)
        tl_fail(TL_ERR_DEVICE, "the NVIDIA driver found no GPU%s",
                visible ? format_text(" (CUDA_VISIBLE_DEVICES is \"%s\")", visible) : "");
    else
        tl_fail(TL_ERR_DEVICE, "the NVIDIA driver did not start: %s (%u)", result_text(start_result), start_result);
    return 0;
}

int cuda_expected_count(void) { return has_started ? -1 : inventory_count(); }

capability_range gpu_capabilities(void) {
    if (!has_started || cuda_forked) return inventory_capabilities();
    capability_range range = {0};
    for (int index = 0, handle, major, minor; index < device_count; index++)
        if (nv.cuDeviceGet(&handle, index) == 0 &&
            nv.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle) == 0 &&
            nv.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle) == 0)
            widen_range(&range, major * 10 + minor);
    return range;
}

tl_status cuda_find_memory(const void *address, int *index) {
    TRY(refuse_if_forked());
    if (nv.cuPointerGetAttribute(index, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device_address(address)) == 0 &&
        *index >= 0)
        return TL_OK;
    return tl_fail(TL_ERR_VALUE, "the address %p is not in a GPU's memory", address);
}

static tl_status find_device(int index, CUdevice *handle) {
    TRY(refuse_if_forked());
    if (cuda_device_count() == 0) return TL_ERR_DEVICE;
    if (index < 0 || index >= device_count)
        return tl_fail(TL_ERR_DEVICE, "invalid device ordinal %d: the number of GPUs is %d", index, device_count);
    return DRIVER(cuDeviceGet, handle, index);
}

tl_status cuda_describe(int index, tl_device_info *info) {
    CUdevice handle = 0;
    TRY(find_device(index, &handle));
    *info = (tl_device_info){0};
    TRY(DRIVER(cuDeviceGetName, info->name, sizeof info->name, handle));
    TRY(DRIVER(cuDeviceTotalMem, &info->total_memory, handle));
    TRY(DRIVER(cuDeviceGetAttribute, &info->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle));
    TRY(DRIVER(cuDeviceGetAttribute, &info->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle));
    TRY(DRIVER(cuDeviceGetAttribute, &info->processors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, handle));
    snprintf(info->instruction_set, sizeof info->instruction_set, "sm_%d", info->major * 10 + info->minor);
    return TL_OK;
}

/* Another library may have changed the thread's context, so the driver is asked every time. */
static CUresult make_current(const gpu *device) {
    CUcontext current = NULL;
    nv.cuCtxGetCurrent(&current);
    return current == device->context ? 0 : nv.cuCtxSetCurrent(device->context);
}

tl_status gpu_make_current(const gpu *device) {
    TRY(refuse_if_forked());
    return driver_status(make_current(device), "cuCtxSetCurrent");
}

tl_status gpu_enter_in_passing(gpu *device) {
    TRY(gpu_make_current(device));
    launcher_wait(&device->launcher);
    return log_report(&device->launcher.log);
}

tl_status gpu_enter(gpu *device) {
    device->launcher.burst = 0;
    return gpu_enter_in_passing(device);
}

bool gpu_enter_quietly(gpu *device) {
    if (!cuda_forked) launcher_wait(&device->launcher);
    return !cuda_forked && make_current(device) == 0;
}

void cuda_finish_launches(const tl_stream *stream) {
    gpu_of(stream)->launcher.burst = 0;
    gpu_enter_quietly(gpu_of(stream));
}

static tl_status clear_fault(gpu *device) {
    CUstream stream = device->default_stream.base.native;
    device->fault->status = TL_OK;
    TRY(DRIVER(cuMemsetD8Async, device_address(device->fault_taken), 0, sizeof *device->fault_taken, stream));
    return DRIVER(cuStreamSynchronize, stream);
}

/* For tests of an older GPU's paths. What the user is told of the device stays true: other compilers go by it. */
static tl_status pretend_if_asked(gpu *device) {
    static const char prefix[] = "compute_";
    const char *asked = getenv("TALLOW_CUDA_ARCH");
    if (!asked || !*asked) return TL_OK;
    char *end = NULL;
    long own = device->info.major * 10 + device->info.minor,
         capability = strncmp(asked, prefix, strlen(prefix)) == 0 ? strtol(asked + strlen(prefix), &end, 10) : 0;
    if (capability < 10 || capability > own || *end)
        return tl_fail(TL_ERR_DEVICE, "TALLOW_CUDA_ARCH is \"%s\", but must be compute_%ld or an earlier one for %s",
                       asked, own, device->info.name);
    device->info.major = (int)capability / 10;
    device->info.minor = (int)capability % 10;
    device->is_pretending = true;
    return TL_OK;
}

static tl_status start_device(gpu *device, CUdevice handle) {
    TRY(cuda_describe(device->index, &device->info));
    TRY(pretend_if_asked(device));
    TRY(DRIVER(cuDevicePrimaryCtxRetain, &device->context, handle));
    TRY(gpu_enter(device));
    add_stream(device, &device->default_stream, NULL);
    pthread_mutex_init(&device->memory_lock, NULL);
    CUdeviceptr taken;
    TRY(DRIVER(cuMemAlloc, &taken, sizeof *device->fault_taken));
    device->fault_taken = (uint32_t *)(uintptr_t)taken;
    TRY(DRIVER(cuMemHostAlloc, (void **)&device->fault, sizeof *device->fault,
               CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    return clear_fault(device);
}

static gpu *open_device(int index) {
    CUdevice handle = 0;
    if (find_device(index, &handle) != TL_OK) return NULL;
    pthread_mutex_lock(&lock);
    if (!devices[index]) {
        gpu *device = calloc(1, sizeof *device);
        if (device) device->index = index;
        tl_status status = device ? start_device(device, handle) : fail_no_memory(sizeof *device);
        if (status == TL_OK)
            devices[index] = device;
        else
            free(device);
    }
    pthread_mutex_unlock(&lock);
    return devices[index];
}

gpu *gpu_if_open(int index) {
    for (int i = 0; index == -1 && i < MAX_GPUS; i++)
        if (devices[i]) return devices[i];
    return index >= 0 && index < MAX_GPUS ? devices[index] : NULL;
}

gpu *gpu_get(int index) {
    gpu *device = index >= 0 && gpu_if_open(index) ? devices[index] : open_device(index);
    return device && gpu_enter(device) == TL_OK ? device : NULL;
}

tl_stream *cuda_open(int index) {
    gpu *device = gpu_get(index);
    return device ? &device->default_stream.base : NULL;
}

tl_status gpu_report_fault(gpu *device) {
    if (__atomic_load_n(&device->fault->status, __ATOMIC_ACQUIRE) == TL_OK) return TL_OK;
    pthread_mutex_lock(&lock);
    /* Kernels that are still running must not find the record free before this report is made. */
    tl_status status = driver_status(nv.cuCtxSynchronize(), "cuCtxSynchronize");
    index_fault fault = *device->fault;
    if (status == TL_OK) status = clear_fault(device);
    pthread_mutex_unlock(&lock);
    if (status != TL_OK || fault.status == TL_OK) return status;
    return tl_fail(fault.status,
                   "index %" PRId64 " is out of bounds for dimension %d with size %" PRId64
                   " (in an earlier indexing op on cuda:%d, which skipped it)",
                   fault.index, fault.dim, fault.bound, device->index);
}

tl_status cuda_synchronize(int index) {
    gpu *device = gpu_get(index);
    if (!device) return tl_last_status();
    if (device->open_capture) return refuse_in_capture(device->open_capture->base.stream, "waiting for the GPU");
    TRY(driver_status(nv.cuCtxSynchronize(), "cuCtxSynchronize"));
    return gpu_report_fault(device);
}
