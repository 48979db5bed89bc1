#include "cuda/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/error.h"
#include "core/loader.h"
#include "cuda/device.h"

enum { OLDEST_CUDA = 12, NEWEST_CUDA = 13 };

/* CUDA 13 and cuDNN 9.11 have dropped the GPUs before Turing. */
enum { TURING = 75, LAST_CUDA_BEFORE_TURING = 12, FIRST_CUDNN_FROM_TURING = 91100 };

vendor_functions nv;
atomic_bool library_ready[TL_LIBRARY_COUNT];

#define SYMBOL(result, name, suffix, parameters) {#name #suffix, offsetof(vendor_functions, name)},
static const symbol driver_symbols[] = {DRIVER_FUNCTIONS(SYMBOL){0}}, nvrtc_symbols[] = {NVRTC_FUNCTIONS(SYMBOL){0}};
static const symbol cublas_symbols[] = {CUBLAS_FUNCTIONS(SYMBOL){0}}, cudnn_symbols[] = {CUDNN_FUNCTIONS(SYMBOL){0}};
static const symbol nccl_symbols[] = {NCCL_FUNCTIONS(SYMBOL){0}};
static const symbol solver_symbols[] = {SOLVER_FUNCTIONS(SYMBOL){0}};
static const symbol later_solver_symbols[] = {SOLVER_LATER_FUNCTIONS(SYMBOL){0}};
static const symbol cufft_symbols[] = {CUFFT_FUNCTIONS(SYMBOL){0}};
#undef SYMBOL

static const struct {
    const char *title, *file;
    int file_versions[2];     /* for CUDA 12 and 13 */
    const char *wheel_folder; /* under nvidia/, unless it is the shared cuN */
    const char *wheels[2];    /* likewise */
    const symbol *symbols;
} libraries[TL_LIBRARY_COUNT] = {
    {"the NVIDIA driver", "libcuda.so", {1, 1}, NULL, {NULL, NULL}, driver_symbols},
    {"NVRTC", "libnvrtc.so", {12, 13}, "cuda_nvrtc", {"nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc"}, nvrtc_symbols},
    {"cuBLASLt", "libcublasLt.so", {12, 13}, "cublas", {"nvidia-cublas-cu12", "nvidia-cublas"}, cublas_symbols},
    /* Not libcudnn.so itself: it aborts the process if one of its parts is missing. */
    {"cuDNN 9", "libcudnn_graph.so", {9, 9}, "cudnn", {"nvidia-cudnn-cu12", "nvidia-cudnn-cu13"}, cudnn_symbols},
    {"NCCL", "libnccl.so", {2, 2}, "nccl", {"nvidia-nccl-cu12", "nvidia-nccl-cu13"}, nccl_symbols},
    {"cuSOLVER", "libcusolver.so", {11, 12}, "cusolver", {"nvidia-cusolver-cu12", "nvidia-cusolver"}, solver_symbols},
    {"cuFFT", "libcufft.so", {11, 12}, "cufft", {"nvidia-cufft-cu12", "nvidia-cufft"}, cufft_symbols},
};

