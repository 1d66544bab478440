/* What is compiled into programs: the public structs on a 64-bit machine, the constants, and what the inline
 * functions make. A released number changes only with the soname. */
#include "suite.h"

#include <heddle/kernel.h>
#include <heddle/lab.h>
#include <heddle/model.h>
#include <heddle/plan.h>
#include <heddle/sim.h>
#include <heddle/trace.h>
#ifdef WITH_MPI
#include <heddle/mpi.h>
#endif

typedef struct pin {
    const char *what;
    long is, was;
} pin;

#define QUOTE(name) #name
#define NAME(type) QUOTE(type)
// clang-format off
#define SIZE(bytes) {"the size of " NAME(STRUCT), sizeof(STRUCT), bytes}
#define AT(field, offset) {"the offset of " NAME(STRUCT) "." #field, offsetof(STRUCT, field), offset}
#define IS(constant, value) {#constant, constant, value}

static const pin structs[] = {
#define STRUCT heddle_data
    SIZE(16), AT(runtime, 0), AT(slot, 4), AT(serial, 8),
#undef STRUCT
#define STRUCT heddle_task
    SIZE(16), AT(runtime, 0), AT(slot, 4), AT(serial, 8),
#undef STRUCT
#define STRUCT heddle_view
    SIZE(128), AT(ptr, 0), AT(buffer, 8), AT(offset, 16), AT(element_size, 24), AT(rows, 32), AT(cols, 40),
    AT(layers, 48), AT(ld, 56), AT(plane, 64), AT(first_row, 72), AT(first_col, 80), AT(first_layer, 88),
    AT(reserved, 96),
#undef STRUCT
#define STRUCT heddle_arg
    SIZE(24), AT(type, 0), AT(reserved, 4), AT(as.data, 8), AT(as.task, 8), AT(as.integer, 8),
    AT(as.real, 8), AT(as.pointer, 8), AT(as.text, 8), AT(as.bytes.start, 8), AT(as.bytes.count, 16),
    AT(as.end.callback, 8), AT(as.end.user, 16), AT(as.range.least, 8), AT(as.range.most, 12),
#undef STRUCT
#define STRUCT heddle_option
    SIZE(24), AT(name, 0), AT(fallback, 8), AT(help, 16),
#undef STRUCT
#define STRUCT heddle_worker_info
    SIZE(104), AT(name, 0), AT(identity, 8), AT(kind, 16), AT(memory, 20), AT(lanes, 24), AT(numa_node, 28),
    AT(core, 32), AT(features, 36), AT(compute_units, 40), AT(warp_width, 44), AT(local_memory, 48),
    AT(max_group_items, 56), AT(max_group_shape, 64), AT(flops, 88), AT(address, 96),
#undef STRUCT
#define STRUCT heddle_memory_info
    SIZE(16), AT(name, 0), AT(capacity, 8),
#undef STRUCT
#define STRUCT heddle_setup
    SIZE(88), AT(size, 0), AT(options, 8), AT(overrides, 16), AT(policy, 24), AT(score, 32), AT(warn, 40),
    AT(user, 48), AT(core_share, 56), AT(core_shares, 60), AT(device_share, 64), AT(device_shares, 68),
    AT(worker_start, 72), AT(worker_stop, 80),
#undef STRUCT
#define STRUCT heddle_tensor
    SIZE(232), AT(ptr, 0), AT(buffer, 8), AT(offset, 16), AT(element_size, 24), AT(dims, 32), AT(flags, 36),
    AT(extent, 40), AT(stride, 104), AT(first, 168),
#undef STRUCT
#define STRUCT heddle_site
    SIZE(32), AT(runtime, 0), AT(memory, 8), AT(worker, 12), AT(kind, 16), AT(queue, 24),
#undef STRUCT
#define STRUCT heddle_layout
    SIZE(64), AT(size, 0), AT(name, 8), AT(packed_size, 16), AT(pack, 24), AT(unpack, 32),
    AT(create, 40), AT(destroy, 48), AT(copy, 56),
#undef STRUCT
#define STRUCT heddle_codelet
    SIZE(104), AT(size, 0), AT(name, 8), AT(cpu, 16), AT(cuda, 24), AT(opencl, 32), AT(cuda_batch, 40),
    AT(opencl_batch, 48), AT(flops, 56), AT(seconds, 64), AT(accepts, 72), AT(alternative, 80), AT(user, 88),
    AT(flags, 96),
#undef STRUCT
#define STRUCT heddle_state
    SIZE(24), AT(size, 0), AT(create, 8), AT(destroy, 16),
#undef STRUCT
#define STRUCT heddle_use
    SIZE(32), AT(data, 0), AT(bytes, 16), AT(reads, 24), AT(writes, 25), AT(reserved, 26),
#undef STRUCT
#define STRUCT heddle_policy
    SIZE(152), AT(size, 0), AT(interface_version, 8), AT(name, 16), AT(summary, 24), AT(options, 32),
    AT(flags, 40), AT(state_size, 48), AT(job_size, 56), AT(ready, 64), AT(start, 72), AT(stop, 80),
    AT(submitted, 88), AT(early, 96), AT(idle, 104), AT(started, 112), AT(ended, 120), AT(victim, 128),
    AT(blocked, 136), AT(plan, 144),
#undef STRUCT
#define STRUCT heddle_forecast
    SIZE(32), AT(seconds, 0), AT(fetch_seconds, 8), AT(start, 16), AT(end, 24),
#undef STRUCT
#define STRUCT heddle_plan
    SIZE(32), AT(tasks, 0), AT(count, 8), AT(free_at, 16), AT(workers, 24),
#undef STRUCT
#define STRUCT heddle_plan_task
    SIZE(96), AT(job, 0), AT(inputs, 8), AT(outputs, 16), AT(input_count, 24), AT(output_count, 32),
    AT(unbooked_inputs, 40), AT(seconds, 48), AT(upward, 56), AT(downward, 64), AT(start, 72), AT(end, 80),
    AT(worker, 88),
#undef STRUCT
#define STRUCT heddle_plan_edge
    SIZE(24), AT(task, 0), AT(bytes, 8), AT(seconds, 16),
#undef STRUCT
#define STRUCT heddle_plan_slot
    SIZE(32), AT(seconds, 0), AT(ready, 8), AT(start, 16), AT(end, 24),
#undef STRUCT
#define STRUCT heddle_job_info
    SIZE(56), AT(serial, 0), AT(codelet, 8), AT(label, 16), AT(priority, 24), AT(uses, 28), AT(kinds, 32),
    AT(worker, 36), AT(least_cores, 40), AT(most_cores, 44), AT(parent, 48),
#undef STRUCT
#define STRUCT heddle_source
    SIZE(32), AT(file, 0), AT(text, 8), AT(bytes, 16), AT(line, 24),
#undef STRUCT
#define STRUCT heddle_native
    SIZE(16), AT(run, 0), AT(parameters, 8),
#undef STRUCT
#define STRUCT heddle_kernel
    SIZE(104), AT(size, 0), AT(name, 8), AT(source, 16), AT(native, 24), AT(helpers, 32), AT(options, 40),
    AT(launch, 48), AT(group, 56), AT(range, 80), AT(cuda, 88), AT(opencl, 96),
#undef STRUCT
#define STRUCT heddle_kernel_info
    SIZE(96), AT(size, 0), AT(registers, 8), AT(local_memory, 16), AT(private_memory, 24),
    AT(max_group_items, 32), AT(warp_width, 40), AT(group, 48), AT(occupancy, 72), AT(tuned, 80),
    AT(compiled, 88),
#undef STRUCT
#define STRUCT heddle_timing
    SIZE(56), AT(identity, 0), AT(codelet, 8), AT(kind, 16), AT(samples, 20), AT(shape, 24), AT(bytes, 32),
    AT(flops, 40), AT(seconds, 48),
#undef STRUCT
#define STRUCT heddle_preset
    SIZE(32), AT(name, 0), AT(summary, 8), AT(source, 16), AT(text, 24),
#undef STRUCT
#define STRUCT heddle_lab_setup
    SIZE(80), AT(size, 0), AT(seed, 8), AT(machine, 16), AT(policy, 24), AT(own_policy, 32), AT(options, 40),
    AT(durations, 48), AT(flags, 56), AT(warn, 64), AT(user, 72),
#undef STRUCT
#define STRUCT heddle_graph_task
    SIZE(56), AT(name, 0), AT(kind, 8), AT(seconds, 16), AT(flops, 24), AT(costs, 32), AT(input_bytes, 40),
    AT(cores, 48), AT(hidden, 52),
#undef STRUCT
#define STRUCT heddle_graph_edge
    SIZE(32), AT(from, 0), AT(to, 8), AT(bytes, 16), AT(delay, 24),
#undef STRUCT
#define STRUCT heddle_graph_parts
    SIZE(64), AT(size, 0), AT(name, 8), AT(tasks, 16), AT(edges, 24), AT(task_count, 32), AT(edge_count, 40),
    AT(processors, 48), AT(links, 56),
#undef STRUCT
#define STRUCT heddle_graph_info
    SIZE(32), AT(name, 0), AT(task_count, 8), AT(edge_count, 16), AT(processors, 24), AT(seeded, 28),
#undef STRUCT
#define STRUCT heddle_slot
    SIZE(40), AT(task, 0), AT(kind, 8), AT(start, 16), AT(end, 24), AT(worker, 32), AT(cores, 36),
#undef STRUCT
#define STRUCT heddle_sweep
    SIZE(40), AT(graph_count, 0), AT(parameter_count, 8), AT(sources, 16), AT(parameters, 24), AT(values, 32),
#undef STRUCT
#define STRUCT heddle_simulation
    SIZE(8), AT(runtime, 0),
#undef STRUCT
#define STRUCT heddle_result
    SIZE(120), AT(makespan, 0), AT(lower_bound, 8), AT(optimum, 16), AT(critical_path, 24), AT(work, 32),
    AT(slr, 40), AT(speedup, 48), AT(busy, 56), AT(joules, 64), AT(policy_seconds, 72), AT(bytes_moved, 80),
    AT(peak_bytes, 88), AT(workers, 96), AT(task_count, 104), AT(schedule, 112),
#undef STRUCT
#ifdef WITH_MPI
#define STRUCT heddle_mpi_info
    SIZE(72), AT(rank, 0), AT(ranks, 4), AT(messages_sent, 8), AT(messages_received, 16), AT(bytes_sent, 24),
    AT(bytes_received, 32), AT(reserved, 40),
#undef STRUCT
#endif
};

