#include "insert.h"

#include "access.h"
#include "compact.h"

void starpu_task_insert_data_make_room(struct starpu_codelet *cl, struct starpu_task *task, int *room,
                                       int count, int more)
{
    (void)cl;
    if (count + more <= (*room ? *room : STARPU_NMAXBUFS))
        return;
    bool is_first = !*room;
    *room = 2 * (count + more);
    task->dyn_handles = hd_sp_resize(task->dyn_handles, (size_t)*room * sizeof *task->dyn_handles);
    task->dyn_modes = hd_sp_resize(task->dyn_modes, (size_t)*room * sizeof *task->dyn_modes);
    for (int i = 0; is_first && i < count; i++) {
        task->dyn_handles[i] = task->handles[i];
        task->dyn_modes[i] = task->modes[i];
    }
}

static void check_mode(struct starpu_codelet *cl, int index, int mode)
{
    const char *name = cl && cl->name ? cl->name : "";
    if (!cl || index >= cl->nbuffers)
        hd_sp_die("a task has more buffers than its codelet '%s'", name);
    if (cl->nbuffers > STARPU_NMAXBUFS && !cl->dyn_modes) /* the task has the modes */
        return;
    int declared = STARPU_CODELET_GET_MODE(cl, index);
    if (!declared) /* as in StarPU, a codelet with no modes takes its first task's */
        STARPU_CODELET_SET_MODE(cl, mode, index);
    else if ((declared ^ mode) & HD_SP_MEANING && !(mode & STARPU_MPI_REDUX))
        hd_sp_die("buffer %d of codelet '%s' has mode %d, and its task gives %d", index, name, declared,
                  mode);
}

void starpu_task_insert_data_process_arg(struct starpu_codelet *cl, struct starpu_task *task, int *room,
                                         int *count, int mode, starpu_data_handle_t handle)
{
    if (mode & STARPU_NONE)
        return;
    if (mode & STARPU_MPI_REDUX)
        mode |= STARPU_RW | STARPU_COMMUTE;
    if (!cl || cl->nbuffers >= 0)
        check_mode(cl, *count, mode);
    starpu_task_insert_data_make_room(cl, task, room, *count, 1);
    HEDDLE_STARPU_EITHER(task, modes)[*count] = mode;
    STARPU_TASK_SET_HANDLE(task, handle, (*count)++);
}

void starpu_task_insert_data_process_array_arg(struct starpu_codelet *cl, struct starpu_task *task, int *room,
                                               int *count, int length, starpu_data_handle_t *handles)
{
    for (int i = 0; i < length; i++) {
        if (!cl || *count >= cl->nbuffers || (*count >= STARPU_NMAXBUFS && !cl->dyn_modes))
            hd_sp_die("STARPU_DATA_ARRAY needs a codelet with a mode for each of its buffers");
        starpu_task_insert_data_process_arg(cl, task, room, count, STARPU_CODELET_GET_MODE(cl, *count),
                                            handles[i]);
    }
}

void starpu_task_insert_data_process_mode_array_arg(struct starpu_codelet *cl, struct starpu_task *task,
                                                    int *room, int *count, int length,
                                                    struct starpu_data_descr *buffers)
{
    for (int i = 0; i < length; i++)
        starpu_task_insert_data_process_arg(cl, task, room, count, buffers[i].mode, buffers[i].handle);
}

typedef void (*callback)(void *);

