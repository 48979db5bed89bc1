/* The part of NVIDIA's interfaces that Tallow calls, as of CUDA 12.0 and cuDNN 9, so that no toolkit is needed to
 * build. They are lists: library.h makes declarations of them, and a test compares them with the vendor's headers. */
#ifndef TALLOW_CUDA_VENDOR_H
#define TALLOW_CUDA_VENDOR_H

/* clang-format off */

/* X(name, type). The vendor's enumerations are unsigned ints. */
#define VENDOR_TYPES(X) \
    X(CUresult, unsigned) \
    X(CUdevice, int) \
    X(CUdeviceptr, unsigned long long) \
    X(CUcontext, struct CUctx_st *) \
    X(CUstream, struct CUstream_st *) \
    X(CUevent, struct CUevent_st *) \
    X(CUmodule, struct CUmod_st *) \
    X(CUfunction, struct CUfunc_st *) \
    X(CUgraph, struct CUgraph_st *) \
    X(CUgraphExec, struct CUgraphExec_st *) \
    X(nvrtcProgram, struct _nvrtcProgram *) \
    X(cublasLtHandle_t, struct cublasLtContext *) \
    X(cudnnHandle_t, struct cudnnContext *) \
    X(ncclComm_t, struct ncclComm *) \
    X(cudnnBackendDescriptor_t, void *)

/* X(name, value) */
#define VENDOR_CONSTANTS(X) \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
    X(CUDA_ERROR_STUB_LIBRARY, 34) \
    X(CUDA_ERROR_NO_DEVICE, 100) \
    X(CUDA_ERROR_NOT_READY, 600) \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2) \
    X(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6) \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9) \
    X(CU_STREAM_NON_BLOCKING, 1) \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2) \
    X(CU_EVENT_DISABLE_TIMING, 2) \
    X(CU_MEMHOSTALLOC_PORTABLE, 1) \
    X(CU_MEMHOSTALLOC_DEVICEMAP, 2) \
    X(ncclSum, 0) \
    X(ncclProd, 1) \
    X(ncclMax, 2) \
    X(ncclMin, 3) \
    X(ncclAvg, 4) \
    X(ncclInt8, 0) \
    X(ncclUint8, 1) \
    X(ncclInt32, 2) \
    X(ncclInt64, 4) \
    X(ncclFloat16, 6) \
    X(ncclFloat32, 7) \
    X(ncclFloat64, 8) \
    X(ncclBfloat16, 9) \
    X(CUDA_R_32F, 0) \
    X(CUDA_R_64F, 1) \
    X(CUDA_R_16F, 2) \
    X(CUDA_R_16BF, 14) \
    X(CUBLAS_OP_T, 1) \
    X(CUBLAS_COMPUTE_32F, 68) \
    X(CUBLAS_COMPUTE_64F, 70) \
    X(CUBLAS_COMPUTE_32F_FAST_TF32, 77) \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5) \
    X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6) \
    X(CUBLASLT_MATMUL_DESC_TRANSA, 3) \
    X(CUBLASLT_MATMUL_DESC_TRANSB, 4) \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7) \
    X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8) \
    X(CUBLASLT_EPILOGUE_BIAS, 4) \
    X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2) \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1) \
    X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7) \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8) \
    X(CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH, 1002) \
    X(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, 1008) \
    X(CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE, 3009) \
    X(CUDNN_DATA_FLOAT, 0) \
    X(CUDNN_DATA_DOUBLE, 1) \
    X(CUDNN_DATA_HALF, 2) \
    X(CUDNN_DATA_BFLOAT16, 9) \
    X(CUDNN_CROSS_CORRELATION, 1) \
    X(CUDNN_HEUR_MODE_FALLBACK, 2) \
    X(CUDNN_HEUR_MODE_A, 3) \
    X(CUDNN_NUMERICAL_NOTE_TENSOR_CORE, 0) \
    X(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, 1) \
    X(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC, 4) \
    X(CUDNN_TYPE_HANDLE, 0) \
    X(CUDNN_TYPE_DATA_TYPE, 1) \
    X(CUDNN_TYPE_INT64, 3) \
    X(CUDNN_TYPE_FLOAT, 4) \
    X(CUDNN_TYPE_DOUBLE, 5) \
    X(CUDNN_TYPE_VOID_PTR, 6) \
    X(CUDNN_TYPE_CONVOLUTION_MODE, 7) \
    X(CUDNN_TYPE_HEUR_MODE, 8) \
    X(CUDNN_TYPE_NUMERICAL_NOTE, 11) \
    X(CUDNN_TYPE_BACKEND_DESCRIPTOR, 15) \
    X(CUDNN_TYPE_CHAR, 24) \
    X(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR, 1) \
    X(CUDNN_BACKEND_ENGINE_DESCRIPTOR, 2) \
    X(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, 3) \
    X(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR, 4) \
    X(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR, 5) \
    X(CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, 10) \
    X(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, 11) \
    X(CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, 12) \
    X(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR, 15) \
    X(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR, 16) \
    X(CUDNN_BACKEND_TENSOR_DESCRIPTOR, 17) \
    X(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, 100) \
    X(CUDNN_ATTR_CONVOLUTION_CONV_MODE, 101) \
    X(CUDNN_ATTR_CONVOLUTION_DILATIONS, 102) \
    X(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, 103) \
    X(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, 104) \
    X(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, 105) \
    X(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 106) \
    X(CUDNN_ATTR_ENGINEHEUR_MODE, 200) \
    X(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, 201) \
    X(CUDNN_ATTR_ENGINEHEUR_RESULTS, 202) \
    X(CUDNN_ATTR_ENGINECFG_ENGINE, 300) \
    X(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, 400) \
    X(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, 401) \
    X(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 402) \
    X(CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION, 405) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA, 700) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA, 701) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC, 702) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W, 703) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, 704) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, 705) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, 706) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA, 707) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, 708) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, 709) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX, 710) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY, 711) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, 712) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA, 713) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, 714) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, 715) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X, 716) \
    X(CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY, 717) \
    X(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, 800) \
    X(CUDNN_ATTR_OPERATIONGRAPH_OPS, 801) \
    X(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, 900) \
    X(CUDNN_ATTR_TENSOR_DATA_TYPE, 901) \
    X(CUDNN_ATTR_TENSOR_DIMENSIONS, 902) \
    X(CUDNN_ATTR_TENSOR_STRIDES, 903) \
    X(CUDNN_ATTR_TENSOR_UNIQUE_ID, 906) \
    X(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, 1000) \
    X(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, 1001) \
    X(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, 1003) \
    X(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, 1301) \
    X(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, 1303)

