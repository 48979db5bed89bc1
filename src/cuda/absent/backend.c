/* The GPU back end of a build with USE_CUDA=0. It has no device, so nothing else is asked of it. */
#include "core/backend.h"
#include "core/collective.h"

static int no_device(void) {
    tl_fail(TL_ERR_DEVICE, "this Tallow was built with USE_CUDA=0; install it again without that to use a GPU");
    return 0;
}

static int no_library(__attribute__((unused)) tl_library library) { return 0; }

static const char *no_id(void) { return no_device(), NULL; }

const collective_backend cuda_collectives = {.new_id = no_id};
const tl_backend cuda_backend = {.name = "cuda", .device_count = no_device, .library_version = no_library};