static void read_option(hd_sp_draft *draft, int key, va_list *list)
{
    struct starpu_task *task = draft->task;
#define FIELD(name, target, type)     \
    case STARPU_##name:               \
        target = va_arg(*list, type); \
        break
#define OWNED(name, field)                         \
    case STARPU_##name:                            \
    case STARPU_##name##_NFREE:                    \
        task->field = va_arg(*list, void *);       \
        task->field##_free = key == STARPU_##name; \
        break
    switch (key) {
        // clang-format off
    FIELD(PRIORITY, task->priority, int);
    FIELD(NAME, task->name, const char *);
    FIELD(CALLBACK, task->callback_func, callback);
    FIELD(POSSIBLY_PARALLEL, task->possibly_parallel, unsigned);
    FIELD(PROLOGUE_CALLBACK, task->prologue_callback_func, callback);
    FIELD(PROLOGUE_CALLBACK_POP, task->prologue_callback_pop_func, callback);
    FIELD(EPILOGUE_CALLBACK, task->epilogue_callback_func, callback);
    FIELD(FLOPS, task->flops, double);
    FIELD(TAG_ONLY, task->tag_id, starpu_tag_t);
    FIELD(SCHED_CTX, task->sched_ctx, unsigned);
    FIELD(WORKER_ORDER, task->workerorder, unsigned);
    FIELD(HANDLES_SEQUENTIAL_CONSISTENCY, task->handles_sequential_consistency, unsigned char *);
    FIELD(TASK_PROFILING_INFO, task->profiling_info, struct starpu_profiling_task_info *);
    FIELD(TASK_COLOR, task->color, unsigned);
    FIELD(TASK_SCHED_DATA, task->sched_data, void *);
    FIELD(TASK_FILE, task->file, const char *);
    FIELD(TASK_LINE, task->line, int);
    FIELD(TASK_END_DEP, draft->end_count, int);
    FIELD(HYPERVISOR_TAG, task->hypervisor_tag, int);
    FIELD(EXECUTE_ON_NODE, draft->rank, int);
    FIELD(EXECUTE_ON_DATA, draft->on_data, starpu_data_handle_t);
    FIELD(NODE_SELECTION_POLICY, draft->policy, int);
    OWNED(CALLBACK_ARG, callback_arg);
    OWNED(PROLOGUE_CALLBACK_ARG, prologue_callback_arg);
    OWNED(PROLOGUE_CALLBACK_POP_ARG, prologue_callback_pop_arg);
    // clang-format on
    case STARPU_VALUE: {
        const void *value = va_arg(*list, void *);
        starpu_codelet_pack_arg(&draft->values, value, va_arg(*list, size_t));
        break;
    }
    case STARPU_CL_ARGS:
    case STARPU_CL_ARGS_NFREE:
        task->cl_arg = va_arg(*list, void *);
        task->cl_arg_size = va_arg(*list, size_t);
        task->cl_arg_free = key == STARPU_CL_ARGS;
        break;
    case STARPU_EXECUTE_ON_WORKER:
        task->workerid = (unsigned)va_arg(*list, int);
        task->execute_on_a_specific_worker = (int)task->workerid >= 0;
        break;
    case STARPU_TASK_SYNCHRONOUS:
        task->synchronous = va_arg(*list, int) != 0;
        break;
    case STARPU_EPILOGUE_CALLBACK_ARG:
        task->epilogue_callback_arg = va_arg(*list, void *);
        task->epilogue_callback_arg_free = 1;
        break;
    case STARPU_CALLBACK_WITH_ARG:
    case STARPU_CALLBACK_WITH_ARG_NFREE:
        task->callback_func = va_arg(*list, callback);
        task->callback_arg = va_arg(*list, void *);
        task->callback_arg_free = key == STARPU_CALLBACK_WITH_ARG;
        break;
    case STARPU_TAG:
        task->tag_id = va_arg(*list, starpu_tag_t);
        task->use_tag = 1;
        break;
    case STARPU_EXECUTE_WHERE:
        task->where = (int32_t)va_arg(*list, unsigned long long);
        break;
    case STARPU_SEQUENTIAL_CONSISTENCY:
        task->sequential_consistency = va_arg(*list, int) != 0;
        break;
    case STARPU_TASK_NO_SUBMITORDER:
        task->no_submitorder = va_arg(*list, int) != 0;
        break;
    case STARPU_TASK_WORKERIDS:
        task->workerids_len = va_arg(*list, unsigned);
        task->workerids = va_arg(*list, uint32_t *);
        break;
    case STARPU_TASK_DEPS_ARRAY:
    case STARPU_TASK_END_DEPS_ARRAY: {
        int which = key == STARPU_TASK_END_DEPS_ARRAY;
        if (draft->after[which].count)
            hd_sp_die("an insertion has two arrays of dependencies of one sort");
        draft->after[which].count = va_arg(*list, unsigned);
        draft->after[which].tasks = va_arg(*list, struct starpu_task **);
        break;
    }
    case STARPU_DATA_ARRAY: {
        starpu_data_handle_t *handles = va_arg(*list, starpu_data_handle_t *);
        starpu_task_insert_data_process_array_arg(task->cl, task, &draft->room, &draft->count,
                                                  va_arg(*list, int), handles);
        break;
    }
    case STARPU_DATA_MODE_ARRAY: {
        struct starpu_data_descr *buffers = va_arg(*list, struct starpu_data_descr *);
        starpu_task_insert_data_process_mode_array_arg(task->cl, task, &draft->room, &draft->count,
                                                       va_arg(*list, int), buffers);
        break;
    }
    default:
        hd_sp_die("an insertion has no argument %#x: is its last 0 missing?", (unsigned)key);
    }
}

