#include "cuda/inventory.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "core/loader.h"
#include "cuda/device.h"

enum { UUID_BYTES = 96 };

typedef struct nvmlDevice_st *nvmlDevice_t;

typedef struct {
#define DECLARE_FUNCTION(result, name, suffix, parameters) __typeof__(result parameters) *name;
    NVML_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} nvml_functions;

static int count = -1;
static char uuids[MAX_GPUS][UUID_BYTES];
static capability_range capabilities;

/* Gives -1 where a GPU is out of reach or is cut into instances. */
static int list_gpus(const nvml_functions *nvml) {
    unsigned listed = 0;
    if (nvml->nvmlDeviceGetCount(&listed) != 0 || listed > MAX_GPUS) return -1;
    for (unsigned i = 0; i < listed; i++) {
        nvmlDevice_t device;
        unsigned is_cut = 0, will_be_cut;
        int major, minor;
        if (nvml->nvmlDeviceGetHandleByIndex(i, &device) != 0 ||
            nvml->nvmlDeviceGetUUID(device, uuids[i], UUID_BYTES) != 0 ||
            (nvml->nvmlDeviceGetMigMode(device, &is_cut, &will_be_cut) == 0 && is_cut))
            return -1;
        if (nvml->nvmlDeviceGetCudaComputeCapability(device, &major, &minor) == 0)
            widen_range(&capabilities, major * 10 + minor);
    }
    return (int)listed;
}

static void ask_nvml(void) {
#define SYMBOL(result, name, suffix, parameters) {#name #suffix, offsetof(nvml_functions, name)},
    static const symbol symbols[] = {NVML_FUNCTIONS(SYMBOL){0}};
#undef SYMBOL
    nvml_functions nvml;
    void *handle = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!handle || bind_symbols(handle, symbols, &nvml) || nvml.nvmlInit() != 0) return;
    count = list_gpus(&nvml);
    nvml.nvmlShutdown();
}

static void take_inventory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_nvml);
}

/* The GPU that an entry of CUDA_VISIBLE_DEVICES names by its number or by the start of its UUID, or else -1. */
static int named_gpu(const char *entry, size_t length) {
    int found = -1, matches = 0;
    if (strncmp(entry, "GPU-", 4) == 0) {
        for (int i = 0; i < count; i++)
            if (strncmp(uuids[i], entry, length) == 0) found = i, matches++;
        return matches == 1 ? found : -1;
    }
    char *end;
    long number = strtol(entry, &end, 10);
    return end > entry && number >= 0 && number < count ? (int)number : -1;
}

/* The driver reads the list up to the first entry that names no GPU, and refuses one that names a GPU twice. */
int inventory_count(void) {
    take_inventory();
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (count < 0 || !list) return count;
    uint64_t seen = 0;
    while (*list) {
        list += strspn(list, " ");
        size_t length = strcspn(list, ",");
        int index = named_gpu(list, length);
        if (index < 0) break;
        if (seen >> index & 1) return 0;
        seen |= UINT64_C(1) << index;
        list += length + (list[length] == ',');
    }
    return __builtin_popcountll(seen);
}

capability_range inventory_capabilities(void) {
    take_inventory();
    return capabilities;
}
