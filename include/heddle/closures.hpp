// Room for the closures that must be destroyed. Include <heddle.hpp>.
#ifndef HEDDLE_CLOSURES_HPP
#define HEDDLE_CLOSURES_HPP

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>

namespace heddle::detail
{

// One thread makes a closure and another destroys it, which is the allocator's slowest case. So a thread cuts
// its small closures from a block, and the last of them to go frees that.
class closure_blocks
{
    static constexpr std::size_t line = 64, block_size = 4096, largest = 512,
                                 alignment = alignof(std::max_align_t);

    struct alignas(line) block {
        std::atomic<std::size_t> unreturned; // bytes, whether they have been handed out or not
    };

    // Trivial, so that a destructor may still submit after the thread's own have run.
    struct cursor {
        char *start;
        std::size_t used;
        bool closed;
    };
    static inline thread_local cursor current;

    struct closer {
        ~closer()
        {
            leave_block();
            current.closed = true;
        }
    };

    // Inlined, this would make GCC warn that the block's allocator is not the closure's.
    [[gnu::noinline]] static void give_back(void *inside, std::size_t bytes) noexcept
    {
        char *start = static_cast<char *>(inside) - reinterpret_cast<std::uintptr_t>(inside) % block_size;
        if (std::launder(reinterpret_cast<block *>(start))
                ->unreturned.fetch_sub(bytes, std::memory_order_acq_rel) == bytes)
            ::operator delete(start, std::align_val_t(block_size));
    }

    // The header's bytes stand for the thread's own hold.
    static void leave_block() noexcept
    {
        if (current.start)
            give_back(current.start, block_size - current.used + sizeof(block));
        current.start = nullptr;
    }

    static void renew_block()
    {
        if (!current.closed) {
            static thread_local const closer at_exit;
        }
        leave_block();
        current.start = static_cast<char *>(::operator new(block_size, std::align_val_t(block_size)));
        current.used = sizeof(block);
        new (current.start) block{block_size};
    }

    static constexpr std::size_t rounded(std::size_t bytes)
    {
        return (bytes + alignment - 1) / alignment * alignment;
    }

  public:
    static constexpr bool suits(std::size_t bytes, std::size_t aligned_to)
    {
        return bytes <= largest && aligned_to <= alignment;
    }

    static void *operator new(std::size_t bytes)
    {
        if (!current.start || current.used + rounded(bytes) > block_size)
            renew_block();
        void *room = current.start + current.used;
        current.used += rounded(bytes);
        if (current.closed)
            leave_block();
        return room;
    }

    static void operator delete(void *room, std::size_t bytes) noexcept
    {
        give_back(room, rounded(bytes));
    }
};

struct closure_heap {
};

} // namespace heddle::detail

#endif