void hd_sp_read_draft(hd_sp_draft *draft, struct starpu_task *task, struct starpu_codelet *codelet,
                      va_list *list)
{
    *draft = (hd_sp_draft){.task = task, .rank = -1, .policy = -1};
    starpu_codelet_pack_arg_init(&draft->values);
    task->cl = codelet;
    for (int key; (key = va_arg(*list, int));) {
        if ((unsigned)key < STARPU_ACCESS_MODE_MAX)
            starpu_task_insert_data_process_arg(codelet, task, &draft->room, &draft->count, key,
                                                va_arg(*list, starpu_data_handle_t));
        else
            read_option(draft, key, list);
    }
    task->nbuffers = draft->count;
}

void hd_sp_drop_draft(hd_sp_draft *draft)
{
    free(draft->values.arg_buffer);
    free(draft->task->dyn_handles);
    free(draft->task->dyn_modes);
    draft->task->dyn_handles = NULL;
    draft->task->dyn_modes = NULL;
}

/* False if the task is refused, and the draft is then dropped. */
static bool complete(hd_sp_draft *draft)
{
    struct starpu_task *task = draft->task;
    if (draft->values.nargs && task->cl_arg) {
        hd_sp_warn("an insertion has both STARPU_VALUE and STARPU_CL_ARGS");
        hd_sp_drop_draft(draft);
        return false;
    }
    if (draft->values.nargs) {
        starpu_codelet_pack_arg_fini(&draft->values, &task->cl_arg, &task->cl_arg_size);
        task->cl_arg_free = 1;
    }
    starpu_task_declare_deps_array(task, draft->after[0].count, draft->after[0].tasks);
    starpu_task_declare_end_deps_array(task, draft->after[1].count, draft->after[1].tasks);
    if (draft->end_count)
        starpu_task_end_dep_add(task, draft->end_count);
    return true;
}

static bool fill(struct starpu_task *task, struct starpu_codelet *codelet, va_list given)
{
    hd_sp_draft draft;
    va_list list;
    va_copy(list, given);
    hd_sp_read_draft(&draft, task, codelet, &list);
    va_end(list);
    return complete(&draft);
}

struct starpu_task *hd_sp_build(struct starpu_codelet *codelet, va_list list)
{
    struct starpu_task *task = starpu_task_create();
    if (fill(task, codelet, list))
        return task;
    starpu_task_destroy(task);
    return NULL;
}

static int insert_whole(struct starpu_codelet *codelet, va_list list)
{
    struct starpu_task *task = hd_sp_build(codelet, list);
    if (!task)
        return -EINVAL;
    if (codelet && codelet->nbuffers > task->nbuffers)
        hd_sp_die("a task has %d buffers, and its codelet '%s' has %d", task->nbuffers,
                  codelet->name ? codelet->name : "", codelet->nbuffers);
    int status = starpu_task_submit(task);
    if (status) {
        hd_sp_warn("no worker can run a task of '%s'",
                   starpu_task_get_name(task) ? starpu_task_get_name(task) : "");
        starpu_task_destroy(task);
    }
    return status;
}

int hd_sp_insert(struct starpu_codelet *codelet, va_list list)
{
    va_list first;
    va_copy(first, list);
    bool is_inserted = hd_sp_insert_compact(codelet, &first);
    va_end(first);
    return is_inserted ? 0 : insert_whole(codelet, list);
}

int starpu_task_insert(struct starpu_codelet *codelet, ...)
{
    va_list list;
    va_start(list, codelet);
    int status = hd_sp_insert(codelet, list);
    va_end(list);
    return status;
}

int starpu_insert_task(struct starpu_codelet *codelet, ...) __attribute__((alias("starpu_task_insert")));

struct starpu_task *starpu_task_build(struct starpu_codelet *codelet, ...)
{
    va_list list;
    va_start(list, codelet);
    struct starpu_task *task = hd_sp_build(codelet, list);
    va_end(list);
    return task;
}

int starpu_task_set(struct starpu_task *task, struct starpu_codelet *codelet, ...)
{
    va_list list;
    va_start(list, codelet);
    bool is_set = fill(task, codelet, list);
    va_end(list);
    return is_set ? 0 : -EINVAL;
}
