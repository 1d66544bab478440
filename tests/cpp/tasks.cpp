// Lambdas as bodies, and typed data.
#include "cases.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <thread>

using heddle::view;

CASE(captures_and_views_reach_a_body)
{
    std::vector<double> xs{1, 2, 3}, ys{10, 20, 30};
    heddle::runtime rt(two_cores);
    heddle::vector<const double> x(rt, std::as_const(xs));
    heddle::vector<double> y(rt, ys);
    for (double a : {2.0, -1.0}) {
        auto axpy = [a](auto from, auto to) {
            static_assert(std::is_same_v<decltype(from), view<const double>>);
            for (size_t i = 0; i < to.size(); i++)
                to[i] += a * from[i];
        };
        rt.submit("axpy", axpy, heddle::priority(1), read(x), heddle::label("one"), update(y));
    }
    rt.wait();
    expect(ys == std::vector<double>{11, 22, 33});
}

CASE(slices_keep_the_sequential_order)
{
    int cells[3][4] = {};
    std::vector<int> keys{1, 9, 5, 8, 3, 7};
    {
        heddle::runtime rt(two_cores);
        heddle::matrix<int> a(rt, &cells[0][0], {3, 4}, heddle::row_major<2>({3, 4}));
        auto mark = [](view<int, 2> part) {
            for (size_t i = 0; i < part.extent(0); i++)
                for (size_t j = 0; j < part.extent(1); j++)
                    part(i, j) = 2 * part(i, j) + static_cast<int>(part.first(1)) + 1;
        };
        rt.submit("mark", mark, update(a.slice({0, 0}, {2, 3})));
        rt.submit("mark", mark, update(a.slice({1, 2}, {2, 2})));
        expect(a.shape() == heddle::extents<2>{3, 4});
        heddle::vector<int> all(rt, keys);
        auto sort = [](view<int> part) { std::sort(part.begin(), part.end()); };
        rt.submit("sort", sort, update(all.slice({4}, {3}, {-2})));
    }
    expect(cells[0][2] == 1 && cells[1][2] == 5 && cells[2][3] == 3 && cells[0][3] == 0);
    expect(keys == std::vector<int>{5, 9, 3, 8, 1, 7});
}

CASE(a_scalar_is_any_object)
{
    std::string text;
    heddle::runtime rt(two_cores);
    heddle::scalar<std::string> log(rt, text);
    for (std::string word : {"a word that is too long to be kept inside its string, ", "and another"})
        rt.submit(
            "append", [word](std::string &to) { to += word; }, update(log));
    expect(*rt.acquire(read(log)) == "a word that is too long to be kept inside its string, and another");
}

CASE(temporaries_and_reductions)
{
    long total = -1;
    heddle::runtime rt(two_cores);
    heddle::scalar<long> sum(rt, total);
    rt.begin_reduction(
        sum, [](long &zero) { zero = 0; }, [](long &into, const long &part) { into += part; });
    for (long first = 0; first < 100; first += 10) {
        heddle::vector<long> ten(rt, {10});
        rt.submit(
            "count", [first](view<long> to) { std::iota(to.begin(), to.end(), first); }, write(ten));
        auto add = [](view<const long> from, long &to) {
            to = std::accumulate(from.begin(), from.end(), to);
        };
        rt.submit("add", add, read(ten), reduce(sum));
    }
    rt.wait();
    expect(total == 4950);
}

CASE(closures_are_destroyed_whatever_the_outcome)
{
    auto token = std::make_shared<int>(0);
    int value = 0, ends = 0;
    heddle::runtime rt(two_cores);
    heddle::scalar<int> x(rt, value), never_written(rt);
    auto count_end = heddle_on_end([](int, void *count) { ++*static_cast<int *>(count); }, &ends);
    rt.submit(
        "moved", [owned = std::make_unique<int>(7), token](int &to) { to = *owned; }, update(x), count_end);
    rt.wait();
    expect(value == 7 && ends == 1 && token.use_count() == 1);

    rt.submit(
        "fails", [token](int &) { throw 1; }, update(x));
    rt.submit(
        "skipped", [token](int &) { ++*token; }, update(x));
    expect(thrown_by<int>([&] { rt.wait(); }) == 1);
    rt.submit(
        "refused", [token](const int &) { ++*token; }, read(never_written));
    expect(thrown_by<heddle::error>([&] { rt.wait(); }).status() == HEDDLE_NO_VALUE);
    expect(*token == 0 && token.use_count() == 1);
}

CASE(closures_of_any_size_outlast_the_thread_that_made_them)
{
    struct alignas(256) aligned {
        int one = 1;
    };
    auto token = std::make_shared<int>(0);
    int sum = 0;
    heddle::runtime rt(two_cores);
    heddle::scalar<int> x(rt, sum);
    std::promise<void> open;
    rt.submit(
        "gate", [opened = open.get_future()](int &) { opened.wait(); }, update(x));
    std::thread([&] {
        for (int i = 0; i < 1000; i++) {
            rt.submit(
                "small", [token, i](int &to) { to += i; }, update(x));
            rt.submit(
                "large", [token, all = std::array<int, 2000>{1}](int &to) { to += all[0]; }, update(x));
            rt.submit(
                "aligned",
                [token, own = aligned()](int &to) {
                    to += reinterpret_cast<uintptr_t>(&own) % 256 ? 0 : own.one;
                },
                update(x));
        }
    }).join();
    open.set_value();
    rt.wait();
    expect(sum == 999 * 500 + 2000 && token.use_count() == 1);
}

