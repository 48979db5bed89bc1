#include "core/backend.h"
#include "cuda/library.h"

static int count_devices(void) {
    int count = 0;
    if (library_open(TL_LIBRARY_DRIVER) != TL_OK) return 0;
    if (nv.cuInit(0) != 0 || nv.cuDeviceGetCount(&count) != 0) tl_fail(TL_ERR_DEVICE, "the NVIDIA driver found no GPU");
    return count;
}

const tl_backend cuda_backend = {.name = "cuda", .device_count = count_devices, .library_version = library_version};
