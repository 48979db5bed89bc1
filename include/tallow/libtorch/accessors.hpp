/* Elements by their indices, as in a[i][j]. The packed kind holds its sizes and strides, so a kernel can be given it.
 */
#ifndef TALLOW_LIBTORCH_ACCESSORS_HPP
#define TALLOW_LIBTORCH_ACCESSORS_HPP

#include "tallow/libtorch/lists.hpp"

namespace at {

template <class T> struct DefaultPtrTraits { using PtrType = T *; };
template <class T> struct RestrictPtrTraits { using PtrType = T *__restrict__; };

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class TensorAccessor {
  public:
    C10_HOST_DEVICE TensorAccessor(T *data, const Index *sizes, const Index *strides)
        : data_(data), sizes_(sizes), strides_(strides) {}

    C10_HOST_DEVICE T *data() const { return data_; }
    C10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
    C10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
    IntArrayRef sizes() const { return IntArrayRef(sizes_, N); }
    IntArrayRef strides() const { return IntArrayRef(strides_, N); }

    C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
        if constexpr (N == 1)
            return data_[i * strides_[0]];
        else
            return TensorAccessor<T, N - 1, Traits, Index>(data_ + i * strides_[0], sizes_ + 1, strides_ + 1);
    }

  private:
    typename Traits<T>::PtrType data_;
    const Index *sizes_, *strides_;
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
class GenericPackedTensorAccessor {
  public:
    template <class Given>
    GenericPackedTensorAccessor(T *data, const Given *sizes, const Given *strides) : data_(data) {
        for (size_t i = 0; i < N; i++) {
            sizes_[i] = static_cast<Index>(sizes[i]);
            strides_[i] = static_cast<Index>(strides[i]);
        }
    }

    C10_HOST_DEVICE T *data() const { return data_; }
    C10_HOST_DEVICE Index size(Index dim) const { return sizes_[dim]; }
    C10_HOST_DEVICE Index stride(Index dim) const { return strides_[dim]; }
    C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
        return TensorAccessor<T, N, Traits, Index>(data_, sizes_, strides_)[i];
    }

  private:
    typename Traits<T>::PtrType data_;
    Index sizes_[N], strides_[N];
};

template <class T, size_t N, template <class> class Traits = DefaultPtrTraits, class Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, N, Traits, Index>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, N, Traits, int32_t>;
template <class T, size_t N, template <class> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, N, Traits, int64_t>;

} // namespace at

#endif