CASE(one_lambda_may_have_several_names)
{
    std::vector<std::string> seen;
    heddle::runtime rt(two_cores);
    for (std::string name : {"first", "second", "first"}) {
        rt.submit(name.c_str(),
                  [&](heddle::call call) { seen.emplace_back(heddle_codelet_of(call.handle())->name); });
        rt.wait();
    }
    expect(seen == std::vector<std::string>{"first", "second", "first"});
}

static long fibonacci(const heddle::scope &rt, int n)
{
    long a = 0, b = 0;
    if (n < 2)
        return n;
    heddle::scalar<long> second(rt, b);
    rt.submit("first", [&] { a = fibonacci(rt, n - 1); });
    rt.submit(
        "second", [&](long &to) { to = fibonacci(rt, n - 2); }, write(second));
    rt.wait();
    return a + b;
}

CASE(bodies_submit_and_register)
{
    heddle::runtime rt(two_cores);
    expect(fibonacci(rt, 12) == 144);
}

CASE(an_array_in_a_c_body_waits_for_its_tasks)
{
    heddle::runtime rt("cpus=1 cuda=0 opencl=0 models=off");
    heddle_codelet parent = HEDDLE_CODELET();
    parent.name = "parent";
    parent.cpu = [](heddle_call *call) {
        const auto &outer = *static_cast<heddle::runtime *>(heddle_pointer_of(call, 0));
        int value = 0;
        {
            heddle::scalar<int> x(outer, value);
            outer.submit(
                "child", [](int &to) { to = 7; }, write(x));
        }
        expect(value == 7);
        return 0;
    };
    rt.submit(&parent, &rt);
    rt.wait();
}

static_assert(!std::is_move_constructible_v<heddle::group> && !std::is_copy_constructible_v<heddle::group>);

CASE(a_group_opens_inside_another)
{
    int worker = -1;
    heddle::runtime rt(two_cores);
    heddle::group outer(rt, {1});
    heddle::group inner(outer);
    inner.submit("where", [&](heddle::call call) { worker = call.worker(); });
    outer.wait();
    expect(worker == 1);
}

CASE(bodies_submit_to_a_group_that_is_closing)
{
    std::atomic<int> children{0};
    heddle::runtime rt(two_cores);
    {
        heddle::group group(rt);
        for (int i = 0; i < 1000; i++)
            group.submit("parent", [&] { group.submit("child", [&] { children++; }); });
    }
    expect(children == 1000);
}

static_assert(!std::is_constructible_v<heddle::scalar<const int>, heddle::runtime &, int>);
static_assert(!std::is_constructible_v<heddle::vector<std::exception>, heddle::runtime &,
                                       std::vector<heddle::error> &>);

CASE(homes_of_unusual_shapes)
{
    std::vector<int> none;
    int column[3] = {};
    heddle::runtime rt(two_cores);
    heddle::vector<int> empty(rt, none);
    heddle::extents<1> length{5};
    heddle::vector<size_t> temporary(rt, length);
    heddle::part<int, 2> from_c(rt, heddle_matrix(rt.handle(), column, 3, 1, 0, sizeof(int)));
    auto measure = [](view<const int> nothing, view<int, 2> to) {
        to(0, 0) = static_cast<int>(nothing.size() + to.size());
        to(1, 0) = static_cast<int>(to.stride(1));
    };
    rt.submit("measure", measure, read(empty), update(from_c));
    rt.wait();
    expect(column[0] == 3 && column[1] == 3 && temporary.shape() == length);
}

CASE(a_region_keeps_its_closures)
{
    int value = 0;
    heddle::runtime rt(two_cores);
    heddle::scalar<int> x(rt, value);
    {
        heddle::region step = rt.record([&] {
            rt.submit(
                "add", [steps = std::vector<int>{1, 2}](int &to) { to += steps[1]; }, update(x));
            rt.submit(
                "double", [factor = 2](int &to) mutable { to *= factor++; }, update(x));
        });
        for (int i = 0; i < 3; i++)
            rt.replay(step);
    }
    rt.wait();
    expect(value == 28);
}

CASE(a_wait_can_time_out)
{
    std::promise<void> gate;
    heddle::runtime rt(two_cores);
    rt.submit("held", [opened = gate.get_future()] { opened.wait(); });
    expect(!rt.wait_for(std::chrono::milliseconds(1)));
    gate.set_value();
    expect(rt.wait_for(std::chrono::hours(1)));
}

CASE(data_may_move_and_outlast_the_runtime)
{
    std::vector<int> first{1}, second{2};
    std::vector<heddle::vector<int>> kept;
    {
        heddle::runtime rt(two_cores);
        kept.emplace_back(rt, first);
        kept.emplace_back(rt, second);
        for (auto &each : kept)
            rt.submit(
                "negate", [](view<int> x) { x[0] = -x[0]; }, update(each));
        kept[0] = std::move(kept[1]);
        expect(first[0] == -1);
    }
    expect(second[0] == -2);
}

CASE(a_body_resizes_its_result)
{
    heddle::runtime rt(two_cores);
    heddle::vector<int> found(rt, heddle::resizable, {1}), fixed(rt, {1});
    auto append = [](heddle::call call, heddle::view<int> list) {
        call.resize(list, {list.size() + 1});
        list[list.size() - 1] = static_cast<int>(list.size());
    };
    auto empty = [](heddle::call call, heddle::view<int> list) { call.resize(list, {0}); };
    rt.submit("empty", empty, write(found));
    for (int i = 0; i < 3; i++)
        rt.submit("append", append, update(found));
    {
        auto list = rt.acquire(read(found));
        expect(std::vector<int>(list.begin(), list.end()) == std::vector<int>{1, 2, 3});
    }
    rt.submit("empty", empty, write(fixed));
    expect(thrown_by<heddle::error>([&] { rt.wait(); }).status() == HEDDLE_BAD_ARGUMENT);
}
