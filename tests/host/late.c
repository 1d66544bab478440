/* Usage: late MODULE OPENMP-RUNTIME. Loads Heddle after the runtime has bound this thread, as an interpreter
 * would. It exits with 77 if there is no such runtime. */
#include <dlfcn.h>
#include <string.h>

static int call(const char *path, const char *name)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL), *symbol = library ? dlsym(library, name) : NULL;
    int (*function)(void);
    memcpy(&function, &symbol, sizeof symbol);
    return symbol ? function() : -1;
}

int main(int argc, char **argv)
{
    return argc < 3 || call(argv[2], "omp_get_num_procs") < 0 ? 77 : call(argv[1], "count_workers");
}
