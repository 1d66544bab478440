// Heddle for C++17: lambdas as bodies, typed data, and objects that free themselves. It needs only libheddle.
//
//     heddle::runtime rt;
//     heddle::vector<double> x(rt, xs), y(rt, ys);
//     rt.submit("axpy", [a](auto from, auto to) {
//         for (std::size_t i = 0; i < to.size(); i++)
//             to[i] += a * from[i];
//     }, read(x), update(y));
//     rt.wait();
//
// A wait throws what a body threw, or heddle::error for any other failure. As in C, it also reports refused
// submissions and registrations, which do not throw themselves. handle() leads to the rest of the C API.
#ifndef HEDDLE_HPP
#define HEDDLE_HPP

#include <heddle/arguments.hpp>
#include <heddle/body.hpp>
#include <heddle/kernel.h>

#include <atomic>
#include <chrono>

namespace heddle
{

// Hints for a submission. Those of the C API, such as heddle_on_end(), are taken too.
// clang-format off
inline heddle_arg priority(int value) { return heddle_priority(value); }
inline heddle_arg flops(double count) { return heddle_flops(count); }
inline heddle_arg label(const char *text) { return heddle_label(text); }
inline heddle_arg cores(int least, int most) { return heddle_cores(least, most); }
inline heddle_arg on_kind(heddle_kind kind) { return heddle_on_kind(kind); }
inline heddle_arg on_worker(int worker) { return heddle_on_worker(worker); }
inline heddle_arg after(heddle_task task) { return heddle_after(task); }
inline heddle_arg handle(heddle_task &task) { return heddle_handle(&task); }
// clang-format on

namespace detail
{

// Data, groups and regions share this, so that they do nothing if they outlast their runtime.
struct shared_state {
    std::atomic<heddle_runtime *> root{nullptr};
    std::mutex mutex;
    std::vector<std::shared_ptr<void>> closures; // of regions, whose replays may outlast them
};

// Lets a destructor throw, unless an exception is already passing through it.
class unwinding
{
    int before_ = std::uncaught_exceptions();

  public:
    void check(int status) const
    {
        if (std::uncaught_exceptions() <= before_)
            detail::check(status);
    }
};

// How many groups this thread has opened and not closed.
inline thread_local int open_groups = 0;

// A body may not block on one datum, but may wait for its children. Their failure goes to its next wait. That
// would also give the body what a group is to report, so beside a group it waits in a group of its own.
inline void unregister_in_body(heddle_runtime *rt, heddle_data data) noexcept
{
    heddle_runtime *alone = nullptr;
    if (open_groups && heddle_group_open(rt, &alone, nullptr, 0) == 0) {
        heddle_refuse(rt, heddle_unregister_async(alone, data));
        heddle_group_close(alone);
    } else {
        heddle_unregister_async(rt, data);
        heddle_refuse(rt, heddle_wait(rt));
    }
}

// Nothing can wait here, and the home may be about to go with the closure, so no value must come back to it.
inline void refuse_in_closure(heddle_runtime *rt, heddle_data data) noexcept
{
    heddle_refuse(rt, heddle_fail(HEDDLE_BAD_CONTEXT,
                                  "a lambda was the last owner of an array with a home, whose destructor "
                                  "must wait; keep the array until its tasks have ended"));
    heddle_discard(rt, data);
    heddle_unregister_async(rt, data);
}

inline void unregister_home(heddle_runtime *rt, heddle_data data) noexcept
{
    // A body in C is not counted. An empty pin does nothing, and only the program may ask for it.
    if (!body_depth && heddle_pin(rt, nullptr, 0) == 0)
        heddle_unregister(rt, data);
    else if (ends_closure)
        refuse_in_closure(rt, data);
    else
        unregister_in_body(rt, data);
}

} // namespace detail

// A view that the program may use until this object goes.
template <class T, std::size_t N> class acquired : public view<T, N>
{
    std::shared_ptr<detail::shared_state> state_;
    heddle_data data_;

  public:
    acquired(std::shared_ptr<detail::shared_state> state, heddle_data data, const heddle_tensor &tensor)
        : view<T, N>(tensor), state_(std::move(state)), data_(data)
    {
    }
    acquired(acquired &&) noexcept = default;
    acquired &operator=(acquired &&) = delete;
    ~acquired()
    {
        if (state_ && state_->root)
            heddle_release(state_->root, data_);
    }
};

// Submissions that were recorded, to be replayed.
class region
{
    std::shared_ptr<detail::shared_state> state_;
    heddle_region *region_;

