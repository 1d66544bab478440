// Makes codelets of lambdas. Include <heddle.hpp>.
#ifndef HEDDLE_BODY_HPP
#define HEDDLE_BODY_HPP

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
} // namespace detail

// The bodies of a task for cores and for CUDA devices. The second takes the stream first, and only enqueues.
template <class Cpu, class Cuda> struct bodies {
    Cpu cpu;
    Cuda cuda;
};
template <class Cpu, class Cuda> bodies(Cpu, Cuda) -> bodies<Cpu, Cuda>;

// A task that only CUDA devices run.
template <class Cuda> bodies<detail::no_body, Cuda> cuda(Cuda body)
{
    return {{}, std::move(body)};
}

// What a body may take before its views, or a CUDA body in place of the stream.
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
    bool cancelled() const { return heddle_cancelled(call_); }
    CUstream_st *stream() const { return heddle_cuda_stream(call_); }
    // clang-format on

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

// While a region is recorded, this takes the closures, since each replay uses them again.
inline thread_local std::vector<std::shared_ptr<void>> *recorded_closures = nullptr;

template <class Body> struct sides {
    using cpu_type = Body;
    using cuda_type = no_body;
    static Body &cpu(Body &body)
    {
        return body;
    }
};

template <class Cpu, class Cuda> struct sides<bodies<Cpu, Cuda>> {
    using cpu_type = Cpu;
    using cuda_type = Cuda;
    static Cpu &cpu(bodies<Cpu, Cuda> &both)
    {
        return both.cpu;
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

template <class Function, class... Views>
void call_on_core(Function &function, heddle_call *handle, Views... views)
{
    if constexpr (std::is_invocable_v<Function &, decltype(on_core(views))...>)
        call_void(function, on_core(views)...);
    else
        call_void(function, call(handle), on_core(views)...);
}

template <class Function, class... Views>
void call_on_cuda(Function &function, heddle_call *handle, Views... views)
{
    if constexpr (std::is_invocable_v<Function &, CUstream_st *, Views...>)
        call_void(function, heddle_cuda_stream(handle), views...);
    else
        call_void(function, call(handle), views...);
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
    static constexpr bool has_cpu = !std::is_same_v<typename sides<Body>::cpu_type, no_body>;
    static constexpr bool has_cuda = !std::is_same_v<typename sides<Body>::cuda_type, no_body>;

    template <class T, std::size_t N> static constexpr bool can_move(access<T, N> /*type*/)
    {
        return std::is_trivially_copyable_v<T>;
    }
    static_assert(!has_cuda || (can_move(Access{}) && ...),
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

    template <bool on_cuda, int... Index>
    static int run(heddle_call *call, std::integer_sequence<int, Index...>)
    {
        return guarded(call, [call] {
            auto &&body = closure_of(call);
            if constexpr (on_cuda)
                call_on_cuda(body.cuda, call, view_for(Access{}, call, Index)...);
            else
                call_on_core(sides<Body>::cpu(body), call, view_for(Access{}, call, Index)...);
        });
    }

    template <bool on_cuda> static int run(heddle_call *call)
    {
        return run<on_cuda>(call, std::make_integer_sequence<int, closure_index>());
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
            if constexpr (has_cpu)
                found->second.cpu = run<false>;
            if constexpr (has_cuda)
                found->second.cuda = run<true>;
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
template <class Body> struct kept_closure {
    Body body;
    heddle_end_callback callback;
    void *user;

    static void end(int status, void *closure)
    {
        std::unique_ptr<kept_closure> self(static_cast<kept_closure *>(closure));
        if (self->callback)
            self->callback(status, self->user);
    }
};

template <class Body>
void submit_kept(heddle_runtime *rt, const heddle_codelet *codelet, Body &&body, heddle_arg *args,
                 heddle_arg *closure, heddle_arg *end)
{
    std::unique_ptr<kept_closure<Body>> kept(
        new kept_closure<Body>{std::forward<Body>(body), nullptr, nullptr});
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

// An argument of a C codelet or a portable kernel.
template <class T, std::size_t N> heddle_arg argument(const access<T, N> &given)
{
    return given.arg;
}

template <class T> heddle_arg argument(const T &value)
{
    if constexpr (std::is_same_v<T, heddle_arg>) {
        return value;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        return heddle_int(static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        return heddle_double(static_cast<double>(value));
    } else if constexpr (std::is_pointer_v<T>) {
        return heddle_pointer(const_cast<void *>(static_cast<const void *>(value)));
    } else {
        static_assert(std::is_trivially_copyable_v<T>,
                      "a value is copied as bytes; give data as read(x) or the like");
        return heddle_bytes(&value, sizeof value);
    }
}

} // namespace detail
} // namespace heddle

#endif
