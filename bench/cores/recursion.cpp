/* Usage: recursion [FIBONACCI [QUEENS [LOG2-OF-INTEGERS]]]
 * Times three recursive programs on Heddle, oneTBB and OpenMP tasks. Each program is written once, as a
 * template over the runtime's fork and join, so all have the same tasks and the same cut-offs. */
#include "cores.h"
#include "workers.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <utility>
#include <vector>
#ifdef HAVE_TBB
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#endif

namespace
{

constexpr int REPEATS = 7, MAX_QUEENS = 14;
constexpr double PATIENCE = 1; /* seconds, after which a slow runtime gets a median of three */
constexpr size_t SORTED_SERIALLY = 256;

/* Each runtime's fork() starts a closure that outlives join(). Its enter() runs the root of a recursion. A
 * join() may also wait for what the same task forked further up its stack, except in an `apart`. */

struct with_heddle {
    static inline heddle_runtime *runtime;
    heddle_runtime *rt = runtime;

    template <class Work> static int body(heddle_call *call)
    {
        (*static_cast<Work *>(heddle_pointer_of(call, 0)))();
        return 0;
    }
    template <class Work> void fork(Work &work)
    {
        static const heddle_codelet codelet = [] {
            heddle_codelet made = HEDDLE_INIT(heddle_codelet, );
            made.name = "closure";
            made.cpu = body<Work>;
            return made;
        }();
        require(HEDDLE_SUBMIT(rt, &codelet, heddle_pointer(&work)));
    }
    void join()
    {
        require(heddle_wait(rt));
    }
    template <class Work> static void apart(Work work)
    {
        with_heddle group;
        require(heddle_group_open(runtime, &group.rt, nullptr, 0));
        work(group);
        require(heddle_group_close(group.rt));
    }
    template <class Work> static void enter(Work work)
    {
        with_heddle root;
        root.fork(work);
        root.join();
    }
};

#ifdef HAVE_TBB
struct with_tbb {
    tbb::task_group group;

