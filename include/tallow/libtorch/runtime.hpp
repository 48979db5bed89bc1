/* Guards, switches, threads, and the checks of arguments that older kernels call. */
#ifndef TALLOW_LIBTORCH_RUNTIME_HPP
#define TALLOW_LIBTORCH_RUNTIME_HPP

#include <exception>

#include "tallow/libtorch/ops.hpp"

namespace tallow::aten {

/* Gives something a value while it lives. */
template <class T> class Setting {
  public:
    Setting(T &place, T value) : place_(place), before_(std::exchange(place, value)) {}
    Setting(const Setting &) = delete;
    Setting &operator=(const Setting &) = delete;
    ~Setting() { place_ = before_; }

  private:
    T &place_, before_;
};

TALLOW_LOCAL inline thread_local int thread_number = -1; /* inside parallel_for */

} // namespace tallow::aten

namespace c10 {

struct GradMode {
    static bool is_enabled() { return tl_grad_enabled(); }
    static void set_enabled(bool on) { tl_set_grad_enabled(on); }
};

struct AutoGradMode : tallow::NoGrad {
    explicit AutoGradMode(bool on) { tl_set_grad_enabled(on); }
};

struct NoGradGuard : AutoGradMode {
    NoGradGuard() : AutoGradMode(false) {}
};

struct InferenceMode : AutoGradMode {
    explicit InferenceMode(bool on = true) : AutoGradMode(!on) {}
};

/* Makes a GPU the current one, for Tallow and for the CUDA runtime, while it lives. Other devices need nothing. */
class OptionalDeviceGuard {
  public:
    explicit OptionalDeviceGuard(optional<Device> where = nullopt) {
        if (where) reset_device(*where);
    }
    OptionalDeviceGuard(const OptionalDeviceGuard &) = delete;
    OptionalDeviceGuard &operator=(const OptionalDeviceGuard &) = delete;
    ~OptionalDeviceGuard() {
        if (!original_ || tl_current_device(TL_CUDA) == *original_) return;
        tl_set_current_device({TL_CUDA, *original_});
        tallow::aten::Call::enter_current_gpu();
    }

    void reset_device(Device where) {
        if (!where.is_cuda()) return;
        if (!original_) original_ = tl_current_device(TL_CUDA);
        tallow::aten::check(tl_set_current_device(tallow::aten::to_c(where)));
        tallow::aten::Call::enter_current_gpu();
    }
    void set_device(Device where) { reset_device(where); }
    void set_index(DeviceIndex index) { reset_device(Device(kCUDA, index)); }

  private:
    optional<int> original_;
};
using DeviceGuard = OptionalDeviceGuard;

} // namespace c10

