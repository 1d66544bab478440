// Typed views and handles of Heddle's arrays. Include <heddle.hpp>.
#ifndef HEDDLE_VIEW_HPP
#define HEDDLE_VIEW_HPP

#include <heddle.h>

#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>

#ifdef __CUDACC__
#define HEDDLE_ANY_SIDE __host__ __device__
#else
#define HEDDLE_ANY_SIDE
#endif

namespace heddle
{

template <std::size_t N> using extents = std::array<std::size_t, N>;
template <std::size_t N> using strides = std::array<std::ptrdiff_t, N>;

// The strides of a C array of these extents. Heddle's default has the first index fastest.
template <std::size_t N> constexpr strides<N> row_major(const extents<N> &shape)
{
    strides<N> result{};
    std::ptrdiff_t stride = 1;
    for (std::size_t d = N; d-- > 0; stride *= static_cast<std::ptrdiff_t>(shape[d]))
        result[d] = stride;
    return result;
}

// Walks a vector whose elements need not be adjacent.
template <class T> class strided_iterator
{
    T *first_ = nullptr;
    std::ptrdiff_t stride_ = 0, index_ = 0;
    using self = strided_iterator;

  public:
    using iterator_category = std::random_access_iterator_tag;
    using value_type = std::remove_cv_t<T>;
    using difference_type = std::ptrdiff_t;
    using pointer = T *;
    using reference = T &;

    // clang-format off
    strided_iterator() = default;
    strided_iterator(T *first, std::ptrdiff_t stride, std::ptrdiff_t index)
        : first_(first), stride_(stride), index_(index) {}
    T &operator[](std::ptrdiff_t n) const { return first_[(index_ + n) * stride_]; }
    T &operator*() const { return (*this)[0]; }
    T *operator->() const { return &**this; }
    self &operator+=(std::ptrdiff_t n) { return index_ += n, *this; }
    self &operator-=(std::ptrdiff_t n) { return *this += -n; }
    self &operator++() { return *this += 1; }
    self &operator--() { return *this -= 1; }
    self operator++(int) { return ++*this - 1; }
    self operator--(int) { return --*this + 1; }
    friend self operator+(self at, std::ptrdiff_t n) { return at += n; }
    friend self operator+(std::ptrdiff_t n, self at) { return at += n; }
    friend self operator-(self at, std::ptrdiff_t n) { return at -= n; }
    friend std::ptrdiff_t operator-(self a, self b) { return a.index_ - b.index_; }
    friend bool operator==(self a, self b) { return a - b == 0; }
    friend bool operator!=(self a, self b) { return a - b != 0; }
    friend bool operator<(self a, self b) { return a - b < 0; }
    friend bool operator>(self a, self b) { return a - b > 0; }
    friend bool operator<=(self a, self b) { return a - b <= 0; }
    friend bool operator>=(self a, self b) { return a - b >= 0; }
    // clang-format on
};

// One replica of an array of N dimensions, as a body gets it. Strides count elements, and may differ between
// memories. It can be passed to a CUDA kernel.
template <class T, std::size_t N = 1> class view
{
    T *data_ = nullptr;
    std::size_t extent_[N + !N] = {}, first_[N + !N] = {};
    std::ptrdiff_t stride_[N + !N] = {};
    int argument_ = -1; // which of its task's accesses it is
    template <class, std::size_t> friend class view;
    friend class call;

  public:
    view() = default;
    explicit view(const heddle_tensor &tensor, int argument = -1)
        : data_(static_cast<T *>(tensor.ptr)), argument_(argument)
    {
        for (std::size_t d = 0; d != N; d++) {
            extent_[d] = tensor.extent[d];
            first_[d] = tensor.first[d];
            stride_[d] = tensor.stride[d];
        }
    }

    template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
    HEDDLE_ANY_SIDE view(const view<U, N> &other) : data_(other.data_)
    {
        for (std::size_t d = 0; d != N; d++) {
            extent_[d] = other.extent_[d];
            first_[d] = other.first_[d];
            stride_[d] = other.stride_[d];
        }
    }

    template <class... Index> HEDDLE_ANY_SIDE T &operator()(Index... index) const
    {
        static_assert(sizeof...(Index) == N, "give an index for each dimension");
        std::ptrdiff_t offset = 0;
        [[maybe_unused]] std::size_t d = 0;
        ((offset += static_cast<std::ptrdiff_t>(index) * stride_[d++]), ...);
        return data_[offset];
    }

    HEDDLE_ANY_SIDE std::size_t size() const
    {
        std::size_t count = 1;
        for (std::size_t d = 0; d != N; d++)
            count *= extent_[d];
        return count;
    }

    // clang-format off
    HEDDLE_ANY_SIDE T *data() const { return data_; }
    HEDDLE_ANY_SIDE std::size_t extent(std::size_t d) const { return extent_[d]; }
    HEDDLE_ANY_SIDE std::ptrdiff_t stride(std::size_t d) const { return stride_[d]; }
    // Where a slice or tile begins in its outermost parent.
    HEDDLE_ANY_SIDE std::size_t first(std::size_t d) const { return first_[d]; }

    // Of a vector.
    HEDDLE_ANY_SIDE T &operator[](std::size_t index) const { return (*this)(index); }
    strided_iterator<T> begin() const { static_assert(N == 1); return {data_, stride_[0], 0}; }
    strided_iterator<T> end() const { return begin() + static_cast<std::ptrdiff_t>(extent_[0]); }

    // Of a scalar, which a body may also take as a reference.
    HEDDLE_ANY_SIDE T &operator*() const { return (*this)(); }
    HEDDLE_ANY_SIDE T *operator->() const { return &(*this)(); }
    // clang-format on
};

// A handle of an array or of a part of one. It owns nothing, and is valid as long as the array.
template <class T, std::size_t N = 1> class part
{
  protected:
    heddle_runtime *rt_ = nullptr;
    heddle_data data_ = {};

  public:
    part() = default;
    // The caller answers for the type and the dimensions.
    part(heddle_runtime *rt, heddle_data data) : rt_(rt), data_(data)
    {
    }

    heddle_data handle() const
    {
        return data_;
    }

    extents<N> shape() const
    {
        heddle_tensor home = {};
        heddle_describe_tensor(rt_, data_, &home);
        extents<N> result{};
        for (std::size_t d = 0; d != N; d++)
            result[d] = home.extent[d];
        return result;
    }

    // Parts may overlap, and tasks may use them and the whole in any order.
    part slice(const extents<N> &first, const extents<N> &extent) const
    {
        return {rt_, heddle_slice(rt_, data_, first.data(), extent.data(), nullptr)};
    }

    part slice(const extents<N> &first, const extents<N> &extent, const strides<N> &step) const
    {
        return {rt_, heddle_slice(rt_, data_, first.data(), extent.data(), step.data())};
    }

    // Sets the extents of what tile() gives; 0 leaves a dimension whole.
    void partition(std::size_t rows, std::size_t cols = 0, std::size_t layers = 0) const
    {
        heddle_partition(rt_, data_, rows, cols, layers);
    }

    part tile(std::size_t i, std::size_t j = 0, std::size_t k = 0) const
    {
        return {rt_, heddle_tile(rt_, data_, i, j, k)};
    }

    void name(const char *text) const
    {
        heddle_name(rt_, data_, text);
    }

    void discard() const
    {
        heddle_discard(rt_, data_);
    }
};

// An argument of a task, for which its body gets a view<T, N>.
template <class T, std::size_t N> struct access {
    heddle_arg arg;
};

template <class T, std::size_t N> access<const T, N> read(const part<T, N> &data)
{
    return {heddle_read(data.handle())};
}

#define HEDDLE_WRITING_MODE(mode)                                                 \
    template <class T, std::size_t N> access<T, N> mode(const part<T, N> &data)   \
    {                                                                             \
        static_assert(!std::is_const_v<T>, "an array of const can only be read"); \
        return {heddle_##mode(data.handle())};                                    \
    }
HEDDLE_WRITING_MODE(write)
HEDDLE_WRITING_MODE(update)
HEDDLE_WRITING_MODE(commute)
HEDDLE_WRITING_MODE(reduce)
HEDDLE_WRITING_MODE(scratch)
HEDDLE_WRITING_MODE(unordered)
#undef HEDDLE_WRITING_MODE

} // namespace heddle

#endif
