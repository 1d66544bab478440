#include "run/openmp.h"

#include <dlfcn.h>

/* ISO C has no conversion from what dlsym() gives to a function. */
#define FIND(pointer, name) (*(void **)&(pointer) = dlsym(RTLD_DEFAULT, name))

int hd_openmp_set_threads(int threads)
{
    int (*get)(void);
    void (*set)(int);
    if (!FIND(get, "omp_get_max_threads") || !FIND(set, "omp_set_num_threads"))
        return 0;
    int previous = get();
    set(threads);
    return previous;
}

typedef struct binding {
    const hd_topology *topology;
    const int *cores;
    int (*thread_number)(void);
} binding;

static void bind_thread(void *context)
{
    const binding *all = context;
    int number = all->thread_number();
    if (number)
        hd_bind_to_core(all->topology, all->cores[number]);
}

/* LLVM's and Intel's runtimes have GCC's entry point too. */
void hd_openmp_bind_threads(const hd_topology *topology, const int *cores, int count)
{
    void (*parallel)(void (*)(void *), void *, unsigned, unsigned);
    binding all = {topology, cores, NULL};
    if (FIND(parallel, "GOMP_parallel") && FIND(all.thread_number, "omp_get_thread_num"))
        parallel(bind_thread, &all, (unsigned)count, 0);
}
