#include "insert.h"

#include "issue.h"

static void make_room(hd_sp_draft *draft)
{
    struct starpu_task *task = draft->task;
    bool is_first = !task->dyn_handles;
    draft->room *= 2;
    task->dyn_handles = hd_sp_resize(task->dyn_handles, draft->room * sizeof *task->dyn_handles);
    task->dyn_modes = hd_sp_resize(task->dyn_modes, draft->room * sizeof *task->dyn_modes);
    if (is_first) {
        memcpy(task->dyn_handles, task->handles, sizeof task->handles);
        memcpy(task->dyn_modes, task->modes, sizeof task->modes);
    }
}

static __attribute__((noinline)) void check_mode(struct starpu_codelet *cl, unsigned index, int mode)
{
    const int meaning = STARPU_RW | STARPU_SCRATCH | STARPU_REDUX;
    const char *name = cl && cl->name ? cl->name : "";
    if (!cl || index >= (unsigned)cl->nbuffers)
        hd_sp_die("a task has more buffers than its codelet '%s'", name);
    if (cl->nbuffers > STARPU_NMAXBUFS && !cl->dyn_modes) /* the task has the modes */
        return;
    int declared = STARPU_CODELET_GET_MODE(cl, index);
    if (!declared) /* as in StarPU, a codelet with no modes takes its first task's */
        STARPU_CODELET_SET_MODE(cl, mode, index);
    else if ((declared & meaning) != (mode & meaning) && !(mode & STARPU_MPI_REDUX))
        hd_sp_die("buffer %u of codelet '%s' has mode %d, and its task gives %d", index, name, declared,
                  mode);
}

HD_INLINE void add_buffer(hd_sp_draft *draft, int mode, starpu_data_handle_t handle)
{
    struct starpu_task *task = draft->task;
    struct starpu_codelet *cl = task->cl;
    if (hd_unlikely(mode & STARPU_NONE))
        return;
    if (hd_unlikely(mode & STARPU_MPI_REDUX))
        mode |= STARPU_RW | STARPU_COMMUTE;
    if (hd_unlikely(draft->count == draft->room))
        make_room(draft);
    if (!cl || (cl->nbuffers >= 0 && (draft->count >= (unsigned)STARPU_MIN(cl->nbuffers, STARPU_NMAXBUFS) ||
                                      (int)STARPU_CODELET_GET_MODE(cl, draft->count) != mode)))
        check_mode(cl, draft->count, mode);
    HEDDLE_STARPU_EITHER(task, modes)[draft->count] = mode;
    STARPU_TASK_SET_HANDLE(task, handle, draft->count++);
}

HD_INLINE void add_value(hd_sp_draft *draft, const void *value, size_t bytes)
{
    size_t needed = draft->used + sizeof bytes + bytes;
    if (hd_unlikely(needed > draft->packed_room)) {
        bool is_first = draft->packed == draft->small;
        draft->packed = hd_sp_resize(is_first ? NULL : draft->packed, draft->packed_room = 2 * needed);
        if (is_first)
            memcpy(draft->packed, draft->small, draft->used);
    }
    memcpy(draft->packed + draft->used, &bytes, sizeof bytes);
    memcpy(draft->packed + draft->used + sizeof bytes, value, bytes);
    draft->used = needed;
    draft->values++;
}

typedef void (*callback)(void *);

static void read_rare(hd_sp_draft *draft, int key, va_list *list)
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
        for (int i = 0, count = va_arg(*list, int); i < count; i++) {
            if (!task->cl || (int)draft->count >= task->cl->nbuffers)
                hd_sp_die("STARPU_DATA_ARRAY needs a codelet with a mode for each of its buffers");
            add_buffer(draft, STARPU_CODELET_GET_MODE(task->cl, draft->count), handles[i]);
        }
        break;
    }
    case STARPU_DATA_MODE_ARRAY: {
        const struct starpu_data_descr *buffers = va_arg(*list, struct starpu_data_descr *);
        for (int i = 0, count = va_arg(*list, int); i < count; i++)
            add_buffer(draft, buffers[i].mode, buffers[i].handle);
        break;
    }
    default:
        hd_sp_die("an insertion has no argument %#x: is its last 0 missing?", (unsigned)key);
    }
}

