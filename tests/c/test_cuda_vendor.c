/* Compiles the project's declarations of NVIDIA's interfaces against NVIDIA's own headers. */
#include <stdio.h>

#if __has_include(<cuda.h>) && __has_include(<nvrtc.h>) && __has_include(<cublasLt.h>) && __has_include(<cudnn_graph.h>) && __has_include(<nccl.h>) && __has_include(<cusolverDn.h>) && __has_include(<cufftXt.h>)
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <cublasLt.h>
#include <cuda.h>
#include <cudnn_graph.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <nccl.h>
#include <nvrtc.h>

#include "cuda/vendor.h"
#include "cuda/vendor_fft.h"
#include "cuda/vendor_solver.h"

#ifdef cuEventElapsedTime /* newer headers hide the first version behind a second with the same parameters */
#undef cuEventElapsedTime
extern __typeof__(cuEventElapsedTime_v2) cuEventElapsedTime;
#endif

#define SAME_TYPE(name, type) _Static_assert(__builtin_types_compatible_p(name, type), #name);
VENDOR_TYPES(SAME_TYPE)
SOLVER_TYPES(SAME_TYPE)
CUFFT_TYPES(SAME_TYPE)

#define SAME_VALUE(name, value) _Static_assert((name) == (value), #name);
VENDOR_CONSTANTS(SAME_VALUE)
SOLVER_CONSTANTS(SAME_VALUE)
CUFFT_CONSTANTS(SAME_VALUE)

#define SAME_FUNCTION(result, name, suffix, parameters) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name##suffix), result parameters), #name);
DRIVER_FUNCTIONS(SAME_FUNCTION)
NVRTC_FUNCTIONS(SAME_FUNCTION)
CUBLAS_FUNCTIONS(SAME_FUNCTION)
CUDNN_FUNCTIONS(SAME_FUNCTION)
NCCL_FUNCTIONS(SAME_FUNCTION)

#if __has_include(<nvml.h>)
#include <nvml.h>
NVML_FUNCTIONS(SAME_FUNCTION)
#endif

SOLVER_FUNCTIONS(SAME_FUNCTION)
SOLVER_LATER_FUNCTIONS(SAME_FUNCTION)
CUFFT_FUNCTIONS(SAME_FUNCTION)

#define SAME_PLACE(ours, our_member, theirs, their_member)                                                         \
    _Static_assert(sizeof(ours) == sizeof(theirs) && offsetof(ours, our_member) == offsetof(theirs, their_member), \
                   #theirs)
SAME_PLACE(launch_attribute, value, CUlaunchAttribute, value);
SAME_PLACE(launch_config, stream, CUlaunchConfig, hStream);
SAME_PLACE(launch_config, attribute_count, CUlaunchConfig, numAttrs);
SAME_PLACE(cublas_choice, workspaceSize, cublasLtMatmulHeuristicResult_t, workspaceSize);
_Static_assert(sizeof(cublas_algorithm) == sizeof(cublasLtMatmulAlgo_t), "an algorithm");
_Static_assert(sizeof(nccl_id) == sizeof(ncclUniqueId), "an id");

int main(void) { return 0; }
#else
int main(void) {
    puts("skipped: the headers of CUDA, cuBLASLt, cuDNN, NCCL, cuSOLVER and cuFFT were not found");
    return 77;
}
#endif
