// Makes codelets of lambdas. Include <heddle.hpp>.
#ifndef HEDDLE_BODY_HPP
#define HEDDLE_BODY_HPP

#include <heddle/closures.hpp>
#include <heddle/cuda.h>
#include <heddle/error.hpp>
#include <heddle/view.hpp>

#include <map>
#include <memory>
#include <new>
#include <tuple>
#include <vector>

namespace heddle
{

namespace detail
{
struct no_body {
};

template <heddle_kind Kind, uint64_t Flags, class Function> struct device_body {
    Function function;
};
} // namespace detail

// A body for devices, which takes its stream or queue first, and only enqueues. `Flags` are a codelet's, such
// as HEDDLE_BLOCKING. The second needs <heddle/opencl.h>.
template <uint64_t Flags = 0, class Function>
detail::device_body<HEDDLE_CUDA, Flags, Function> cuda(Function body)
{
    return {std::move(body)};
}

template <uint64_t Flags = 0, class Function>
detail::device_body<HEDDLE_OPENCL, Flags, Function> opencl(Function body)
{
    return {std::move(body)};
}

// A task's bodies for several kinds of worker, in any order: a lambda for cores, cuda() and opencl().
template <class First, class Second, class Third = detail::no_body> struct bodies {
    First first;
    Second second;
    Third third = {};
};
template <class First, class Second> bodies(First, Second) -> bodies<First, Second>;
template <class First, class Second, class Third>
bodies(First, Second, Third) -> bodies<First, Second, Third>;

// What a body may take before its views, or a device's body in place of its stream or queue.
class call
{
    heddle_call *call_;

  public:
    explicit call(heddle_call *handle) : call_(handle)
    {
    }

    // clang-format off
    heddle_call *handle() const { return call_; }
    int worker() const { return heddle_worker_of(call_); }
    int cores() const { return heddle_cores_of(call_, nullptr, 0); }
    bool cancelled() const { return heddle_is_cancelled(call_); }
    CUstream_st *stream() const { return heddle_cuda_stream(call_); }
    // clang-format on

    // A template, so that only its callers need <heddle/opencl.h>.
    template <class Later = void> auto queue() const
    {
        return heddle_opencl_queue(static_cast<std::enable_if_t<sizeof(Later *) != 0, heddle_call *>>(call_));
    }

