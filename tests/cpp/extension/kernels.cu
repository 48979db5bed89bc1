/* The part of the test's extension that runs on a GPU. */
#include <ATen/cuda/Atomic.cuh>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/types.h>

namespace {

/* It waits before it reads and again before it writes, so that work which is not ordered with it would overtake it. */
__global__ void double_slowly(const float *in, float *out, int count) {
    const auto wait = [] {
        for (const long long start = clock64(); clock64() - start < 20'000'000;) {
        }
    };
    wait();
    const float value = threadIdx.x < count ? in[threadIdx.x] : 0;
    wait();
    if (threadIdx.x < count) out[threadIdx.x] = 2 * value;
}

template <class T> __global__ void add_rows(torch::PackedTensorAccessor32<T, 2, torch::RestrictPtrTraits> x, T *sums) {
    const T value = x[blockIdx.x][threadIdx.x], most = 1;
    gpuAtomicAdd(sums + threadIdx.x, static_cast<T>((value < most ? value : most) * 2 + 1));
}

} // namespace

/* 2 * x + 1, of which the kernel does the first half. */
torch::Tensor slow(const torch::Tensor &x, bool on_current_stream) {
    const torch::Tensor y = torch::zeros_like(x);
    const cudaStream_t stream = on_current_stream ? at::cuda::getCurrentCUDAStream().stream() : nullptr;
    double_slowly<<<1, 256, 0, stream>>>(x.data_ptr<float>(), y.data_ptr<float>(), static_cast<int>(x.numel()));
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return y + 1;
}

torch::Tensor column_sums(const torch::Tensor &x) {
    const at::cuda::OptionalCUDAGuard guard(device_of(x));
    const torch::Tensor sums = x.new_zeros({x.size(1)});
    AT_DISPATCH_ALL_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "column_sums", [&] {
        add_rows<<<x.size(0), x.size(1), 0, at::cuda::getCurrentCUDAStream()>>>(
            x.packed_accessor32<scalar_t, 2, torch::RestrictPtrTraits>(), sums.data_ptr<scalar_t>());
    });
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    return sums;
}

int processors() { return at::cuda::getCurrentDeviceProperties()->multiProcessorCount; }
