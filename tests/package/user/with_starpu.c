/* A StarPU program, for an installation to build under StarPU's names. */
#include <starpu.h>

static void increment(void **buffers, void *arg)
{
    (void)arg;
    ++*(int *)STARPU_VARIABLE_GET_PTR(buffers[0]);
}

int main(void)
{
    struct starpu_codelet codelet = {.cpu_funcs = {increment}, .nbuffers = 1, .modes = {STARPU_RW}};
    starpu_data_handle_t handle;
    int value = 0;
    if (starpu_init(NULL))
        return EXIT_FAILURE;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&value, sizeof value);
    starpu_task_insert(&codelet, STARPU_RW, handle, 0);
    starpu_data_unregister(handle);
    starpu_shutdown();
    return value == 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
