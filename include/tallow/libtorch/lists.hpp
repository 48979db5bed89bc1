/* Borrowed lists, and the containers for which libtorch has names of its own. */
#ifndef TALLOW_LIBTORCH_LISTS_HPP
#define TALLOW_LIBTORCH_LISTS_HPP

#include <algorithm>
#include <array>
#include <iterator>
#include <numeric>
#include <optional>
#include <string_view>
#include <tuple>

#include "tallow/libtorch/errors.hpp"

namespace c10 {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;
using std::string_view;

template <class T> class ArrayRef {
  public:
    using value_type = T;
    using size_type = size_t;
    using iterator = const T *;
    using const_iterator = const T *;

    constexpr ArrayRef() = default;
    constexpr ArrayRef(const T &one) : ArrayRef(&one, size_t{1}) {}
    constexpr ArrayRef(const T *items, size_t count) : items_(items), count_(count) {}
    template <class U> constexpr ArrayRef(U *first, U *last) : ArrayRef(first, static_cast<size_t>(last - first)) {}
    constexpr ArrayRef(const std::initializer_list<T> &items) : ArrayRef(items.begin(), items.size()) {}
    template <class A> ArrayRef(const std::vector<T, A> &items) : ArrayRef(items.data(), items.size()) {}
    template <size_t N> constexpr ArrayRef(const std::array<T, N> &items) : ArrayRef(items.data(), N) {}
    template <size_t N> constexpr ArrayRef(const T (&items)[N]) : ArrayRef(&items[0], N) {}

    constexpr const T *data() const { return items_; }
    constexpr size_t size() const { return count_; }
    constexpr bool empty() const { return count_ == 0; }
    constexpr iterator begin() const { return items_; }
    constexpr iterator end() const { return items_ + count_; }
    constexpr iterator cbegin() const { return begin(); }
    constexpr iterator cend() const { return end(); }
    auto rbegin() const { return std::make_reverse_iterator(end()); }
    auto rend() const { return std::make_reverse_iterator(begin()); }
    constexpr const T &operator[](size_t i) const { return items_[i]; }
    const T &at(size_t i) const { return *slice(i, 1).data(); }
    const T &front() const { return at(0); }
    const T &back() const { return at(count_ - 1); }
    ArrayRef slice(size_t first) const { return slice(first, count_ - first); }
    ArrayRef slice(size_t first, size_t count) const {
        TORCH_CHECK(first <= count_ && count <= count_ - first, "a list of ", count_, " has no ", count, " from ",
                    first)
        return ArrayRef(items_ + first, count);
    }
    std::vector<T> vec() const { return std::vector<T>(begin(), end()); }
    bool equals(ArrayRef other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

    friend bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }
    friend bool operator!=(ArrayRef a, ArrayRef b) { return !a.equals(b); }
    friend std::ostream &operator<<(std::ostream &out, ArrayRef list) {
        out << '[';
        for (const T &item : list) out << (&item == list.begin() ? "" : ", ") << item;
        return out << ']';
    }

  private:
    const T *items_ = nullptr;
    size_t count_ = 0;
};

using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;

template <class T> struct OptionalArrayRef : std::optional<ArrayRef<T>> {
    using Base = std::optional<ArrayRef<T>>;
    OptionalArrayRef() = default;
    OptionalArrayRef(nullopt_t) {}
    OptionalArrayRef(const Base &list) : Base(list) {}
    OptionalArrayRef(ArrayRef<T> list) : Base(list) {}
    OptionalArrayRef(const T &one) : Base(ArrayRef<T>(one)) {}
    OptionalArrayRef(const std::initializer_list<T> &items) : Base(ArrayRef<T>(items)) {}
    OptionalArrayRef(const std::vector<T> &items) : Base(ArrayRef<T>(items)) {}
};
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

template <class T> struct List : std::vector<T> {
    using std::vector<T>::vector;
    List(std::vector<T> items) : std::vector<T>(std::move(items)) {}
    T get(size_t i) const { return this->at(i); }
    std::vector<T> vec() const { return *this; }
};

template <class T, size_t = 0> struct SmallVector : std::vector<T> {
    using std::vector<T>::vector;
    SmallVector(ArrayRef<T> items) : std::vector<T>(items.begin(), items.end()) {}
};
using DimVector = SmallVector<int64_t>;

/* The integers from `first` up to `last`, for a loop. It is its own iterator. */
template <class T> struct IntegerRange {
    T first, last;
    constexpr IntegerRange begin() const { return *this; }
    constexpr IntegerRange end() const { return {last, last}; }
    constexpr T operator*() const { return first; }
    constexpr void operator++() { ++first; }
    constexpr bool operator!=(const IntegerRange &other) const { return first < other.first; }
};
template <class T> constexpr IntegerRange<T> irange(T last) { return {0, last}; }
template <class U, class T> constexpr IntegerRange<T> irange(U first, T last) { return {static_cast<T>(first), last}; }

template <class Container> int64_t multiply_integers(const Container &items) {
    return std::accumulate(items.begin(), items.end(), int64_t{1}, std::multiplies<int64_t>());
}

inline int64_t maybe_wrap_dim(int64_t dim, int64_t dims) {
    const int64_t count = std::max<int64_t>(dims, 1);
    TORCH_CHECK_INDEX(dim >= -count && dim < count, "Dimension out of range (expected to be in range of [", -count,
                      ", ", count - 1, "], but got ", dim, ")")
    return dim < 0 ? dim + count : dim;
}

template <class T> C10_HOST_DEVICE constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }
template <class T> C10_HOST_DEVICE constexpr T round_up(T a, T b) { return ceil_div(a, b) * b; }

} // namespace c10

#endif
