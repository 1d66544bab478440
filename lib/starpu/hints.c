/* Calls that only help StarPU to do what Heddle does unasked, and a few that say they are not provided. */
#include "layer.h"

#include <math.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
// clang-format off
#define HINT(name, ...) void starpu_##name(__VA_ARGS__) {}
#define HINT_GIVING(type, name, ...) type starpu_##name(__VA_ARGS__) { return 0; }
#define ON_PLAN starpu_data_handle_t parent, unsigned count, starpu_data_handle_t *children

HINT(do_schedule, void)
HINT(wake_all_blocked_workers, void)
HINT(drivers_preinit, void)
HINT(memchunk_tidy, unsigned node)
HINT_GIVING(int, asynchronous_copy_disabled, void)
HINT_GIVING(int, asynchronous_cuda_copy_disabled, void)
HINT_GIVING(int, asynchronous_opencl_copy_disabled, void)
HINT_GIVING(int, map_enabled, void)
HINT(worker_wait_for_initialisation, void)
HINT(iteration_push, unsigned long iteration)
HINT(iteration_pop, void)
HINT(set_limit_min_submitted_tasks, int count)
HINT(set_limit_max_submitted_tasks, int count)
HINT(sched_ctx_finished_submit, unsigned id)
HINT(task_bundle_close, starpu_task_bundle_t bundle)
HINT_GIVING(int, task_bundle_insert, starpu_task_bundle_t bundle, struct starpu_task *task)
HINT_GIVING(int, task_bundle_remove, starpu_task_bundle_t bundle, struct starpu_task *task)
void starpu_task_bundle_create(starpu_task_bundle_t *bundle) { *bundle = NULL; }

HINT(data_partition_submit, ON_PLAN)
HINT(data_partition_readonly_submit, ON_PLAN)
HINT(data_partition_readwrite_upgrade_submit, ON_PLAN)
HINT(data_partition_readonly_downgrade_submit, ON_PLAN)
HINT(data_partition_submit_sequential_consistency, ON_PLAN, int sequential)
HINT(data_partition_readonly_submit_sequential_consistency, ON_PLAN, int sequential)
HINT(data_advise_as_important, starpu_data_handle_t handle, unsigned important)
HINT_GIVING(int, data_request_allocation, starpu_data_handle_t handle, unsigned node)
HINT(data_assign_arbiter, starpu_data_handle_t handle, starpu_arbiter_t arbiter)
HINT(arbiter_destroy, starpu_arbiter_t arbiter)
HINT_GIVING(starpu_arbiter_t, arbiter_create, void)
HINT(interface_data_copy, unsigned from_node, unsigned to_node, size_t bytes)
HINT(interface_start_driver_copy_async, unsigned from_node, unsigned to_node, double *start)
HINT(interface_end_driver_copy_async, unsigned from_node, unsigned to_node, double start)

/* These libraries' handles go at the shutdown. */
HINT(cublas_shutdown, void)
HINT(cublasLt_shutdown, void)
HINT(cusolver_shutdown, void)
HINT(cusparse_shutdown, void)

/* There are no HIP workers to prepare. */
HINT(hipblas_init, void)
HINT(hipblas_shutdown, void)

HINT(perfmodel_init, struct starpu_perfmodel *model)
HINT_GIVING(int, perfmodel_unload_model, struct starpu_perfmodel *model)
HINT(fxt_autostart_profiling, int autostart)
HINT(fxt_start_profiling, void)
HINT(fxt_stop_profiling, void)
HINT_GIVING(int, fxt_is_enabled, void)
HINT(fxt_trace_user_event, unsigned long code)
HINT(fxt_trace_user_event_string, const char *text)
HINT(fxt_trace_user_meta_string, const char *text)
HINT(profiling_set_id, int id)
HINT(bound_start, int dependencies, int priorities)
HINT(bound_stop, void)

#define REFUSE() hd_sp_warn("%s() is not provided: set HEDDLE_TRACE, and see `heddle trace`", __func__)
#define REFUSED(name, ...) void starpu_##name(__VA_ARGS__) { REFUSE(); }

REFUSED(codelet_display_stats, struct starpu_codelet *codelet)
REFUSED(bound_print, FILE *output, int integer)
REFUSED(bound_print_lp, FILE *output)
REFUSED(bound_print_mps, FILE *output)
REFUSED(bound_print_dot, FILE *output)
// clang-format on

void starpu_bound_compute(double *bound, double *integer_bound, int integer)
{
    REFUSE();
    *bound = NAN;
    if (integer_bound)
        *integer_bound = NAN;
}

int starpu_data_evict_from_node(starpu_data_handle_t handle, unsigned node)
{
    return -1;
}

int starpu_data_can_evict(starpu_data_handle_t handle, unsigned node, enum starpu_is_prefetch reason)
{
    return 0;
}

uintptr_t starpu_interface_map(uintptr_t from, size_t offset, unsigned from_node, unsigned to_node,
                               size_t bytes, int *error)
{
    *error = -EIO;
    return 0;
}

int starpu_interface_unmap(uintptr_t from, size_t offset, unsigned from_node, uintptr_t to, unsigned to_node,
                           size_t bytes)
{
    return -EIO;
}

int starpu_interface_update_map(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                                size_t to_offset, unsigned to_node, size_t bytes)
{
    return -EIO;
}
// NOLINTEND(misc-unused-parameters)