  public:
    region(std::shared_ptr<detail::shared_state> state, heddle_region *handle)
        : state_(std::move(state)), region_(handle)
    {
    }
    region(region &&) noexcept = default;
    region &operator=(region &&) = delete;
    ~region()
    {
        if (state_ && state_->root)
            heddle_forget(state_->root, region_);
    }

    heddle_region *handle() const
    {
        return region_;
    }
};

// What a runtime and a group have in common. In a body, submit() makes children and wait() covers those.
class scope
{
  protected:
    heddle_runtime *handle_ = nullptr;
    std::shared_ptr<detail::shared_state> state_;
    detail::unwinding unwinding_;
    template <class, std::size_t> friend class array;
    template <class, std::size_t> friend class part;
    friend class group;

    scope() = default;
    ~scope() = default;

    void finish_wait(int status) const
    {
        std::exception_ptr failure = status ? detail::exceptions::all().find(status) : nullptr;
        if (handle_ && handle_ == state_->root && !detail::body_depth)
            detail::exceptions::all().age(detail::exceptions::key(handle_));
        if (failure)
            std::rethrow_exception(failure);
    }

  public:
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;

    // Like every call here, it throws once the runtime has stopped or the group has closed.
    heddle_runtime *handle() const
    {
        return detail::live(state_->root ? handle_ : nullptr);
    }

    // Submits a lambda, or heddle::bodies of several, with accesses and hints. Models are kept under its
    // name.
    template <class Body, class... Args> void submit(const char *name, Body body, const Args &...args) const
    {
        detail::submit(handle(), name, std::move(body), args...);
    }

    // Submits a C codelet or a portable kernel, which also take numbers, pointers and plain structs.
    template <class... Args> void submit(const heddle_codelet *codelet, const Args &...args) const
    {
        HEDDLE_SUBMIT(handle(), codelet, detail::argument(args)...);
    }

    void wait() const
    {
        finish_wait(heddle_wait(handle()));
    }

    void wait_in_place() const
    {
        finish_wait(heddle_wait_in_place(handle()));
    }

    // False if the time passes first.
    bool wait_for(std::chrono::duration<double> limit) const
    {
        int status = heddle_wait_for(handle(), limit.count());
        if (status != HEDDLE_TIMED_OUT)
            finish_wait(status);
        return status == 0;
    }

    // Throws a heddle::error unless the task succeeded. Its own exception goes to the next wait().
    void wait_task(heddle_task task) const
    {
        if (int status = heddle_wait_task(handle(), task))
            throw error(status);
    }

    void cancel(heddle_task task) const
    {
        heddle_cancel(handle(), task);
    }

    void cancel_all() const
    {
        heddle_cancel_all(handle());
    }

    template <class T, std::size_t N>
    [[nodiscard]] acquired<T, N> acquire(access<T, N> how, int memory = HEDDLE_HOST) const
    {
        heddle_tensor tensor = {};
        detail::check(heddle_acquire_in(handle(), how.arg, memory, nullptr));
        heddle_acquired_tensor(handle(), how.arg.as.data, memory, &tensor);
        return {state_, how.arg.as.data, tensor};
    }

