/* Taskflow takes explicit predecessors, so this infers them as the other runtimes do. */
#include "workers.h"

#include <taskflow/taskflow.hpp>

extern "C" {
#include "runtime.h"
}

namespace
{

struct cell_users {
    std::vector<tf::AsyncTask> writer, readers; /* at most one writer */
};

tf::Executor *running;
std::vector<cell_users> users;

} // namespace

void runtime_run(int threads, int cell_count, void (*program)(void))
{
    tf::Executor executor(static_cast<size_t>(threads));
    bench_require_workers("Taskflow", static_cast<long>(executor.num_workers()), threads);
    running = &executor;
    users.resize(static_cast<size_t>(cell_count));
    program();
    users.clear();
}

void runtime_submit(int count, const int *uses)
{
    static std::vector<tf::AsyncTask> predecessors;
    if (count == 0) {
        running->silent_async(work);
        return;
    }
    cell_users &updated = users[uses[0]];
    predecessors.swap(updated.readers.empty() ? updated.writer : updated.readers);
    for (const int *read = uses + 1; read < uses + count; read++)
        predecessors.insert(predecessors.end(), users[*read].writer.begin(), users[*read].writer.end());
    tf::AsyncTask task = running->silent_dependent_async(work, predecessors.begin(), predecessors.end());
    predecessors.clear();
    for (const int *read = uses + 1; read < uses + count; read++)
        users[*read].readers.push_back(task);
    updated.writer.clear();
    updated.writer.push_back(std::move(task));
}

void runtime_wait(void)
{
    running->wait_for_all();
}