/* X(result, name, the suffix of its symbol, parameters) */
#define DRIVER_FUNCTIONS(X) \
    X(CUresult, cuInit, , (unsigned)) \
    X(CUresult, cuDriverGetVersion, , (int *)) \
    X(CUresult, cuGetErrorString, , (CUresult, const char **)) \
    X(CUresult, cuDeviceGetCount, , (int *)) \
    X(CUresult, cuDeviceGet, , (CUdevice *, int)) \
    X(CUresult, cuDeviceGetName, , (char *, int, CUdevice)) \
    X(CUresult, cuDeviceGetAttribute, , (int *, unsigned, CUdevice)) \
    X(CUresult, cuDeviceTotalMem, _v2, (size_t *, CUdevice)) \
    X(CUresult, cuDevicePrimaryCtxRetain, , (CUcontext *, CUdevice)) \
    X(CUresult, cuCtxGetCurrent, , (CUcontext *)) \
    X(CUresult, cuCtxSetCurrent, , (CUcontext)) \
    X(CUresult, cuCtxSynchronize, , (void)) \
    X(CUresult, cuMemGetInfo, _v2, (size_t *, size_t *)) \
    X(CUresult, cuMemAlloc, _v2, (CUdeviceptr *, size_t)) \
    X(CUresult, cuMemFree, _v2, (CUdeviceptr)) \
    X(CUresult, cuMemHostAlloc, , (void **, size_t, unsigned)) \
    X(CUresult, cuMemFreeHost, , (void *)) \
    X(CUresult, cuPointerGetAttribute, , (void *, unsigned, CUdeviceptr)) \
    X(CUresult, cuMemcpyHtoDAsync, _v2, (CUdeviceptr, const void *, size_t, CUstream)) \
    X(CUresult, cuMemcpyDtoHAsync, _v2, (void *, CUdeviceptr, size_t, CUstream)) \
    X(CUresult, cuMemcpyPeerAsync, , (CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, size_t, CUstream)) \
    X(CUresult, cuMemsetD8Async, , (CUdeviceptr, unsigned char, size_t, CUstream)) \
    X(CUresult, cuStreamCreateWithPriority, , (CUstream *, unsigned, int)) \
    X(CUresult, cuStreamSynchronize, , (CUstream)) \
    X(CUresult, cuStreamWaitEvent, , (CUstream, CUevent, unsigned)) \
    X(CUresult, cuStreamBeginCapture, _v2, (CUstream, unsigned)) \
    X(CUresult, cuStreamEndCapture, , (CUstream, CUgraph *)) \
    X(CUresult, cuStreamIsCapturing, , (CUstream, unsigned *)) \
    X(CUresult, cuGraphInstantiateWithFlags, , (CUgraphExec *, CUgraph, unsigned long long)) \
    X(CUresult, cuGraphLaunch, , (CUgraphExec, CUstream)) \
    X(CUresult, cuGraphDestroy, , (CUgraph)) \
    X(CUresult, cuGraphExecDestroy, , (CUgraphExec)) \
    X(CUresult, cuEventCreate, , (CUevent *, unsigned)) \
    X(CUresult, cuEventDestroy, _v2, (CUevent)) \
    X(CUresult, cuEventRecord, , (CUevent, CUstream)) \
    X(CUresult, cuEventQuery, , (CUevent)) \
    X(CUresult, cuEventSynchronize, , (CUevent)) \
    X(CUresult, cuEventElapsedTime, , (float *, CUevent, CUevent)) \
    X(CUresult, cuModuleLoadData, , (CUmodule *, const void *)) \
    X(CUresult, cuModuleGetFunction, , (CUfunction *, CUmodule, const char *)) \
    X(CUresult, cuFuncSetAttribute, , (CUfunction, unsigned, int)) \
    X(CUresult, cuOccupancyMaxActiveBlocksPerMultiprocessor, , (int *, CUfunction, int, size_t)) \
    X(CUresult, cuLaunchKernelEx, , (const CUlaunchConfig *, CUfunction, void **, void **))