    // Opens a reduction for reduce() accesses. `identity` writes the neutral element to its argument, and
    // `combine` updates its first with its second. They capture nothing.
    template <class T, std::size_t N, class Identity, class Combine>
    void begin_reduction(const part<T, N> &data, Identity identity, Combine combine,
                         heddle_reduction_start start = HEDDLE_RESTART) const
    {
        using zero = detail::launcher<Identity, std::tuple<access<T, N>>>;
        using sum = detail::launcher<Combine, std::tuple<access<T, N>, access<const T, N>>>;
        static_assert(zero::is_stateless && sum::is_stateless, "a reduction's lambdas cannot capture");
        heddle_begin_reduction(handle(), data.handle(), start, zero::codelet("identity", identity),
                               sum::codelet("combine", combine));
    }

    // Builds a portable kernel, as from HEDDLE_KERNEL_OF(). Its codelet lasts as long as the runtime.
    heddle_codelet *kernel(const heddle_kernel &description) const
    {
        heddle_codelet *codelet = nullptr;
        detail::check(heddle_kernel_create(handle(), &description, &codelet));
        return codelet;
    }

    // The same, but cores run `on_core`, which takes a view or a value for each argument and captures
    // nothing.
    template <class Lambda> heddle_codelet *kernel(const heddle_kernel &description, Lambda on_core) const
    {
        heddle_codelet *codelet = kernel(description);
        codelet->cpu = detail::kernel_body<Lambda>(+on_core);
        return codelet;
    }

    // Keeps what `submissions` submits, without running it. Its closures last as long as the runtime.
    template <class Function> [[nodiscard]] region record(Function submissions) const
    {
        struct recording {
            std::vector<std::shared_ptr<void>> closures,
                *outer = std::exchange(detail::recorded_closures, &closures);
            ~recording()
            {
                detail::recorded_closures = outer;
            }
        } kept;
        heddle_region *made = nullptr;
        detail::check(heddle_record(
            handle(), &made, [](void *user) { return (*static_cast<Function *>(user))(), 0; }, &submissions));
        region result(state_, made);
        std::lock_guard<std::mutex> lock(state_->mutex);
        state_->closures.insert(state_->closures.end(), kept.closures.begin(), kept.closures.end());
        return result;
    }

    void replay(const region &recorded) const
    {
        heddle_replay(handle(), recorded.handle(), nullptr, 0);
    }
};

// Its destructor waits, and throws a failure that no wait has reported, unless another exception is in
// flight.
class runtime : public scope
{
    template <class Check> void stop_and(Check check)
    {
        if (!handle_)
            return;
        struct cleanup {
            const void *key;
            ~cleanup()
            {
                detail::exceptions::all().forget(key);
            }
        } at_end{detail::exceptions::key(handle_)};
        int status = heddle_stop(handle_);
        state_->root = handle_ = nullptr;
        state_->closures.clear();
        check(status);
    }

  public:
    explicit runtime(const heddle_setup &setup)
    {
        state_ = std::make_shared<detail::shared_state>();
        detail::check(heddle_start_with(&handle_, &setup));
        state_->root = handle_;
    }

    explicit runtime(const std::string &options = "")
        : runtime([&] {
              heddle_setup setup = HEDDLE_INIT(heddle_setup, );
              setup.options = options.c_str();
              return setup;
          }())
    {
    }

    ~runtime() noexcept(false)
    {
        stop_and([this](int status) { unwinding_.check(status); });
    }

    void stop()
    {
        stop_and(detail::check);
    }
};

// A part of a runtime with its own waits and failures, on the given workers or on all. Its destructor is like
// the runtime's.
class group : public scope
{
    // Its bodies may use it until the close returns.
    int close_quietly()
    {
        int status = handle_ && state_->root ? heddle_group_close(handle_) : 0;
        detail::open_groups -= handle_ != nullptr;
        handle_ = nullptr;
        return status;
    }

  public:
    explicit group(const scope &outer, const std::vector<int> &workers = {})
    {
        state_ = outer.state_;
        detail::check(heddle_group_open(outer.handle(), &handle_, workers.data(), workers.size()));
        detail::open_groups++;
    }

    // A group inside another. Overloading would otherwise take that for a copy.
    explicit group(group &outer) : group(outer, {})
    {
    }
    group(const group &) = delete;

