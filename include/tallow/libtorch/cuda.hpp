/* Streams, events, guards and checks for extensions that have CUDA kernels. They need the toolkit's runtime. */
#ifndef TALLOW_LIBTORCH_CUDA_HPP
#define TALLOW_LIBTORCH_CUDA_HPP

#include <cuda.h>
#include <cuda_runtime_api.h>
#if __has_include(<cublas_v2.h>)
#include <cublas_v2.h>
#endif

#include "tallow/libtorch/aten.hpp"

#define C10_CUDA_CHECK(call) ::tallow::aten::check_cuda(call)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define AT_CUDA_CHECK(call) C10_CUDA_CHECK(call)
#define THCudaCheck(call) C10_CUDA_CHECK(call)
#define TORCH_CUDABLAS_CHECK(call) ::tallow::aten::check_blas(call)

namespace tallow::aten {

inline void check_cuda(cudaError_t error) {
    if (error == cudaSuccess) return;
    cudaGetLastError();
    fail(TL_ERR_DEVICE, str("CUDA error: ", cudaGetErrorString(error)));
}

inline void check_blas(int status) { TORCH_CHECK(status == 0, "cuBLAS failed with status ", status) }

} // namespace tallow::aten

namespace c10::cuda {

inline DeviceIndex current_device() { return static_cast<DeviceIndex>(tl_current_device(TL_CUDA)); }
inline void set_device(DeviceIndex index) {
    tallow::aten::check(tl_set_current_device({TL_CUDA, index}));
    tallow::aten::Call::enter_current_gpu();
}
inline cudaError_t SetDevice(DeviceIndex index) { return set_device(index), cudaSuccess; }
inline cudaError_t MaybeSetDevice(DeviceIndex index) { return SetDevice(index); }
inline void device_synchronize() { torch::cuda::synchronize(); }

class CUDAStream {
  public:
    explicit CUDAStream(tl_stream *stream) : handle_(tallow::aten::need(stream)) {
        tallow::aten::has_asked_for_stream = true;
    }
    tl_stream *handle() const { return handle_; }

    cudaStream_t stream() const { return static_cast<cudaStream_t>(tl_stream_native(handle_)); }
    operator cudaStream_t() const { return stream(); }
    Device device() const { return tallow::aten::from_c(tl_stream_device(handle_)); }
    DeviceIndex device_index() const { return device().index(); }
    void synchronize() const {
        tallow::aten::check(tl_flush());
        C10_CUDA_CHECK(cudaStreamSynchronize(stream()));
    }
    bool operator==(const CUDAStream &other) const { return handle_ == other.handle_; }
    bool operator!=(const CUDAStream &other) const { return handle_ != other.handle_; }

  private:
    tl_stream *handle_;
};

inline CUDAStream getCurrentCUDAStream(DeviceIndex index = -1) {
    return CUDAStream(tl_current_stream({TL_CUDA, index}));
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex index = -1) {
    return CUDAStream(tl_default_stream({TL_CUDA, index}));
}
inline CUDAStream getStreamFromPool(bool is_urgent = false, DeviceIndex index = -1) {
    return CUDAStream(tl_stream_new({TL_CUDA, index}, is_urgent ? -1 : 0));
}
inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex index) {
    return CUDAStream(tl_stream_adopt({TL_CUDA, index}, stream));
}
inline void setCurrentCUDAStream(CUDAStream stream) { tallow::aten::check(tl_set_current_stream(stream.handle())); }

struct OptionalCUDAGuard : OptionalDeviceGuard {
    explicit OptionalCUDAGuard(optional<Device> where = nullopt) : OptionalDeviceGuard(where) {
        TORCH_CHECK(!where || where->is_cuda(), "a CUDAGuard needs a GPU, but got ", *where)
    }
    explicit OptionalCUDAGuard(DeviceIndex index) : OptionalDeviceGuard(Device(kCUDA, index)) {}
};
using CUDAGuard = OptionalCUDAGuard;

class CUDAStreamGuard {
  public:
    explicit CUDAStreamGuard(CUDAStream stream) : device_(stream.device()), original_(getCurrentCUDAStream()) {
        setCurrentCUDAStream(stream);
    }
    ~CUDAStreamGuard() { tl_set_current_stream(original_.handle()); }

  private:
    CUDAGuard device_;
    CUDAStream original_;
};

} // namespace c10::cuda

namespace at::cuda {

class CUDAEvent {
  public:
    explicit CUDAEvent(unsigned flags = cudaEventDisableTiming) : is_timed_(!(flags & cudaEventDisableTiming)) {}