#define NVML_FUNCTIONS(X) \
    X(unsigned, nvmlInit, _v2, (void)) \
    X(unsigned, nvmlShutdown, , (void)) \
    X(unsigned, nvmlDeviceGetCount, _v2, (unsigned *)) \
    X(unsigned, nvmlDeviceGetHandleByIndex, _v2, (unsigned, nvmlDevice_t *)) \
    X(unsigned, nvmlDeviceGetUUID, , (nvmlDevice_t, char *, unsigned)) \
    X(unsigned, nvmlDeviceGetMigMode, , (nvmlDevice_t, unsigned *, unsigned *)) \
    X(unsigned, nvmlDeviceGetCudaComputeCapability, , (nvmlDevice_t, int *, int *))

#define NVRTC_FUNCTIONS(X) \
    X(unsigned, nvrtcVersion, , (int *, int *)) \
    X(unsigned, nvrtcGetNumSupportedArchs, , (int *)) \
    X(unsigned, nvrtcGetSupportedArchs, , (int *)) \
    X(unsigned, nvrtcCreateProgram, , (nvrtcProgram *, const char *, const char *, int, const char *const *, \
                                       const char *const *)) \
    X(unsigned, nvrtcDestroyProgram, , (nvrtcProgram *)) \
    X(unsigned, nvrtcCompileProgram, , (nvrtcProgram, int, const char *const *)) \
    X(unsigned, nvrtcGetProgramLogSize, , (nvrtcProgram, size_t *)) \
    X(unsigned, nvrtcGetProgramLog, , (nvrtcProgram, char *)) \
    X(unsigned, nvrtcGetCUBINSize, , (nvrtcProgram, size_t *)) \
    X(unsigned, nvrtcGetCUBIN, , (nvrtcProgram, char *)) \
    X(unsigned, nvrtcGetPTXSize, , (nvrtcProgram, size_t *)) \
    X(unsigned, nvrtcGetPTX, , (nvrtcProgram, char *))

#define CUBLAS_FUNCTIONS(X) \
    X(size_t, cublasLtGetVersion, , (void)) \
    X(const char *, cublasLtGetStatusString, , (unsigned)) \
    X(unsigned, cublasLtCreate, , (cublasLtHandle_t *)) \
    X(unsigned, cublasLtMatmulDescCreate, , (cublasLtMatmulDesc_t *, unsigned, unsigned)) \
    X(unsigned, cublasLtMatmulDescDestroy, , (cublasLtMatmulDesc_t)) \
    X(unsigned, cublasLtMatmulDescSetAttribute, , (cublasLtMatmulDesc_t, unsigned, const void *, size_t)) \
    X(unsigned, cublasLtMatrixLayoutCreate, , (cublasLtMatrixLayout_t *, unsigned, uint64_t, uint64_t, int64_t)) \
    X(unsigned, cublasLtMatrixLayoutDestroy, , (cublasLtMatrixLayout_t)) \
    X(unsigned, cublasLtMatrixLayoutSetAttribute, , (cublasLtMatrixLayout_t, unsigned, const void *, size_t)) \
    X(unsigned, cublasLtMatmulPreferenceCreate, , (cublasLtMatmulPreference_t *)) \
    X(unsigned, cublasLtMatmulPreferenceDestroy, , (cublasLtMatmulPreference_t)) \
    X(unsigned, cublasLtMatmulPreferenceSetAttribute, , (cublasLtMatmulPreference_t, unsigned, const void *, size_t)) \
    X(unsigned, cublasLtMatmulAlgoGetHeuristic, , (cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t, \
        cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int, \
        cublasLtMatmulHeuristicResult_t *, int *)) \
    X(unsigned, cublasLtMatmul, , (cublasLtHandle_t, cublasLtMatmulDesc_t, const void *, const void *, \
        cublasLtMatrixLayout_t, const void *, cublasLtMatrixLayout_t, const void *, const void *, \
        cublasLtMatrixLayout_t, void *, cublasLtMatrixLayout_t, const cublasLtMatmulAlgo_t *, void *, size_t, CUstream))