    ~group() noexcept(false)
    {
        unwinding_.check(close_quietly());
    }

    void close()
    {
        detail::check(close_quietly());
    }
};

inline constexpr struct resizable_t {
} resizable;

// A registered array. Its destructor waits for its tasks and brings the value home, so declare it after its
// home. One with no home does not wait.
template <class T, std::size_t N> class array : public part<T, N>
{
    std::shared_ptr<detail::shared_state> state_;
    bool has_home_ = false;

    void unregister() noexcept
    {
        heddle_runtime *rt = state_ ? state_->root.load() : nullptr;
        if (!rt || !this->data_.serial)
            return;
        if (has_home_)
            detail::unregister_home(rt, this->data_);
        else
            heddle_unregister_async(rt, this->data_);
    }

    array(uint32_t flags, const scope &rt, T *home, const extents<N> &shape, const strides<N> &steps,
          int memory)
        : state_(rt.state_), has_home_(home)
    {
        static_assert(N <= HEDDLE_MAX_DIMS);
        heddle_tensor tensor = {};
        tensor.flags = flags;
        tensor.ptr = const_cast<std::remove_const_t<T> *>(home);
        tensor.element_size = sizeof(T);
        tensor.dims = N + !N;
        tensor.extent[0] = 1;
        for (std::size_t d = 0; d != N; d++) {
            tensor.extent[d] = shape[d];
            tensor.stride[d] = steps[d];
        }
        this->root_ = &state_->root;
        this->data_ = heddle_register_tensor(rt.handle(), memory, &tensor);
    }

  public:
    array() = default;

    // With no strides it is dense, with the first index fastest. `memory` is where the home is.
    array(const scope &rt, T *home, const extents<N> &shape, const strides<N> &steps = {},
          int memory = HEDDLE_HOST)
        : array(0, rt, home, shape, steps, memory)
    {
    }

    // A temporary, which gets memory where it is first written.
    explicit array(const scope &rt, const extents<N> &shape = {}) : array(rt, nullptr, shape)
    {
        static_assert(std::is_trivially_copyable_v<T>, "Heddle constructs no elements");
    }

    // A temporary whose writers may call resize(). Until then it has the extents of `estimate`.
    array(const scope &rt, resizable_t /*tag*/, const extents<N> &estimate)
        : array(HEDDLE_RESIZABLE, rt, nullptr, estimate, {}, HEDDLE_HOST)
    {
        static_assert(std::is_trivially_copyable_v<T>, "Heddle constructs no elements");
    }

    // A vector over a container whose elements are adjacent, and which must not be resized meanwhile. An
    // empty one may have no address, and would pass for a temporary.
    template <class Container,
              class Element = std::remove_pointer_t<decltype(std::data(std::declval<Container &>()))>,
              class = std::enable_if_t<
                  N == 1 && (std::is_same_v<Element, T> ||
                             std::is_same_v<const Element, T>)&&!std::is_same_v<Container, extents<1>>>>
    array(const scope &rt, Container &home)
        : array(rt, std::size(home) ? std::data(home) : reinterpret_cast<T *>(std::addressof(home)),
                {std::size(home)})
    {
    }

    // A scalar over one object of any type.
    template <std::size_t M = N, class = std::enable_if_t<M == 0>>
    array(const scope &rt, T &home) : array(rt, std::addressof(home), {})
    {
    }
    template <std::size_t M = N, class = std::enable_if_t<M == 0>>
    array(const scope &rt, std::remove_const_t<T> &&home) = delete; // it would be gone before its tasks

    array(array &&) noexcept = default;
    array &operator=(array &&other) noexcept
    {
        if (this != &other) {
            unregister();
            part<T, N>::operator=(other);
            state_ = std::move(other.state_);
            has_home_ = other.has_home_;
        }
        return *this;
    }

    ~array()
    {
        unregister();
    }
};

template <class T> using scalar = array<T, 0>;
template <class T> using vector = array<T, 1>;
template <class T> using matrix = array<T, 2>;

} // namespace heddle

#endif
