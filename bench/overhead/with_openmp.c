#include "runtime.h"
#include "workers.h"

/* The submitting thread is one of the team, and OpenMP needs no registration. */
void runtime_run(int threads, int cell_count, void (*program)(void))
{
    (void)cell_count;
    bench_require_openmp_team(threads);
#pragma omp parallel num_threads(threads)
#pragma omp single
    program();
}

// NOLINTBEGIN(bugprone-branch-clone): the cases differ in their pragmas
void runtime_submit(int count, const int *uses)
{
    switch (count) {
    case 0:
#pragma omp task
        work();
        break;
    case 1:
#pragma omp task depend(inout : cells[uses[0]])
        work();
        break;
    case 2:
#pragma omp task depend(inout : cells[uses[0]]) depend(in : cells[uses[1]])
        work();
        break;
    case 3:
#pragma omp task depend(inout : cells[uses[0]]) depend(in : cells[uses[1]], cells[uses[2]])
        work();
        break;
    default:
#pragma omp task depend(inout : cells[uses[0]]) depend(in : cells[uses[1]], cells[uses[2]], cells[uses[3]])
        work();
    }
}
// NOLINTEND(bugprone-branch-clone)

void runtime_wait(void)
{
#pragma omp taskwait
}
