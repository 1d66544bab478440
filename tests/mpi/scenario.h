/* What runs on each rank of a test. `scenarios NAME...` runs the named ones in turn, and a broken expectation
 * ends all ranks. */
#ifndef TESTS_MPI_SCENARIO_H
#define TESTS_MPI_SCENARIO_H

#include <heddle/mpi.h>
#include <stdatomic.h>
#include <string.h>

// clang-format off
#define SCENARIOS(X) \
    X(late_ranks) X(idle_ranks) X(each_version_once) \
    X(spreads_as_tree) X(copies_are_dropped) X(scatter_and_gather) \
    X(reductions) X(many_messages) X(priority_order) \
    X(beside_own_calls) X(cores_are_shared) X(random_programs) \
    X(random_failures) X(random_on_devices) X(failure_crosses_ranks) \
    X(explicit_edges) X(refusals) X(giving_up) \
    X(cancelling) X(graphs_differ) X(start_fails_on_one) \
    X(memory_runs_out) X(device_data) X(huge_datum) \
    X(calls_from_a_body) X(later_setup) X(owner_changes_a_value) \
    X(holder_changes_its_copy) X(wait_hands_arrays_back) X(only_holders_can_read) \
    X(parts_cannot_be_read_or_changed) X(calls_are_left_out) X(outcomes_do_not_pile_up) \
    X(refusals_reach_all_ranks) X(signals_stay_the_programs) X(tensors_travel) \
    X(sizes_travel) X(slices_have_owners) X(parts_are_not_lost_unnoticed)
// clang-format on
#define DECLARE_SCENARIO(name) void name(void);
SCENARIOS(DECLARE_SCENARIO)

extern int rank, ranks;   /* in MPI_COMM_WORLD */
extern char context[256]; /* printed with a broken expectation */

_Noreturn void broken(const char *file, int line, const char *what);

#define expect(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
#define expect_ok(call) expect((call) == 0)
#define expect_error(call, status, part) expect((call) == (status) && strstr(heddle_error(), part))

/* Starts on all ranks with one worker each, unless the options say otherwise. */
heddle_mpi *start(const char *options);
/* The sum of a number over the ranks. */
uint64_t total(uint64_t mine);
void sleep_ms(int milliseconds);

/* Lengths of vectors of int64_t that travel in one packet, and that do not. */
enum { SMALL = 4, LARGE = 4096 };

/* A vector with no home, whose elements are all set to `value` on `owner`. */
heddle_data filled(heddle_mpi *mpi, size_t length, int owner, int64_t value);
/* Gathers a vector to all ranks, and gives the value that all its elements must have. */
int64_t value_of(heddle_mpi *mpi, heddle_data data);

/* set(write x, int); add(update x, read y) adds y's first element to all of x; increase(update x, int);
 * zero(write x). */
extern const heddle_codelet set, add, increase, zero, fails;

/* stand_ins.c. The library under test starts its runtimes on this rig if there is one, */
extern struct test_rig *rig;
/* is told this by MPI, */
extern enum cuda_support { CUDA_NOT_BUILT, CUDA_TURNED_OFF, CUDA_ON } cuda_support;
/* has made the rig's context current on its progress thread this many times, */
extern atomic_int contexts_entered;
/* and has its `nth` allocation from now fail; 0 disarms. Returns how many were still to go. */
long fail_allocation(long nth);

#endif