void hd_sp_read_draft(hd_sp_draft *draft, struct starpu_task *task, struct starpu_codelet *codelet,
                      va_list *list)
{
    memset(draft, 0, offsetof(hd_sp_draft, small));
    draft->task = task;
    draft->room = STARPU_NMAXBUFS;
    draft->packed = draft->small;
    draft->used = sizeof draft->values;
    draft->packed_room = sizeof draft->small;
    draft->rank = draft->policy = -1;
    task->cl = codelet;
    for (int key; (key = va_arg(*list, int));) {
        if (key > 0 && key < STARPU_ACCESS_MODE_MAX) {
            add_buffer(draft, key, va_arg(*list, starpu_data_handle_t));
            continue;
        }
        switch (key) {
            // clang-format off
        FIELD(PRIORITY, task->priority, int);
        FIELD(NAME, task->name, const char *);
        FIELD(CALLBACK, task->callback_func, callback);
        FIELD(POSSIBLY_PARALLEL, task->possibly_parallel, unsigned);
        // clang-format on
        case STARPU_VALUE: {
            const void *value = va_arg(*list, void *);
            add_value(draft, value, va_arg(*list, size_t));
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
        default:
            read_rare(draft, key, list);
        }
    }
    task->nbuffers = (int)draft->count;
    if (hd_unlikely(draft->values && task->cl_arg)) {
        hd_sp_warn("an insertion has both STARPU_VALUE and STARPU_CL_ARGS");
        draft->is_refused = true;
    } else if (draft->values) {
        task->cl_arg = memcpy(draft->packed, &draft->values, sizeof draft->values);
        task->cl_arg_size = draft->used;
        task->cl_arg_free = draft->packed != draft->small;
    }
}

static bool has_small_values(const hd_sp_draft *draft)
{
    return draft->values && draft->packed == draft->small;
}

static struct starpu_task *complete(hd_sp_draft *draft, struct starpu_task *task)
{
    if (has_small_values(draft)) {
        task->cl_arg = memcpy(hd_sp_resize(NULL, draft->used), draft->small, draft->used);
        task->cl_arg_free = 1;
    }
    starpu_task_declare_deps_array(task, draft->after[0].count, draft->after[0].tasks);
    starpu_task_declare_end_deps_array(task, draft->after[1].count, draft->after[1].tasks);
    if (draft->end_count)
        starpu_task_end_dep_add(task, draft->end_count);
    return task;
}

struct starpu_task *hd_sp_build_draft(hd_sp_draft *draft)
{
    if (draft->is_refused)
        return hd_sp_drop_draft(draft), NULL;
    draft->task->destroy = 1;
    return complete(draft, starpu_task_dup(draft->task));
}

void hd_sp_drop_draft(hd_sp_draft *draft)
{
    if (draft->packed != draft->small)
        free(draft->packed);
    free(draft->task->dyn_handles);
    free(draft->task->dyn_modes);
}

int hd_sp_submit_draft(hd_sp_draft *draft)
{
    struct starpu_task *task = draft->task;
    if (hd_unlikely(draft->is_refused))
        return hd_sp_drop_draft(draft), -EINVAL;
    if (hd_unlikely(task->cl && task->cl->nbuffers > (int)draft->count))
        hd_sp_die("a task has %u buffers, and its codelet '%s' has %d", draft->count,
                  task->cl->name ? task->cl->name : "", task->cl->nbuffers);
    task->destroy = 1;
    if (task->sched_ctx >= STARPU_NMAX_SCHED_CTXS)
        task->sched_ctx = hd_sp_self.context;
    if (hd_likely(hd_sp.rt && !draft->after[0].count && !draft->after[1].count && !draft->end_count &&
                  hd_sp_issue_compact(task, has_small_values(draft))))
        return 0;
    task = hd_sp_build_draft(draft);
    int status = starpu_task_submit(task);
    if (status) {
        hd_sp_warn("no worker can run a task of '%s'",
                   starpu_task_get_name(task) ? starpu_task_get_name(task) : "");
        starpu_task_destroy(task);
    }
    return status;
}

#define READ_DRAFT(task)                            \
    hd_sp_draft draft;                              \
    va_list list;                                   \
    va_start(list, codelet);                        \
    hd_sp_read_draft(&draft, task, codelet, &list); \
    va_end(list)

int starpu_task_insert(struct starpu_codelet *codelet, ...)
{
    struct starpu_task task = STARPU_TASK_INITIALIZER;
    READ_DRAFT(&task);
    return hd_sp_submit_draft(&draft);
}

int starpu_insert_task(struct starpu_codelet *codelet, ...) __attribute__((alias("starpu_task_insert")));

struct starpu_task *starpu_task_build(struct starpu_codelet *codelet, ...)
{
    struct starpu_task task = STARPU_TASK_INITIALIZER;
    READ_DRAFT(&task);
    return hd_sp_build_draft(&draft);
}

int starpu_task_set(struct starpu_task *task, struct starpu_codelet *codelet, ...)
{
    READ_DRAFT(task);
    if (draft.is_refused)
        return -EINVAL;
    complete(&draft, task);
    return 0;
}
