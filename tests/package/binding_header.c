/* What heddle.h gives for the things that binding.f90 makes through the Fortran module. */
#include <heddle/kernel.h>

#include <string.h>

int matches_header(heddle_data data, heddle_task task, const heddle_arg *args, const int64_t *numbers);

int matches_header(heddle_data data, heddle_task task, const heddle_arg *args, const int64_t *numbers)
{
    const heddle_arg own_args[] = {heddle_read(data),
                                   heddle_write(data),
                                   heddle_update(data),
                                   heddle_commute(data),
                                   heddle_reduce(data),
                                   heddle_scratch(data),
                                   heddle_unordered(data),
                                   heddle_int(-7),
                                   heddle_int(INT64_C(1) << 40),
                                   heddle_double(0.5),
                                   heddle_pointer(NULL),
                                   heddle_priority(-1),
                                   heddle_flops(8),
                                   heddle_after(task),
                                   heddle_on_worker(9),
                                   heddle_on_kind(HEDDLE_OPENCL),
                                   heddle_bytes(NULL, 11),
                                   heddle_parameter(3, heddle_int(1)),
                                   heddle_tiled(heddle_read(data)),
                                   heddle_cores(2, 5),
                                   heddle_detached()};
    const int64_t own_numbers[] = {sizeof(heddle_view), HEDDLE_FAILED,   HEDDLE_WINDOW_FULL,
                                   HEDDLE_BYTES_HELD,   HEDDLE_PROMPT,   HEDDLE_ACCUMULATE,
                                   HEDDLE_ALL,          HEDDLE_GROUPS,   sizeof(heddle_tensor),
                                   sizeof(heddle_site), HEDDLE_RESIZABLE};
    for (size_t i = 0; i < sizeof own_args / sizeof *own_args; i++)
        if (args[i].type != own_args[i].type || args[i].reserved != own_args[i].reserved ||
            args[i].as.integer != own_args[i].as.integer ||
            args[i].as.data.serial != own_args[i].as.data.serial)
            return 0;
    return data.serial == 3 && task.slot == 5 && !memcmp(numbers, own_numbers, sizeof own_numbers);
}