namespace at {

struct Context {
    static bool hasCUDA() { return tl_device_count(TL_CUDA) > 0; }
    static void lazyInitCUDA() { DeviceGuard{Device(kCUDA)}; }
    static void lazyInitDevice(DeviceType type) { DeviceGuard{Device(type)}; }
    static bool allowTF32CuBLAS() { return tl_get_setting(TL_SETTING_MATMUL_TF32); }
    static bool allowTF32CuDNN() { return tl_get_setting(TL_SETTING_CONV_TF32); }
    static bool userEnabledCuDNN() { return tl_get_setting(TL_SETTING_CUDNN); }
    static bool benchmarkCuDNN() { return tl_get_setting(TL_SETTING_CONV_TUNING); }
    static bool deterministicCuDNN() { return tl_get_setting(TL_SETTING_CONV_REPEATS); }
    static bool deterministicAlgorithms() { return tl_get_setting(TL_SETTING_DETERMINISTIC); }
    static void alertNotDeterministic(string_view caller) {
        TORCH_CHECK(!deterministicAlgorithms(), caller, " does not have a deterministic implementation")
    }
};

inline Context &globalContext() {
    static Context context;
    return context;
}
inline bool hasCUDA() { return Context::hasCUDA(); }
inline void manual_seed(uint64_t seed) { tallow::aten::check(tl_manual_seed(seed)); }

namespace internal {
constexpr int64_t GRAIN_SIZE = 32768;
}

inline int get_num_threads() { return tl_num_threads(); }
inline void set_num_threads(int count) { tallow::aten::check(tl_set_num_threads(count)); }
inline int get_thread_num() { return std::max(tallow::aten::thread_number, 0); }
inline bool in_parallel_region() { return tallow::aten::thread_number >= 0; }

/* Calls body(first, last) on at most one share for each of Tallow's threads, whose number get_thread_num gives. */
template <class Body> void parallel_for(int64_t begin, int64_t end, int64_t grain, const Body &body) {
    using namespace tallow::aten;
    if (begin >= end) return;
    const int64_t share = std::max(grain, ceil_div<int64_t>(end - begin, get_num_threads()));
    if (share >= end - begin || in_parallel_region()) return void(body(begin, end));
    Call::State *const call = &Call::state();
    std::atomic<bool> failed{false};
    std::exception_ptr failure;
    auto run = [&](int64_t task) {
        const Setting<Call::State *> shared(Call::own_state().caller, call);
        const Setting<int> numbered(thread_number, static_cast<int>(task));
        try {
            body(begin + task * share, std::min(end, begin + (task + 1) * share));
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
        }
    };
    const auto start = [](void *context, int64_t task, int) { (*static_cast<decltype(run) *>(context))(task); };
    tl_parallel_for(ceil_div(end - begin, share), start, &run);
    if (failure) std::rethrow_exception(failure);
}

template <class T, class Body, class Combine>
T parallel_reduce(int64_t begin, int64_t end, int64_t grain, T identity, const Body &body, const Combine &combine) {
    std::vector<optional<T>> parts(static_cast<size_t>(std::max(get_num_threads(), get_thread_num() + 1)));
    parallel_for(begin, end, grain, [&](int64_t first, int64_t last) {
        parts.at(static_cast<size_t>(get_thread_num())) = body(first, last, identity);
    });
    for (const optional<T> &part : parts)
        if (part) identity = combine(identity, *part);
    return identity;
}

using CheckedFrom = const char *;

struct TensorArg {
    TensorArg(Tensor t, const char *called, int place) : tensor(std::move(t)), name(called), pos(place) {}
    const Tensor *operator->() const { return &tensor; }
    const Tensor &operator*() const { return tensor; }

    Tensor tensor;
    const char *name;
    int pos;
};

inline void checkSameGPU(CheckedFrom op, const TensorArg &a, const TensorArg &b) {
    TORCH_CHECK(a->is_cuda() && a->device() == b->device(), op, ": expected ", a.name, " and ", b.name,
                " on one GPU, but they are on ", a->device(), " and ", b->device())
}
inline void checkSameType(CheckedFrom op, const TensorArg &a, const TensorArg &b) {
    TORCH_CHECK(a->type() == b->type(), op, ": expected ", a.name, " and ", b.name,
                " to have the same type, but they have ", a->type(), " and ", b->type())
}
inline void checkAllSame(CheckedFrom op, ArrayRef<TensorArg> all, decltype(checkSameType) check_two) {
    const TensorArg *first = nullptr;
    for (const TensorArg &t : all)
        if (t->defined()) first ? check_two(op, *first, t) : void(first = &t);
}
inline void checkAllSameGPU(CheckedFrom op, ArrayRef<TensorArg> all) { checkAllSame(op, all, checkSameGPU); }
inline void checkAllSameType(CheckedFrom op, ArrayRef<TensorArg> all) { checkAllSame(op, all, checkSameType); }
inline void checkScalarType(CheckedFrom op, const TensorArg &t, ScalarType type) {
    TORCH_CHECK(t->scalar_type() == type, op, ": expected ", t.name, " to be ", type, ", but it is ", t->scalar_type())
}
inline void checkDim(CheckedFrom op, const TensorArg &t, int64_t dims) {
    TORCH_CHECK(t->dim() == dims, op, ": expected ", t.name, " to have ", dims, " dimensions, but it has ", t->dim())
}
inline void checkContiguous(CheckedFrom op, const TensorArg &t) {
    TORCH_CHECK(t->is_contiguous(), op, ": expected ", t.name, " to be contiguous")
}
inline void checkAllContiguous(CheckedFrom op, ArrayRef<TensorArg> all) {
    for (const TensorArg &t : all) checkContiguous(op, t);
}

} // namespace at

/* What needs no toolkit. cuda.hpp has the rest. */
namespace c10::cuda {
inline DeviceIndex device_count() { return static_cast<DeviceIndex>(tl_device_count(TL_CUDA)); }
inline bool is_available() { return device_count() > 0; }
} // namespace c10::cuda

namespace at::cuda {
using namespace c10::cuda;
}

namespace torch::cuda {
using namespace at::cuda;
inline void synchronize(int64_t index = -1) { tallow::aten::check(tl_synchronize({TL_CUDA, static_cast<int>(index)})); }
} // namespace torch::cuda

#endif