    void record(const CUDAStream &stream = getCurrentCUDAStream()) {
        if (!event_) event_.reset(tallow::aten::need(tl_event_new(tl_stream_device(stream.handle()), is_timed_)));
        tallow::aten::check(tl_event_record(event_.get(), stream.handle()));
    }
    void block(const CUDAStream &stream) const { wait(stream.handle()); }
    void synchronize() const { wait(nullptr); }
    bool query() const {
        bool is_reached = true;
        if (event_) tallow::aten::check(tl_event_query(event_.get(), &is_reached));
        return is_reached;
    }
    float elapsed_time(const CUDAEvent &end) const {
        double milliseconds = 0;
        TORCH_CHECK(event_ && end.event_, "both events must have been recorded")
        tallow::aten::check(tl_event_elapsed(event_.get(), end.event_.get(), &milliseconds));
        return static_cast<float>(milliseconds);
    }

  private:
    void wait(tl_stream *stream) const {
        if (event_) tallow::aten::check(tl_event_wait(event_.get(), stream));
    }

    std::unique_ptr<tl_event, void (*)(tl_event *)> event_{nullptr, tl_event_free};
    bool is_timed_;
};

inline cudaDeviceProp *getDeviceProperties(DeviceIndex index) {
    static std::vector<cudaDeviceProp> all = [] {
        std::vector<cudaDeviceProp> found(static_cast<size_t>(device_count()));
        for (size_t i = 0; i < found.size(); i++)
            C10_CUDA_CHECK(cudaGetDeviceProperties(&found[i], static_cast<int>(i)));
        return found;
    }();
    return &all.at(static_cast<size_t>(index < 0 ? current_device() : index));
}
inline cudaDeviceProp *getCurrentDeviceProperties() { return getDeviceProperties(-1); }
inline int warp_size() { return C10_WARP_SIZE; }
inline int64_t getNumGPUs() { return device_count(); }

#if __has_include(<cublas_v2.h>)
/* One for each thread and GPU, set to the current stream. */
inline cublasHandle_t getCurrentCUDABlasHandle() {
    static thread_local std::map<int, cublasHandle_t> handles;
    const cudaStream_t stream = getCurrentCUDAStream();
    cublasHandle_t &handle = handles[current_device()];
    if (!handle) TORCH_CUDABLAS_CHECK(cublasCreate(&handle));
    TORCH_CUDABLAS_CHECK(cublasSetStream(handle, stream));
    TORCH_CUDABLAS_CHECK(
        cublasSetMathMode(handle, Context::allowTF32CuBLAS() ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH));
    return handle;
}
#endif

inline bool check_device(TensorList tensors) {
    const auto is_here = [](const Tensor &t) { return t.device() == Device(kCUDA, current_device()); };
    return std::all_of(tensors.begin(), tensors.end(), is_here);
}

template <class T> C10_HOST_DEVICE T ATenCeilDiv(T a, T b) { return ceil_div(a, b); }

namespace detail {

/* A tensor's address and geometry, for a kernel. */
template <class T, class Index> struct TensorInfo {
    T *data;
    Index sizes[TL_MAX_DIMS], strides[TL_MAX_DIMS];
    int dims;
};

template <class T, class Index> TensorInfo<T, Index> getTensorInfo(const Tensor &t) {
    TensorInfo<T, Index> info{t.data_ptr<T>(), {1}, {1}, std::max(static_cast<int>(t.dim()), 1)};
    for (int i = 0; i < t.dim(); i++) {
        info.sizes[i] = static_cast<Index>(t.size(i));
        info.strides[i] = static_cast<Index>(t.stride(i));
    }
    return info;
}

/* Where the element with a row-major number lies. `dims` is -1 if the compiler is not to know it. */
template <class T, class Index, int dims> struct IndexToOffset {
    C10_HOST_DEVICE static Index get(Index number, const TensorInfo<T, Index> &info) {
        Index offset = 0;
        for (int i = (dims < 0 ? info.dims : dims) - 1; i > 0; number /= info.sizes[i--])
            offset += number % info.sizes[i] * info.strides[i];
        return offset + number * info.strides[0];
    }
};

inline bool canUse32BitIndexMath(const Tensor &t, int64_t limit = INT32_MAX) {
    int64_t last = 0;
    for (int64_t i = 0; i < t.dim(); i++) last += (t.size(i) - 1) * t.stride(i);
    return std::max(last, t.numel()) < limit;
}

} // namespace detail

} // namespace at::cuda

template <class T> C10_HOST_DEVICE T THCCeilDiv(T a, T b) { return c10::ceil_div(a, b); }

#endif
