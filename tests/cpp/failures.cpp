// Exceptions, from bodies to waits and destructors.
#include "cases.hpp"

#include <thread>

namespace
{
struct pivot_error : std::runtime_error {
    int row;
    explicit pivot_error(int at) : runtime_error("a pivot is zero"), row(at)
    {
    }
};

void throw_in(const heddle::scope &scope, int row)
{
    scope.submit("factor", [row] { throw pivot_error(row); });
}
} // namespace

CASE(a_wait_throws_the_very_exception)
{
    heddle::runtime rt(two_cores);
    for (int row = 1; row <= 12; row++) {
        throw_in(rt, row);
        expect(thrown_by<pivot_error>([&] { rt.wait(); }).row == row);
    }
    rt.wait();
}

CASE(each_group_hears_of_its_own)
{
    heddle::runtime rt(two_cores);
    heddle::group first(rt), second(rt, {1}), sound(rt);
    throw_in(first, 1);
    throw_in(second, 2);
    sound.submit("nothing", [] {});
    sound.wait();
    expect(thrown_by<pivot_error>([&] { second.close(); }).row == 2);
    expect(thrown_by<pivot_error>([&] { rt.wait(); }).row == 1);
    expect(thrown_by<pivot_error>([&] { first.wait(); }).row == 1);
}

CASE(an_exception_outlasts_the_waits_of_others)
{
    heddle::runtime rt(two_cores);
    heddle::group late(rt);
    auto wait_often = [&] {
        thrown_by<pivot_error>([&] { rt.wait(); });
        for (int i = 0; i < 5; i++)
            rt.wait();
    };
    throw_in(late, 1);
    wait_often();
    expect(thrown_by<pivot_error>([&] { late.wait(); }).row == 1);
    throw_in(rt, 2);
    std::thread(wait_often).join();
    expect(thrown_by<pivot_error>([&] { rt.wait(); }).row == 2);
}

CASE(a_body_recovers_from_its_groups_exception)
{
    for (const char *cores : {" cpus=1", ""}) {
        int row = 0, first = 0;
        heddle::runtime rt(two_cores + cores);
        auto attempt = [&] {
            int second = 0;
            heddle::group group(rt);
            heddle::scalar<int> x(group, first), y(group, second);
            rt.submit(
                "outside the group", [](int &to) { to = 1; }, write(x));
            group.submit(
                "factor", [](int &) { throw pivot_error(3); }, update(y));
        };
        rt.submit("parent", [&] { row = thrown_by<pivot_error>(attempt).row + first; });
        rt.wait();
        expect(row == 4);
    }
}

CASE(a_lambda_may_not_outlast_the_other_owners_of_a_home)
{
    int value = 0;
    heddle::runtime rt(two_cores);
    auto owner = std::make_unique<heddle::scalar<int>>(rt, value);
    auto access = read(*owner);
    rt.submit(
        "owns", [owner = std::move(owner)](const int &) {}, access);
    expect(mentions(thrown_by<heddle::error>([&] { rt.wait(); }), "last owner"));
    heddle::scalar<int> again(rt, value);
    rt.wait();
}

CASE(a_childs_exception_passes_through_its_parents)
{
    heddle::runtime rt(two_cores);
    rt.submit("outer", [&] {
        rt.submit("inner", [&] { throw_in(rt, 3); });
        rt.wait();
    });
    expect(thrown_by<pivot_error>([&] { rt.wait(); }).row == 3);
}

CASE(an_acquire_throws_the_cause)
{
    int value = 0;
    heddle::runtime rt(two_cores);
    heddle::scalar<int> x(rt, value);
    rt.submit(
        "factor", [](int &) { throw pivot_error(4); }, update(x));
    expect(thrown_by<pivot_error>([&] { static_cast<void>(rt.acquire(read(x))); }).row == 4);
    expect(thrown_by<pivot_error>([&] { rt.wait(); }).row == 4);
}

CASE(destructors_lose_no_failure)
{
    expect(thrown_by<pivot_error>([] { throw_in(heddle::runtime(two_cores), 5); }).row == 5);
    heddle::runtime rt(two_cores);
    expect(thrown_by<pivot_error>([&] { throw_in(heddle::group(rt), 6); }).row == 6);
    auto throws_twice = [] {
        heddle::runtime inner(two_cores);
        throw_in(inner, 7);
        throw std::logic_error("the program's own");
    };
    expect(mentions(thrown_by<std::logic_error>(throws_twice), "own"));
}

CASE(exceptions_do_not_pile_up)
{
    auto token = std::make_shared<int>(0);
    heddle::runtime rt(two_cores);
    for (int i = 0; i < 3000; i++) {
        heddle::group request(rt);
        request.submit("throws", [token] { throw token; });
        expect(thrown_by<std::shared_ptr<int>>([&] { request.close(); }) == token);
    }
    expect(token.use_count() < 2000);
}

CASE(one_task_can_be_awaited_or_cancelled)
{
    heddle::runtime rt(two_cores);
    heddle_task failing, dropped;
    heddle_pause(rt.handle());
    rt.submit(
        "factor", [] { throw pivot_error(8); }, heddle::handle(failing));
    rt.submit(
        "never", [] {}, heddle::handle(dropped));
    rt.cancel(dropped);
    heddle_resume(rt.handle());
    expect(thrown_by<heddle::error>([&] { rt.wait_task(failing); }).status() == HEDDLE_FAILED);
    expect(thrown_by<heddle::error>([&] { rt.wait_task(dropped); }).status() == HEDDLE_CANCELLED);
    thrown_by<std::exception>([&] { rt.wait(); });
}

CASE(what_has_stopped_takes_no_more)
{
    heddle::runtime rt(two_cores);
    heddle::group closed(rt), left_open(rt);
    heddle::vector<int> x(rt, {4});
    closed.close();
    expect(mentions(thrown_by<heddle::error>([&] { throw_in(closed, 0); }), "closed"));
    rt.stop();
    expect(mentions(thrown_by<heddle::error>([&] { throw_in(rt, 0); }), "stopped"));
    expect(mentions(thrown_by<heddle::error>([&] { throw_in(left_open, 0); }), "stopped"));
    expect(mentions(thrown_by<heddle::error>([&] { x.tile(0); }), "stopped"));
}

CASE(other_failures_are_errors)
{
    expect(mentions(thrown_by<heddle::error>([] { heddle::runtime rt("cpu=2"); }), "cpus"));
    heddle::runtime rt(two_cores);
    rt.submit("on a GPU", heddle::cuda([](CUstream_st *) {}));
    heddle::error refusal = thrown_by<heddle::error>([&] { rt.wait(); });
    expect(refusal.status() == HEDDLE_NO_WORKER && mentions(refusal, "on a GPU"));

    heddle_pause(rt.handle());
    rt.submit("never", [] {});
    rt.cancel_all();
    heddle_resume(rt.handle());
    expect(thrown_by<heddle::error>([&] { rt.wait(); }).status() == HEDDLE_CANCELLED);
}