    template <class Work> void fork(Work &work)
    {
        group.run(work);
    }
    void join()
    {
        group.wait();
    }
    template <class Work> static void apart(Work work)
    {
        with_tbb tasks;
        work(tasks);
        tasks.join();
    }
    template <class Work> static void enter(Work work)
    {
        work();
    }
};
#endif

#ifdef _OPENMP
struct with_openmp {
    template <class Work> void fork(Work &work)
    {
        Work *closure = &work;
#pragma omp task firstprivate(closure)
        (*closure)();
    }
    void join()
    {
#pragma omp taskwait
    }
    template <class Work> static void apart(Work work)
    {
        with_openmp tasks;
#pragma omp taskgroup
        work(tasks);
    }
    template <class Work> static void enter(Work work)
    {
#pragma omp parallel
#pragma omp single
        work();
    }
};
#endif

/* NOLINTBEGIN(misc-no-recursion) */
template <class Tasks> long fibonacci(int n)
{
    if (n < 2)
        return n;
    long first = 0;
    auto child = [&first, n] { first = fibonacci<Tasks>(n - 1); };
    Tasks tasks;
    tasks.fork(child);
    long second = fibonacci<Tasks>(n - 2);
    tasks.join();
    return first + second;
}

/* A board with queens on its first rows. Every safe square of the next row is a task, down to the last. */
template <class Tasks> struct board {
    unsigned free_columns, left_diagonals, right_diagonals;
    long *solutions;

    void operator()() const
    {
        if (!free_columns) {
            *solutions = 1;
            return;
        }
        std::array<board, MAX_QUEENS> next;
        std::array<long, MAX_QUEENS> found;
        size_t count = 0;
        Tasks tasks;
        for (unsigned safe = free_columns & ~(left_diagonals | right_diagonals); safe; safe &= safe - 1) {
            unsigned queen = safe & -safe;
            next[count] = {free_columns ^ queen, (left_diagonals | queen) << 1,
                           (right_diagonals | queen) >> 1, &found[count]};
            tasks.fork(next[count++]);
        }
        tasks.join();
        *solutions = std::accumulate(found.begin(), found.begin() + count, 0L);
    }
};

/* A merge must wait for its own two halves alone, or the longest path through the sort doubles. */
template <class Tasks> void merge_sort(int *first, size_t count)
{
    if (count <= SORTED_SERIALLY) {
        std::sort(first, first + count);
        return;
    }
    size_t half = count / 2;
    auto child = [first, half] { merge_sort<Tasks>(first, half); };
    Tasks::apart([&](Tasks &tasks) {
        tasks.fork(child);
        merge_sort<Tasks>(first + half, count - half);
    });
    std::inplace_merge(first, first + half, first + count);
}
/* NOLINTEND(misc-no-recursion) */

struct problems {
    int fibonacci, queens;
    std::vector<int> shuffled, sorted;
};

long fibonacci_by_loop(int n)
{
    long current = 0, next = 1;
    for (int i = 0; i < n; i++) {
        next += current;
        current = next - current;
    }
    return current;
}

/* Only `run` is timed. `check` judges its result, and makes its input afresh. */
template <class Tasks, class Run, class Check> double milliseconds(const char *name, Run run, Check check)
{
    double samples[REPEATS], spent = 0;
    size_t count = 0;
    while (count < REPEATS && (count != 3 || spent < PATIENCE)) {
        double start = bench_now();
        Tasks::enter(run);
        spent += samples[count++] = bench_now() - start;
        if (!check()) {
            fprintf(stderr, "recursion: the result of %s is wrong\n", name);
            exit(EXIT_FAILURE);
        }
    }
    return 1e3 * bench_median(samples, count);
}

using timings = std::array<double, 3>;

template <class Tasks> timings measure(const problems &asked)
{
    static const long queens_solutions[MAX_QUEENS] = {1,  0,   0,   2,    10,    4,     40,
                                                      92, 352, 724, 2680, 14200, 73712, 365596};
    long answer = -1;
    std::vector<int> numbers = asked.shuffled;
    auto take_answer = [&] { return std::exchange(answer, -1); };
    return {milliseconds<Tasks>(
                "fib", [&] { answer = fibonacci<Tasks>(asked.fibonacci); },
                [&] { return take_answer() == fibonacci_by_loop(asked.fibonacci); }),
            milliseconds<Tasks>("queens", board<Tasks>{(1U << asked.queens) - 1, 0, 0, &answer},
                                [&] { return take_answer() == queens_solutions[asked.queens - 1]; }),
            milliseconds<Tasks>(
                "the sort", [&] { merge_sort<Tasks>(numbers.data(), numbers.size()); },
                [&] { return std::exchange(numbers, asked.shuffled) == asked.sorted; })};
}

void print_row(const char *runtime, const timings &own, const timings &heddle)
{
    printf("%-8s", runtime);
    for (size_t i = 0; i < own.size(); i++)
        printf(" %9.2f (%5.2fx)", own[i], own[i] / heddle[i]);
    printf("\n");
    fflush(stdout);
}

} // namespace

int main(int argc, char **argv)
{
    problems asked;
    asked.fibonacci = static_cast<int>(size_argument(argc, argv, 1, 28, 45));
    asked.queens = static_cast<int>(size_argument(argc, argv, 2, 12, MAX_QUEENS));
    long log2_integers = size_argument(argc, argv, 3, 21, 28);
    asked.shuffled.resize(size_t{1} << log2_integers);
    std::generate(asked.shuffled.begin(), asked.shuffled.end(), std::mt19937()); /* NOLINT(cert-*) */
    asked.sorted = asked.shuffled;
    std::sort(asked.sorted.begin(), asked.sorted.end());

    with_heddle::runtime = start_on_cores();
    int cores = heddle_worker_count(with_heddle::runtime);
    printf("Milliseconds on %d cores for fib(%d), with %ld tasks, %d queens, and a sort of 2^%ld; "
           "ratios are to Heddle.\n",
           cores, asked.fibonacci, fibonacci_by_loop(asked.fibonacci + 1) - 1, asked.queens, log2_integers);
    timings heddle = measure<with_heddle>(asked);
    require(heddle_stop(with_heddle::runtime));
    print_row("Heddle", heddle, heddle);
#ifdef HAVE_TBB
    bench_require_workers("oneTBB", tbb::this_task_arena::max_concurrency(), cores);
    print_row("oneTBB", measure<with_tbb>(asked), heddle);
#endif
#ifdef _OPENMP
    /* Last, because its idle threads go on spinning. */
    omp_set_num_threads(cores);
    bench_require_openmp_team(cores);
    print_row("OpenMP", measure<with_openmp>(asked), heddle);
#endif
    return 0;
}