static const pin constants[] = {
    IS(HEDDLE_BY_IDENTITY, 16), IS(HEDDLE_MAX_DIMS, 8), IS(HEDDLE_RESIZABLE, 1),
    IS(HEDDLE_OK, 0), IS(HEDDLE_BAD_OPTION, 1), IS(HEDDLE_BAD_ARGUMENT, 2), IS(HEDDLE_BAD_HANDLE, 3),
    IS(HEDDLE_BAD_CONTEXT, 4), IS(HEDDLE_NO_MEMORY, 5), IS(HEDDLE_NO_WORKER, 6), IS(HEDDLE_NO_VALUE, 7),
    IS(HEDDLE_UNSUPPORTED, 8), IS(HEDDLE_FAILED, 9), IS(HEDDLE_SKIPPED, 10), IS(HEDDLE_CANCELLED, 11),
    IS(HEDDLE_POLICY_FAULT, 12), IS(HEDDLE_DEVICE_FAULT, 13), IS(HEDDLE_IO_ERROR, 14),
    IS(HEDDLE_TIMED_OUT, 15), IS(HEDDLE_WINDOW_FULL, 16),
    IS(HEDDLE_CPU, 0), IS(HEDDLE_CUDA, 1), IS(HEDDLE_OPENCL, 2), IS(HEDDLE_KINDS, 3),
    IS(HEDDLE_HOST, 0),
    IS(HEDDLE_HAS_FP64, 1), IS(HEDDLE_HAS_SUBGROUPS, 2), IS(HEDDLE_HAS_SPIRV, 4),
    IS(HEDDLE_HAS_ATOMICS64, 8), IS(HEDDLE_ON_HOST_CORES, 16), IS(HEDDLE_SIMULATED, 32),
    IS(HEDDLE_TASKS_SUBMITTED, 0), IS(HEDDLE_TASKS_ENDED, 1), IS(HEDDLE_TASKS_RUN, 2),
    IS(HEDDLE_LAUNCHES, 3), IS(HEDDLE_BYTES_RECEIVED, 4), IS(HEDDLE_COPIES_RECEIVED, 5),
    IS(HEDDLE_EVICTIONS, 6), IS(HEDDLE_ALLOCATIONS, 7), IS(HEDDLE_BYTES_HELD, 8), IS(HEDDLE_BYTES_USED, 9),
    IS(HEDDLE_ALL, -1),
    IS(HEDDLE_BLOCKING, 1), IS(HEDDLE_SPECULATIVE, 2), IS(HEDDLE_CAPTURABLE, 4), IS(HEDDLE_PROMPT, 8),
    IS(HEDDLE_ARG_NONE, 0), IS(HEDDLE_ARG_READ, 1), IS(HEDDLE_ARG_WRITE, 2), IS(HEDDLE_ARG_UPDATE, 3),
    IS(HEDDLE_ARG_COMMUTE, 4), IS(HEDDLE_ARG_REDUCE, 5), IS(HEDDLE_ARG_SCRATCH, 6),
    IS(HEDDLE_ARG_UNORDERED, 7), IS(HEDDLE_ARG_INT, 16), IS(HEDDLE_ARG_DOUBLE, 17),
    IS(HEDDLE_ARG_POINTER, 18), IS(HEDDLE_ARG_BYTES, 19), IS(HEDDLE_ARG_PRIORITY, 32),
    IS(HEDDLE_ARG_FLOPS, 33), IS(HEDDLE_ARG_LABEL, 34), IS(HEDDLE_ARG_AFTER, 35),
    IS(HEDDLE_ARG_ON_WORKER, 36), IS(HEDDLE_ARG_ON_KIND, 37), IS(HEDDLE_ARG_ON_END, 38),
    IS(HEDDLE_ARG_HANDLE, 39), IS(HEDDLE_ARG_CORES, 40), IS(HEDDLE_ARG_DETACHED, 41),
    IS(HEDDLE_RESTART, 0), IS(HEDDLE_ACCUMULATE, 1),
    IS(HEDDLE_POLICY_INTERFACE, 2),
    IS(HEDDLE_CONCURRENT, 1), IS(HEDDLE_STEAL_NEAREST, 2), IS(HEDDLE_PLACES_CHILDREN, 4),
    IS(HEDDLE_IN_ORDER, 8), IS(HEDDLE_EARLIEST_END, -1),
    IS(HEDDLE_SHARED, -1), IS(HEDDLE_LOCAL, -2), IS(HEDDLE_HERE, -3),
    IS(HEDDLE_RANGE, 0), IS(HEDDLE_SINGLE, 1), IS(HEDDLE_GROUPS, 2),
    IS(HEDDLE_TIMING_TASK, 0), IS(HEDDLE_TIMING_TO_DEVICE, 1), IS(HEDDLE_TIMING_TO_HOST, 2),
    IS(HEDDLE_TRACE_MAX_CHUNK, 65536), IS(HEDDLE_TRACE_MAX_TEXT, 4095), IS(HEDDLE_TRACE_CODELET_SLOTS, 256),
    IS(HEDDLE_TRACE_GRAPH_STREAM, 0), IS(HEDDLE_TRACE_SHARED_STREAM, 1), IS(HEDDLE_TRACE_WORKER_STREAMS, 2),
    IS(HEDDLE_TRACE_MACHINE, 1), IS(HEDDLE_TRACE_WORKER, 2), IS(HEDDLE_TRACE_MEMORY, 3),
    IS(HEDDLE_TRACE_CODELET, 4), IS(HEDDLE_TRACE_SUBMIT, 5), IS(HEDDLE_TRACE_ACCESS, 6),
    IS(HEDDLE_TRACE_EDGE, 7), IS(HEDDLE_TRACE_RUN, 8), IS(HEDDLE_TRACE_COPY, 9), IS(HEDDLE_TRACE_EVICT, 10),
    IS(HEDDLE_TRACE_USED, 11), IS(HEDDLE_TRACE_NAME, 12), IS(HEDDLE_TRACE_END, 13),
    IS(HEDDLE_TRACE_MEMBER, 14), IS(HEDDLE_TRACE_ENERGY, 15),
    IS(HEDDLE_KIND_QUEUE(0), -8), IS(HEDDLE_KIND_QUEUE(1), -9), IS(HEDDLE_DEQUE(0), -64),
    IS(HEDDLE_DEQUE(1), -65),
    IS(HEDDLE_TIME_POLICY, 1), IS(HEDDLE_GRAPH_DOT, 0), IS(HEDDLE_GRAPH_SAGA, 1),
#ifdef WITH_MPI
    IS(HEDDLE_MPI_ALL, -1), IS(HEDDLE_MPI_OWNER, -2),
#endif
};
// clang-format on