static struct {
    int64_t file_bytes;
    char trouble[512]; /* why a file that was there could not be used */
} states[TL_LIBRARY_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool load(tl_library library);

/* The newest major release of CUDA that the driver can run. Kernels can be compiled with no driver. */
static int newest_release(void) {
    int version = 0;
    if (!load(TL_LIBRARY_DRIVER) || nv.cuDriverGetVersion(&version) != 0) return NEWEST_CUDA;
    return version / 1000 < OLDEST_CUDA ? OLDEST_CUDA : version / 1000 > NEWEST_CUDA ? NEWEST_CUDA : version / 1000;
}

/* NVRTC asks the loader for its built-in functions by bare name, which finds them only if they are open already. */
static void open_builtins(void *nvrtc, const char *folder) {
    __typeof__(nv.nvrtcVersion) version = dlsym(nvrtc, "nvrtcVersion");
    int major, minor;
    char path[PATH_MAX];
    if (!version || version(&major, &minor) != 0) return;
    snprintf(path, sizeof path, "%.4000slibnvrtc-builtins.so.%d.%d", folder, major, minor);
    dlopen(path, RTLD_LAZY);
}

/* The major release of CUDA that a cuDNN was built for, which its file's name does not tell. */
static int cudnn_release(void *cudnn) {
    __typeof__(nv.cudnnGetCudartVersion) version = dlsym(cudnn, "cudnnGetCudartVersion");
    return version ? (int)(version() / 1000) : 0;
}

/* A library, and the releases of CUDA that it may belong to. */
typedef struct {
    tl_library library;
    int newest, oldest;
    bool before_turing; /* it must serve such a GPU */
} request;

static request request_for(tl_library library, int capability) {
    bool old = capability > 0 && capability < TURING;
    return (request){library, old ? LAST_CUDA_BEFORE_TURING : newest_release(), OLDEST_CUDA, old};
}

/* Why a copy of cuDNN will not do, or NULL. */
static const char *objection_to_cudnn(void *cudnn, const request *wanted) {
    __typeof__(nv.cudnnGetVersion) version = dlsym(cudnn, "cudnnGetVersion");
    if (wanted->before_turing && version && version() >= FIRST_CUDNN_FROM_TURING) return "has dropped this GPU";
    if (cudnn_release(cudnn) <= wanted->newest) return NULL;
    return format_text("needs a driver and a GPU for CUDA %d", cudnn_release(cudnn));
}

/* An empty `folder` lets the loader search. */
static void *open_in(const char *folder, void *context) {
    const request *wanted = context;
    tl_library library = wanted->library;
    char path[PATH_MAX], *trouble = states[library].trouble;
    const int *versions = libraries[library].file_versions;
    int oldest = versions[wanted->oldest - OLDEST_CUDA];
    for (int version = versions[wanted->newest - OLDEST_CUDA]; version >= oldest; version--) {
        snprintf(path, sizeof path, "%.4000s%s.%d", folder, libraries[library].file, version);
        struct stat file;
        if (*folder && stat(path, &file) != 0) continue;
        void *handle = dlopen(path, RTLD_LAZY);
        if (!handle) {
            if (*folder) snprintf(trouble, sizeof states->trouble, "%s", dlerror());
            continue;
        }
        const char *objection = library == TL_LIBRARY_CUDNN ? objection_to_cudnn(handle, wanted) : NULL;
        if (objection) {
            snprintf(trouble, sizeof states->trouble, "%.400s %s", path, objection);
            dlclose(handle);
            continue;
        }
        if (library == TL_LIBRARY_NVRTC) open_builtins(handle, folder);
        return handle;
    }
    return NULL;
}

/* Opens the first copy that meets the request. docs/gpu.md gives the order. */
static void *search(request wanted) {
    static const char *const toolkit[] = {"",  "lib64/", "lib/", "targets/x86_64-linux/lib/", "targets/sbsa-linux/lib/",
                                          NULL};
    char own_folder[64];
    snprintf(own_folder, sizeof own_folder, "nvidia/%s/lib/", libraries[wanted.library].wheel_folder);
    const char *const wheels[] = {"nvidia/cu13/lib/", own_folder, NULL};
    void *handle = open_under(getenv("TALLOW_CUDA_PATH"), toolkit, open_in, &wanted);
    if (!handle) handle = open_under(getenv("TALLOW_SITE_PATH"), wheels, open_in, &wanted);
    if (!handle) handle = open_under(getenv("CONDA_PREFIX"), toolkit, open_in, &wanted);
    if (!handle) handle = open_under(getenv("CUDA_HOME"), toolkit, open_in, &wanted);
    if (!handle) handle = open_in("", &wanted);
    if (!handle) handle = open_under("/usr/local/cuda", toolkit, open_in, &wanted);
    return handle;
}

/* A copy that serves all the GPUs is best. Otherwise an old one must not keep a new one idle. */
static void *search_for_gpus(tl_library library) {
    capability_range gpus = gpu_capabilities();
    request for_all = request_for(library, gpus.lowest), for_newest = request_for(library, gpus.highest);
    void *handle = search(for_all);
    return handle || for_all.before_turing == for_newest.before_turing ? handle : search(for_newest);
}

static bool bind(tl_library library, void *handle) {
    const char *lacking = bind_symbols(handle, libraries[library].symbols, &nv);
    if (lacking) {
        snprintf(states[library].trouble, sizeof states->trouble, "it is too old to have %s", lacking);
        return false;
    }
    const char *path = library_holding(dlsym(handle, libraries[library].symbols->name));
    struct stat file;
    if (path && stat(path, &file) == 0) states[library].file_bytes = file.st_size;
    return true;
}

/* The caller holds the lock. */
static bool load(tl_library library) {
    if (library_ready[library]) return true;
    void *handle = library == TL_LIBRARY_DRIVER ? open_in("", &(request){library, NEWEST_CUDA, OLDEST_CUDA, false})
                                                : search_for_gpus(library);
    if (!handle || !bind(library, handle)) return false;
    if (library == TL_LIBRARY_CUSOLVER) bind_symbols(handle, later_solver_symbols, &nv);
    if (library == TL_LIBRARY_CUDNN && cudnn_release(handle) >= OLDEST_CUDA) {
        /* its engines ask the loader for these two by bare name */
        search((request){TL_LIBRARY_NVRTC, cudnn_release(handle), cudnn_release(handle), false});
        search((request){TL_LIBRARY_CUBLAS, cudnn_release(handle), cudnn_release(handle), false});
    }
    library_ready[library] = true;
    return true;
}

static tl_status fail_missing(tl_library library) {
    const char *title = libraries[library].title, *trouble = states[library].trouble;
    const char *fault = *trouble ? format_text("cannot be used (%s)", trouble) : "was not found";
    if (library == TL_LIBRARY_DRIVER)
        return tl_fail(TL_ERR_DEVICE, "%s (libcuda.so.1) %s; a GPU needs driver 525 or later", title, fault);
    request wanted = request_for(library, gpu_capabilities().highest);
    int release = wanted.newest - OLDEST_CUDA;
    const char *wheel = libraries[library].wheels[release];
    if (wanted.before_turing && library == TL_LIBRARY_CUDNN) wheel = format_text("'%s<9.11'", wheel);
    return tl_fail(TL_ERR_DEVICE, "%s (%s.%d) %s; run `pip install %s`, or name its folder in TALLOW_CUDA_PATH", title,
                   libraries[library].file, libraries[library].file_versions[release], fault, wheel);
}

static bool open_quietly(tl_library library) {
    if (library_ready[library]) return true;
    pthread_mutex_lock(&lock);
    bool loaded = load(library);
    pthread_mutex_unlock(&lock);
    return loaded;
}

tl_status library_open(tl_library library) {
    if (library_ready[library]) return TL_OK;
    pthread_mutex_lock(&lock);
    tl_status status = load(library) ? TL_OK : fail_missing(library);
    pthread_mutex_unlock(&lock);
    return status;
}

static int version_by_property(unsigned (*get)(unsigned, int *)) {
    int major = 0, minor = 0, patch = 0;
    get(MAJOR_VERSION, &major);
    get(MINOR_VERSION, &minor);
    get(PATCH_LEVEL, &patch);
    return major * 10000 + minor * 100 + patch;
}

int library_version(tl_library library) {
    if ((unsigned)library >= TL_LIBRARY_COUNT) return 0;
    if (!open_quietly(library)) return 0;
    int major = 0, minor = 0, version = 0;
    switch (library) {
    case TL_LIBRARY_DRIVER: nv.cuDriverGetVersion(&version); return version / 1000 * 10000 + version % 1000 * 10;
    case TL_LIBRARY_NVRTC: nv.nvrtcVersion(&major, &minor); return major * 10000 + minor * 100;
    case TL_LIBRARY_CUBLAS: return (int)nv.cublasLtGetVersion();
    case TL_LIBRARY_NCCL: nv.ncclGetVersion(&version); return version;
    case TL_LIBRARY_CUSOLVER: return version_by_property(nv.cusolverGetProperty);
    case TL_LIBRARY_CUFFT: return version_by_property(nv.cufftGetProperty);
    default: return (int)nv.cudnnGetVersion();
    }
}

int64_t library_file_bytes(tl_library library) { return states[library].file_bytes; }
