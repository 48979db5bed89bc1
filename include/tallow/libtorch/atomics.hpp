/* Atomic updates of every type of element, in kernels. */
#ifndef TALLOW_LIBTORCH_ATOMICS_HPP
#define TALLOW_LIBTORCH_ATOMICS_HPP

#include "tallow/libtorch/cuda.hpp"

#ifdef __CUDACC__

namespace tallow::aten {

/* Swaps the word that holds the element until no other thread has come between. Returns the element as it was. */
template <class T, class Change> __device__ T update_atomically(T *address, Change change) {
    using Word = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
    const size_t place = reinterpret_cast<size_t>(address) % sizeof(Word);
    Word *word = reinterpret_cast<Word *>(reinterpret_cast<char *>(address) - place);
    for (Word seen = *word, expected;;) {
        const T before = same_bits<T>(static_cast<Word>(seen >> 8 * place)), after = change(before);
        const Word mask = ~Word{0} >> 8 * (sizeof(Word) - sizeof(T)) << 8 * place;
        Word bits = 0;
        memcpy(&bits, &after, sizeof after);
        expected = seen;
        seen = atomicCAS(word, expected, (expected & ~mask) | bits << 8 * place);
        if (seen == expected) return before;
    }
}

} // namespace tallow::aten

template <class T> __device__ T gpuAtomicAdd(T *address, std::common_type_t<T> value) {
    if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, int32_t>)
        return atomicAdd(address, value);
    else if constexpr (std::is_same_v<T, int64_t>)
        return static_cast<T>(
            atomicAdd(reinterpret_cast<unsigned long long *>(address), static_cast<unsigned long long>(value)));
    else if constexpr (c10::is_complex<T>::value)
        return {atomicAdd(&address->real_, value.real_), atomicAdd(&address->imag_, value.imag_)};
    else
        return tallow::aten::update_atomically(address, [=](T before) { return static_cast<T>(before + value); });
}

template <class T> __device__ void gpuAtomicAddNoReturn(T *address, std::common_type_t<T> value) {
    gpuAtomicAdd(address, value);
}
template <class T> __device__ T gpuAtomicMul(T *address, std::common_type_t<T> value) {
    return tallow::aten::update_atomically(address, [=](T before) { return static_cast<T>(before * value); });
}
template <class T> __device__ T gpuAtomicMax(T *address, std::common_type_t<T> value) {
    return tallow::aten::update_atomically(address,
                                           [=](T before) { return value > before || value != value ? value : before; });
}
template <class T> __device__ T gpuAtomicMin(T *address, std::common_type_t<T> value) {
    return tallow::aten::update_atomically(address,
                                           [=](T before) { return value < before || value != value ? value : before; });
}

/* The types that CUDA's own atomicAdd lacks. */
#define TALLOW_ATOMIC_ADD(T) \
    __device__ inline T atomicAdd(T *address, T value) { return gpuAtomicAdd(address, value); }
TALLOW_ATOMIC_ADD(c10::Half)
TALLOW_ATOMIC_ADD(c10::BFloat16)
TALLOW_ATOMIC_ADD(bool)
TALLOW_ATOMIC_ADD(uint8_t)
TALLOW_ATOMIC_ADD(int8_t)
TALLOW_ATOMIC_ADD(int16_t)
TALLOW_ATOMIC_ADD(int64_t)
#undef TALLOW_ATOMIC_ADD

#endif

#endif