static void assert_pinned(const pin *pins, size_t count)
{
    for (const pin *p = pins; p < pins + count; p++)
        ck_assert_msg(p->is == p->was, "%s is %ld, and compiled programs take it for %ld", p->what, p->is,
                      p->was);
}

START_TEST(structs_keep_their_sizes_and_offsets)
{
    assert_pinned(structs, sizeof structs / sizeof *structs);
}
END_TEST

START_TEST(constants_keep_their_values)
{
    assert_pinned(constants, sizeof constants / sizeof *constants);
}
END_TEST

/* A field that was added in tail padding would leave the size as it was. */
START_TEST(a_struct_with_a_size_ends_with_its_last_field)
{
#define ASSERT_ENDS(type, last) \
    ck_assert_uint_eq(offsetof(type, last) + sizeof(((type *)0)->last), sizeof(type))
    ASSERT_ENDS(heddle_setup, worker_stop);
    ASSERT_ENDS(heddle_lab_setup, user);
    ASSERT_ENDS(heddle_graph_parts, links);
    ASSERT_ENDS(heddle_layout, copy);
    ASSERT_ENDS(heddle_codelet, flags);
    ASSERT_ENDS(heddle_state, destroy);
    ASSERT_ENDS(heddle_policy, plan);
    ASSERT_ENDS(heddle_kernel, opencl); // NOLINT(bugprone-sizeof-expression): the pointer's size is meant
    ASSERT_ENDS(heddle_kernel_info, compiled);
}
END_TEST

START_TEST(marks_keep_their_bits)
{
    ck_assert_uint_eq(heddle_int(7).reserved, 0);
    ck_assert_uint_eq(heddle_tiled(heddle_read((heddle_data){0})).reserved, 1);
    ck_assert_uint_eq(heddle_parameter(2, heddle_int(7)).reserved, 0x300);
}
END_TEST

DEFINE_SUITE("pins", ONCE(structs_keep_their_sizes_and_offsets), ONCE(constants_keep_their_values),
             ONCE(a_struct_with_a_size_ends_with_its_last_field), ONCE(marks_keep_their_bits))
