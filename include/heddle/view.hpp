// Typed views and handles of Heddle's arrays. Include <heddle.hpp>.
#ifndef HEDDLE_VIEW_HPP
#define HEDDLE_VIEW_HPP

#include <heddle/error.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <type_traits>

#ifdef __CUDACC__
#define HEDDLE_ANY_SIDE __host__ __device__
#else
#define HEDDLE_ANY_SIDE
#endif

struct _cl_mem; // NOLINT(bugprone-reserved-identifier): OpenCL's own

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
    _cl_mem *buffer_ = nullptr;
    std::size_t offset_ = 0;
    std::size_t extent_[N + !N] = {}, first_[N + !N] = {};
    std::ptrdiff_t stride_[N + !N] = {};
    int argument_ = -1; // which of its task's accesses it is
    template <class, std::size_t> friend class view;
    friend class call;

  public:
    view() = default;
    explicit view(const heddle_tensor &tensor, int argument = -1)
        : data_(static_cast<T *>(tensor.ptr)), buffer_(static_cast<_cl_mem *>(tensor.buffer)),
          offset_(tensor.offset), argument_(argument)
    {
        std::ptrdiff_t reach = 1; // C's registrations leave out final extents of 1
        for (std::size_t d = 0; d != N; d++) {
            extent_[d] = d < tensor.dims ? tensor.extent[d] : 1;
            first_[d] = tensor.first[d];
            stride_[d] = d < tensor.dims ? tensor.stride[d] : reach;
            reach = stride_[d] * static_cast<std::ptrdiff_t>(extent_[d]);
        }
    }

    template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
    HEDDLE_ANY_SIDE view(const view<U, N> &other)
        : data_(other.data_), buffer_(other.buffer_), offset_(other.offset_)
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

    // On an OpenCL device, in place of data(): the cl_mem, and the first element's place in it, in bytes.
    _cl_mem *buffer() const { return buffer_; }
    std::size_t offset() const { return offset_; }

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
    const std::atomic<heddle_runtime *> *root_ =
        nullptr; // what it holds is null once the runtime has stopped
    heddle_data data_ = {};
    template <class, std::size_t> friend class array;

    heddle_runtime *root() const
    {
        return detail::live(root_ ? root_->load() : nullptr);
    }

    part with(heddle_data data) const
    {
        part other = *this;
        other.data_ = data;
        return other;
    }

  public:
    part() = default;
    // Of a datum that C has registered, while `rt` exists. The caller answers for the type and the
    // dimensions.
    template <class Scope> part(const Scope &rt, heddle_data data) : root_(&rt.state_->root), data_(data)
    {
    }

    heddle_data handle() const
    {
        return data_;
    }

    // Of a resizable array, this is the estimate. Its views have the real extents.
    extents<N> shape() const
    {
        heddle_tensor home = {};
        detail::check(heddle_describe_tensor(root(), data_, &home));
        extents<N> result{};
        for (std::size_t d = 0; d != N; d++)
            result[d] = d < home.dims ? home.extent[d] : 1;
        return result;
    }

    // Parts may overlap, and tasks may use them and the whole in any order.
    part slice(const extents<N> &first, const extents<N> &extent) const
    {
        return with(heddle_slice(root(), data_, first.data(), extent.data(), nullptr));
    }

    part slice(const extents<N> &first, const extents<N> &extent, const strides<N> &step) const
    {
        return with(heddle_slice(root(), data_, first.data(), extent.data(), step.data()));
    }

    // Sets the extents of what tile() gives; 0 leaves a dimension whole.
    void partition(std::size_t rows, std::size_t cols = 0, std::size_t layers = 0) const
    {
        heddle_partition(root(), data_, rows, cols, layers);
    }

    part tile(std::size_t i, std::size_t j = 0, std::size_t k = 0) const
    {
        return with(heddle_tile(root(), data_, i, j, k));
    }

    void name(const char *text) const
    {
        heddle_name(root(), data_, text);
    }

    void discard() const
    {
        heddle_discard(root(), data_);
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

#define HEDDLE_WRITING_MODE(mode, gets_raw_memory)                                \
    template <class T, std::size_t N> access<T, N> mode(const part<T, N> &data)   \
    {                                                                             \
        static_assert(!std::is_const_v<T>, "an array of const can only be read"); \
        static_assert(!(gets_raw_memory) || std::is_trivially_copyable_v<T>,      \
                      "Heddle constructs no elements");                           \
        return {heddle_##mode(data.handle())};                                    \
    }
HEDDLE_WRITING_MODE(write, false)
HEDDLE_WRITING_MODE(update, false)
HEDDLE_WRITING_MODE(commute, false)
HEDDLE_WRITING_MODE(reduce, true)
HEDDLE_WRITING_MODE(scratch, true)
HEDDLE_WRITING_MODE(unordered, false)
#undef HEDDLE_WRITING_MODE

} // namespace heddle

#endif