    // Gives a resizable array that the task writes or updates new extents, and renews its view. An update
    // keeps the elements that both shapes have. A copy of the old view can be read until the task ends.
    template <class T, std::size_t N> void resize(view<T, N> &array, const extents<N> &shape) const
    {
        static_assert(N > 0 && !std::is_const_v<T>, "only an array that the task writes can be resized");
        detail::check(heddle_resize(call_, array.argument_, shape.data()));
        array = view<T, N>(heddle_tensor_of(call_, array.argument_), array.argument_);
    }
};

namespace detail
{

// How many bodies of this header the thread is inside of.
inline thread_local int body_depth = 0;

// The thread is destroying the closure of a task that has ended.
inline thread_local bool ends_closure = false;

// While a region is recorded, this takes the closures, since each replay uses them again.
inline thread_local std::vector<std::shared_ptr<void>> *recorded_closures = nullptr;

// The kinds of worker that a closure has a body for, as bits, and those bodies.
template <class Body> struct sides {
    static constexpr unsigned kinds = std::is_same_v<Body, no_body> ? 0 : 1U << HEDDLE_CPU;
    static constexpr uint64_t flags = 0;
    template <heddle_kind> static Body &of(Body &body)
    {
        return body;
    }
};

template <heddle_kind Kind, uint64_t Flags, class Function> struct sides<device_body<Kind, Flags, Function>> {
    static constexpr unsigned kinds = 1U << Kind;
    static constexpr uint64_t flags = Flags;
    template <heddle_kind> static Function &of(device_body<Kind, Flags, Function> &body)
    {
        return body.function;
    }
};

template <heddle_kind Kind, class Body> constexpr bool runs_on = sides<Body>::kinds &(1U << Kind);

template <class A, class B, class C> struct sides<bodies<A, B, C>> {
    static constexpr unsigned kinds = sides<A>::kinds | sides<B>::kinds | sides<C>::kinds;
    static constexpr uint64_t flags = sides<A>::flags | sides<B>::flags | sides<C>::flags;
    static_assert(
        kinds == sides<A>::kinds + sides<B>::kinds + sides<C>::kinds,
        "give one body for each kind of worker, and a device's as heddle::cuda() or heddle::opencl()");
    template <heddle_kind Kind> static auto &of(bodies<A, B, C> &all)
    {
        if constexpr (runs_on<Kind, A>)
            return sides<A>::template of<Kind>(all.first);
        else if constexpr (runs_on<Kind, B>)
            return sides<B>::template of<Kind>(all.second);
        else
            return sides<C>::template of<Kind>(all.third);
    }
};

// Such a closure is copied into the task, which takes no allocation and no end callback.
template <class Body>
constexpr bool
    is_plain = std::is_trivially_copy_constructible_v<Body> &&std::is_trivially_destructible_v<Body> &&
               alignof(Body) <= alignof(std::max_align_t) && sizeof(Body) <= 1024;

template <class Arg> struct accesses_in {
    static_assert(std::is_same_v<Arg, heddle_arg>,
                  "a task takes accesses and hints; let its lambda capture values");
    using type = std::tuple<>;
};

template <class T, std::size_t N> struct accesses_in<access<T, N>> {
    using type = std::tuple<access<T, N>>;
};

template <class... Args> using accesses_of = decltype(std::tuple_cat(typename accesses_in<Args>::type()...));

template <class T, std::size_t N>
view<T, N> view_for(access<T, N> /*type*/, const heddle_call *call, int index)
{
    return view<T, N>(heddle_tensor_of(call, index), index);
}

template <class T, std::size_t N> decltype(auto) on_core(view<T, N> given)
{
    if constexpr (N == 0)
        return *given;
    else
        return given;
}

template <class Function, class... Args> void call_void(Function &function, Args &&...args)
{
    static_assert(
        std::is_invocable_v<Function &, Args...>,
        "a body takes a view<const T, N> for each read and a view<T, N> for each other access; on a core, "
        "a reference for a scalar");
    static_assert(std::is_void_v<std::invoke_result_t<Function &, Args...>>,
                  "a body returns nothing; it fails by throwing");
    function(std::forward<Args>(args)...);
}

template <class Function, class Lane, class... Views>
void call_on_device(Function &function, call running, Lane lane, Views... views)
{
    if constexpr (std::is_invocable_v<Function &, Lane, Views...>)
        call_void(function, lane, views...);
    else
        call_void(function, running, views...);
}

template <heddle_kind Kind, class Function, class... Views>
void call_on(Function &function, call running, Views... views)
{
    if constexpr (Kind == HEDDLE_CUDA)
        call_on_device(function, running, running.stream(), views...);
    else if constexpr (Kind == HEDDLE_OPENCL)
        call_on_device(function, running, running.queue<Function>(), views...);
    else if constexpr (std::is_invocable_v<Function &, decltype(on_core(views))...>)
        call_void(function, on_core(views)...);
    else
        call_void(function, running, on_core(views)...);
}

template <class Function> int guarded(heddle_call *call, Function function) noexcept
{
    int status = 0;
    body_depth++;
    try {
        function();
    } catch (...) {
        status = fail_with_exception(call);
    }
    body_depth--;
    return status;
}

// A task's arguments are its accesses, and then its closure unless that is empty.
template <class Body, class Accesses> class launcher;
template <class Body, class... Access> class launcher<Body, std::tuple<Access...>>
{
    static constexpr int closure_index = sizeof...(Access);

    template <class T, std::size_t N> static constexpr bool can_move(access<T, N> /*type*/)
    {
        return std::is_trivially_copyable_v<T>;
    }
    static_assert(sides<Body>::kinds == 1U << HEDDLE_CPU || (can_move(Access{}) && ...),
                  "a device takes only trivially copyable elements");

    // The task's own copy is not changed, so a mutable lambda starts afresh in each replay.
    static decltype(auto) closure_of(const heddle_call *call)
    {
        if constexpr (is_stateless)
            return Body(*sample);
        else if constexpr (is_plain<Body>)
            return Body(
                *std::launder(static_cast<const Body *>(heddle_bytes_of(call, closure_index, nullptr))));
        else
            return *static_cast<Body *>(heddle_pointer_of(call, closure_index));
    }

    template <heddle_kind Kind, int... Index>
    static int run(heddle_call *handle, std::integer_sequence<int, Index...>)
    {
        return guarded(handle, [handle] {
            auto &&body = closure_of(handle);
            call_on<Kind>(sides<Body>::template of<Kind>(body), call(handle),
                          view_for(Access{}, handle, Index)...);
        });
    }

    template <heddle_kind Kind> static heddle_body body_for()
    {
        if constexpr (runs_on<Kind, Body>)
            return [](heddle_call *handle) {
                return run<Kind>(handle, std::make_integer_sequence<int, closure_index>());
            };
        else
            return nullptr;
    }

    struct named_codelets {
        std::mutex mutex;
        std::map<std::string, heddle_codelet, std::less<>> by_name;
    };

    // Codelets are never freed, as they must outlive their tasks.
    static const heddle_codelet *look_up(const char *name, const Body &body)
    {
        static named_codelets *const all = new named_codelets;
        std::lock_guard<std::mutex> lock(all->mutex);
        if constexpr (is_stateless)
            sample = sample ? sample : new Body(body);
        auto found = all->by_name.find(name);
        if (found == all->by_name.end()) {
            found = all->by_name.emplace(name, HEDDLE_INIT(heddle_codelet, )).first;
            found->second.name = found->first.c_str();
            found->second.cpu = body_for<HEDDLE_CPU>();
            found->second.cuda = body_for<HEDDLE_CUDA>();
            found->second.opencl = body_for<HEDDLE_OPENCL>();
            found->second.flags = sides<Body>::flags;
        }
        return &found->second;
    }

    static inline const Body *sample = nullptr; // C++17 cannot default-construct a lambda

  public:
    static constexpr bool is_stateless = std::is_empty_v<Body> && is_plain<Body>;

    // A lambda nearly always has one name.
    static const heddle_codelet *codelet(const char *name, const Body &body)
    {
        static const heddle_codelet *const first = look_up(name, body);
        return std::strcmp(first->name, name) == 0 ? first : look_up(name, body);
    }
};

template <class T, std::size_t N>
void list(heddle_arg *&accesses, heddle_arg *& /*hints*/, access<T, N> given)
{
    *accesses++ = given.arg;
}

inline void list(heddle_arg *& /*accesses*/, heddle_arg *&hints, const heddle_arg &given)
{
    *hints++ = given;
}

// A closure that must be destroyed, with the program's own end callback, since a task has only one.
template <class Body>
struct kept_closure
    : std::conditional_t<closure_blocks::suits(sizeof(Body), alignof(Body)), closure_blocks, closure_heap> {
    Body body;
    heddle_end_callback callback;
    void *user;

    static void end(int status, void *closure)
    {
        std::unique_ptr<kept_closure> self(static_cast<kept_closure *>(closure));
        if (self->callback)
            self->callback(status, self->user);
        ends_closure = true;
        self.reset();
        ends_closure = false;
    }
};

template <class Body>
void submit_kept(heddle_runtime *rt, const heddle_codelet *codelet, Body &&body, heddle_arg *args,
                 heddle_arg *closure, heddle_arg *end)
{
    std::unique_ptr<kept_closure<Body>> kept(
        new kept_closure<Body>{{}, std::forward<Body>(body), nullptr, nullptr});
    *closure = heddle_pointer(&kept->body);
    if (recorded_closures) {
        recorded_closures->emplace_back(std::move(kept));
    } else {
        for (heddle_arg *hint = closure + 1; hint != end; hint++)
            if (hint->type == HEDDLE_ARG_ON_END) {
                kept->callback = hint->as.end.callback;
                kept->user = hint->as.end.user;
                *hint = heddle_arg();
            }
        *end++ = heddle_on_end(kept_closure<Body>::end, kept.get());
    }
    if (heddle_submit(rt, codelet, args, static_cast<std::size_t>(end - args)) == 0)
        static_cast<void>(kept.release());
}

template <class Body, class... Args>
void submit(heddle_runtime *rt, const char *name, Body body, const Args &...given)
{
    using launch = launcher<Body, accesses_of<Args...>>;
    const heddle_codelet *codelet = launch::codelet(name, body);
    heddle_arg args[sizeof...(Args) + 2];
    heddle_arg *closure = args + std::tuple_size_v<accesses_of<Args...>>,
               *end = closure + !launch::is_stateless;
    [[maybe_unused]] heddle_arg *accesses = args;
    (list(accesses, end, given), ...);
    if constexpr (!is_plain<Body>)
        return submit_kept(rt, codelet, std::move(body), args, closure, end);
    if constexpr (!launch::is_stateless)
        *closure = heddle_bytes(&body, sizeof body);
    heddle_submit(rt, codelet, end == args ? nullptr : args, static_cast<std::size_t>(end - args));
}

} // namespace detail
} // namespace heddle

#endif