#define CUDNN_FUNCTIONS(X) \
    X(size_t, cudnnGetVersion, , (void)) \
    X(size_t, cudnnGetCudartVersion, , (void)) \
    X(const char *, cudnnGetErrorString, , (unsigned)) \
    X(unsigned, cudnnCreate, , (cudnnHandle_t *)) \
    X(unsigned, cudnnSetStream, , (cudnnHandle_t, CUstream)) \
    X(unsigned, cudnnBackendCreateDescriptor, , (unsigned, cudnnBackendDescriptor_t *)) \
    X(unsigned, cudnnBackendDestroyDescriptor, , (cudnnBackendDescriptor_t)) \
    X(unsigned, cudnnBackendFinalize, , (cudnnBackendDescriptor_t)) \
    X(unsigned, cudnnBackendSetAttribute, , (cudnnBackendDescriptor_t, unsigned, unsigned, int64_t, const void *)) \
    X(unsigned, cudnnBackendGetAttribute, , (cudnnBackendDescriptor_t, unsigned, unsigned, int64_t, int64_t *, void *)) \
    X(unsigned, cudnnBackendExecute, , (cudnnHandle_t, cudnnBackendDescriptor_t, cudnnBackendDescriptor_t))

#define NCCL_FUNCTIONS(X) \
    X(unsigned, ncclGetVersion, , (int *)) \
    X(const char *, ncclGetErrorString, , (unsigned)) \
    X(const char *, ncclGetLastError, , (ncclComm_t)) \
    X(unsigned, ncclGetUniqueId, , (ncclUniqueId *)) \
    X(unsigned, ncclCommInitRank, , (ncclComm_t *, int, ncclUniqueId, int)) \
    X(unsigned, ncclCommDestroy, , (ncclComm_t)) \
    X(unsigned, ncclCommGetAsyncError, , (ncclComm_t, unsigned *)) \
    X(unsigned, ncclGroupStart, , (void)) \
    X(unsigned, ncclGroupEnd, , (void)) \
    X(unsigned, ncclAllReduce, , (const void *, void *, size_t, unsigned, unsigned, ncclComm_t, CUstream)) \
    X(unsigned, ncclReduce, , (const void *, void *, size_t, unsigned, unsigned, int, ncclComm_t, CUstream)) \
    X(unsigned, ncclBroadcast, , (const void *, void *, size_t, unsigned, int, ncclComm_t, CUstream)) \
    X(unsigned, ncclAllGather, , (const void *, void *, size_t, unsigned, ncclComm_t, CUstream)) \
    X(unsigned, ncclReduceScatter, , (const void *, void *, size_t, unsigned, unsigned, ncclComm_t, CUstream)) \
    X(unsigned, ncclSend, , (const void *, size_t, unsigned, int, ncclComm_t, CUstream)) \
    X(unsigned, ncclRecv, , (void *, size_t, unsigned, int, ncclComm_t, CUstream))

/* clang-format on */

#include <stddef.h>
#include <stdint.h>

/* CUlaunchAttribute and CUlaunchConfig. */
typedef struct {
    unsigned id;
    union {
        int flag;
        uint64_t room[8];
    } value;
} launch_attribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    struct CUstream_st *stream;
    launch_attribute *attributes;
    unsigned attribute_count;
} launch_config;

/* cublasLtMatmulAlgo_t and cublasLtMatmulHeuristicResult_t. */
typedef struct {
    uint64_t data[8];
} cublas_algorithm;

typedef struct {
    cublas_algorithm algo;
    size_t workspaceSize;
    unsigned state;
    float wavesCount;
    int reserved[4];
} cublas_choice;

/* ncclUniqueId. */
typedef struct {
    unsigned char bytes[128];
} nccl_id;

#endif
