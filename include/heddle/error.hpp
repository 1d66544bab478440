// Failures as exceptions, and the way from a body's exception to a wait. Include <heddle.hpp>.
#ifndef HEDDLE_ERROR_HPP
#define HEDDLE_ERROR_HPP

#include <heddle.h>

#include <cstring>
#include <exception>
#include <iterator>
#include <list>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

namespace heddle
{

// A refusal, or a failure that is no C++ exception. A body may throw one to fail with that status.
class error : public std::runtime_error
{
    int status_;

  public:
    explicit error(int status, const char *message = heddle_error()) : runtime_error(message), status_(status)
    {
    }

    int status() const noexcept
    {
        return status_;
    }
};

namespace detail
{

// A body that throws fails its task with a numbered message, and leaves the exception here. Heddle decides as
// ever which wait hears of which failure, and that wait finds the exception by the message. So tasks that do
// not throw pay nothing.
class exceptions
{
    struct entry {
        const void *runtime;
        std::string message;
        std::exception_ptr thrown;
        bool old; // the runtime has been waited for since
    };
    std::mutex mutex_;
    std::list<entry> entries_;
    unsigned long long count_ = 0;

    // A program may wait only for groups, or let millions of tasks throw. A wait reports the first failure
    // since the last, which is among the oldest or the newest. Without its entry it becomes a heddle::error.
    static constexpr std::size_t most = 1024;
    std::list<entry>::iterator least_needed()
    {
        return entries_.front().old ? entries_.begin() : std::next(entries_.begin(), most / 2);
    }

  public:
    // The same for a runtime and its groups.
    static const void *key(const heddle_runtime *rt)
    {
        return heddle_worker_at(rt, 0);
    }

    // Never destroyed, since a runtime may stop as the process exits.
    static exceptions &all()
    {
        static exceptions *const instance = new exceptions;
        return *instance;
    }

    // In a handler.
    int keep(const heddle_runtime *rt, int status, const char *what) noexcept
    {
        constexpr std::size_t kept_whole = 100; // Heddle may cut a message short
        try {
            std::list<entry> dropped;
            std::lock_guard<std::mutex> lock(mutex_);
            if (entries_.size() == most)
                dropped.splice(dropped.end(), entries_, least_needed());
            std::string tag = "exception " + std::to_string(++count_) + ": ";
            entries_.push_back(
                {key(rt), (tag + what).substr(0, kept_whole), std::current_exception(), false});
            return heddle_fail(status, "%s%s", tag.c_str(), what);
        } catch (const std::exception &) {
            return heddle_fail(status, "%s", what);
        }
    }

    std::exception_ptr find(int status)
    {
        std::lock_guard<std::mutex> lock(mutex_);
        for (auto each = entries_.rbegin(); each != entries_.rend(); ++each)
            if (std::strstr(heddle_error(), each->message.c_str()))
                return each->thrown;
        return std::make_exception_ptr(error(status));
    }

    // Another thread's wait or a group's may report what the runtime's has at any later time, so an old entry
    // goes only to make room.
    void age(const void *runtime)
    {
        std::lock_guard<std::mutex> lock(mutex_);
        for (auto each = entries_.rbegin(); each != entries_.rend(); ++each)
            if (each->runtime == runtime && std::exchange(each->old, true))
                return;
    }

    void forget(const void *runtime)
    {
        std::list<entry> dropped;
        std::lock_guard<std::mutex> lock(mutex_);
        for (auto next = entries_.begin(); next != entries_.end();) {
            auto each = next++;
            if (each->runtime == runtime)
                dropped.splice(dropped.end(), entries_, each);
        }
    }
};

inline void check(int status)
{
    if (status)
        std::rethrow_exception(exceptions::all().find(status));
}

// No wait could report a refusal here.
inline heddle_runtime *live(heddle_runtime *rt)
{
    if (!rt)
        throw error(HEDDLE_BAD_HANDLE, "the runtime has stopped, or the group has closed");
    return rt;
}

// In a handler: fails the task with the exception.
inline int fail_with_exception(const heddle_call *call) noexcept
{
    heddle_runtime *rt = heddle_runtime_of(call);
    try {
        throw;
    } catch (const error &thrown) {
        return exceptions::all().keep(rt, thrown.status() ? thrown.status() : HEDDLE_FAILED, thrown.what());
    } catch (const std::exception &thrown) {
        return exceptions::all().keep(rt, HEDDLE_FAILED, thrown.what());
    } catch (...) {
        return exceptions::all().keep(rt, HEDDLE_FAILED, "it is no std::exception");
    }
}

} // namespace detail
} // namespace heddle

#endif
