/* NVIDIA's libraries, each opened when it is first needed. */
#ifndef TALLOW_CUDA_LIBRARY_H
#define TALLOW_CUDA_LIBRARY_H

#include <stdatomic.h>

#include "cuda/vendor.h"
#include "cuda/vendor_fft.h"
#include "cuda/vendor_solver.h"
#include "tallow/device.h"

#define DECLARE_TYPE(name, type) typedef type name;
VENDOR_TYPES(DECLARE_TYPE)
SOLVER_TYPES(DECLARE_TYPE)
CUFFT_TYPES(DECLARE_TYPE)
#undef DECLARE_TYPE

typedef void *cublasLtMatmulDesc_t, *cublasLtMatrixLayout_t, *cublasLtMatmulPreference_t;
typedef nccl_id ncclUniqueId;
typedef launch_config CUlaunchConfig;
typedef cublas_algorithm cublasLtMatmulAlgo_t;
typedef cublas_choice cublasLtMatmulHeuristicResult_t;

#define DECLARE_CONSTANT(name, value) name = (value),
enum { VENDOR_CONSTANTS(DECLARE_CONSTANT) SOLVER_CONSTANTS(DECLARE_CONSTANT) CUFFT_CONSTANTS(DECLARE_CONSTANT) };
#undef DECLARE_CONSTANT

/* A library's functions can be called once library_open has succeeded for it. */
typedef struct {
#define DECLARE_FUNCTION(result, name, suffix, parameters) __typeof__(result parameters) *name;
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
    NVRTC_FUNCTIONS(DECLARE_FUNCTION)
    CUBLAS_FUNCTIONS(DECLARE_FUNCTION)
    CUDNN_FUNCTIONS(DECLARE_FUNCTION)
    NCCL_FUNCTIONS(DECLARE_FUNCTION)
    SOLVER_FUNCTIONS(DECLARE_FUNCTION)
    SOLVER_LATER_FUNCTIONS(DECLARE_FUNCTION)
    CUFFT_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} vendor_functions;

/* A test that stands in for a library fills in its functions and marks it ready. */
extern vendor_functions nv;
extern atomic_bool library_ready[TL_LIBRARY_COUNT];

/* Fails with a message that says what to install. */
tl_status library_open(tl_library library);

/* As tl_library_version. It reports no failure. */
int library_version(tl_library library);

/* The size of an open library's file, which tells patch releases apart where the version does not. */
int64_t library_file_bytes(tl_library library);

#endif
