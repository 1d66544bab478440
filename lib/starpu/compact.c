#include "compact.h"

#include "access.h"
#include "issue.h"
#include "launch.h"
#include "values.h"

enum { MOST_VALUE_BYTES = 512 };

typedef struct insertion {
    const struct starpu_codelet *cl;
    unsigned kinds;
    hd_sp_notes notes;
    size_t bytes; /* of `task` */
    heddle_arg args[1 + STARPU_NMAXBUFS + HD_SP_MOST_EXTRAS];
    hd_sp_compact *task;
} insertion;

/* A symmetric product reads one datum twice, which would cost the task Heddle's short way. The second access
 * can go if the body will use the home, and so not ask for its view. */
HD_INLINE bool repeats_read(const insertion *in, unsigned index)
{
    starpu_data_handle_t const *handles = in->task->handles;
    return index && handles[index] == handles[index - 1] && in->args[index].type == HEDDLE_ARG_READ &&
           in->args[1 + index].type == HEDDLE_ARG_READ && in->kinds == 1U << HEDDLE_CPU &&
           handles[index]->home == HEDDLE_HOST;
}

/* The long way says what is wrong with a buffer. */
HD_INLINE bool add_buffer(insertion *in, unsigned index, int mode, hd_sp_handle *handle)
{
    if (hd_unlikely(index == in->task->room || !handle || mode & (STARPU_NONE | STARPU_MPI_REDUX)))
        return false;
    if (in->cl->nbuffers >= 0) {
        if (hd_unlikely((mode ^ (int)in->cl->modes[index]) & HD_SP_MEANING))
            return false;
        mode = in->cl->modes[index];
    }
    in->task->handles[index] = handle;
    in->task->modes[index] = (uint8_t)mode;
    if (!hd_sp_quick_access(handle, mode, in->kinds == 1U << HEDDLE_CPU, &in->args[1 + index]))
        return false;
    if (hd_unlikely(repeats_read(in, index)))
        in->args[1 + index] = heddle_int(0); /* which keeps the numbering */
    return true;
}

/* False for a key, or a value of one, that needs the whole struct. */
static bool read_option(insertion *in, int key, va_list *list)
{
    switch (key) {
    case STARPU_PRIORITY:
        in->task->priority = va_arg(*list, int);
        return true;
    case STARPU_NAME:
        in->task->name = va_arg(*list, const char *);
        return true;
    case STARPU_CL_ARGS:
    case STARPU_CL_ARGS_NFREE: {
        in->task->arg = va_arg(*list, void *);
        in->task->frees_arg = key == STARPU_CL_ARGS && in->task->arg;
        size_t bytes = va_arg(*list, size_t);
        return (in->task->arg_size = (uint32_t)bytes) == bytes;
    }
    case STARPU_FLOPS:
        in->notes.flops = va_arg(*list, double);
        return in->task->has_notes = true;
    case STARPU_TAG_ONLY:
        in->notes.tag = va_arg(*list, starpu_tag_t);
        return in->task->has_notes = true;
    case STARPU_CALLBACK:
        return !va_arg(*list, void (*)(void *));
    case STARPU_EXECUTE_ON_WORKER:
        return va_arg(*list, int) < 0;
    case STARPU_TASK_SYNCHRONOUS:
    case STARPU_SCHED_CTX:
        return !va_arg(*list, int);
    case STARPU_POSSIBLY_PARALLEL:
    case STARPU_EXECUTE_ON_NODE: /* which libheddle-starpumpi has seen to */
        (void)va_arg(*list, int);
        return true;
    default:
        return false;
    }
}

HD_INLINE bool read_list(insertion *in, va_list *list)
{
    char *const packed = hd_sp_values_of(in->task);
    size_t used = sizeof(int);
    unsigned count = 0;
    int values = 0;
    for (int key; (key = va_arg(*list, int));) {
        if ((unsigned)key < STARPU_ACCESS_MODE_MAX) {
            hd_sp_handle *handle = va_arg(*list, hd_sp_handle *);
            if (key != STARPU_NONE && !add_buffer(in, count++, key, handle))
                return false;
        } else if (key == STARPU_VALUE) {
            const void *value = va_arg(*list, void *);
            size_t bytes = va_arg(*list, size_t);
            if (bytes > MOST_VALUE_BYTES || used + sizeof bytes + bytes > MOST_VALUE_BYTES)
                return false;
            used += hd_sp_pack_value(packed + used, value, bytes);
            values++;
        } else if (key == STARPU_DATA_MODE_ARRAY) {
            const struct starpu_data_descr *buffer = va_arg(*list, struct starpu_data_descr *);
            for (int left = va_arg(*list, int); left > 0; left--, buffer++)
                if (!add_buffer(in, count++, buffer->mode, buffer->handle))
                    return false;
        } else if (!read_option(in, key, list)) {
            return false;
        }
    }
    if ((int)count < in->cl->nbuffers || (values && in->task->arg))
        return false;
    in->task->count = (uint8_t)count;
    in->bytes = sizeof *in->task + count * sizeof *in->task->handles;
    if (values) {
        memcpy(packed, &values, sizeof values);
        in->task->has_values = true;
        in->task->arg_size = (uint32_t)used;
        in->bytes = (size_t)(packed - (char *)in->task) + used;
    }
    if (in->task->has_notes) {
        memcpy((char *)in->task + in->bytes, &in->notes, sizeof in->notes);
        in->bytes += sizeof in->notes;
    }
    return true;
}

static void send(void *user)
{
    insertion *in = user;
    hd_sp_send_compact(in->task, in->bytes, in->kinds, in->notes.flops, in->args);
}

bool hd_sp_insert_compact(struct starpu_codelet *cl, va_list *list)
{
    union {
        hd_sp_compact task;
        char bytes[sizeof(hd_sp_compact) + STARPU_NMAXBUFS * sizeof(starpu_data_handle_t) + MOST_VALUE_BYTES +
                   sizeof(hd_sp_notes)];
    } room;
    insertion in; /* both are large, so only what is read is set */
    if (!cl || cl->nbuffers > STARPU_NMAXBUFS || cl->dyn_modes || cl->can_execute || cl->callback_func ||
        cl->type != STARPU_SEQ || cl->specific_nodes || hd_sp_self.context || hd_sp_all_need_jobs() ||
        hd_sp_uses_cost_function(cl) || !(in.kinds = hd_sp_kinds(cl, -1)))
        return false;
    in.cl = cl;
    in.notes = (hd_sp_notes){0};
    in.task = &room.task;
    room.task = (hd_sp_compact){.as.codelet = cl,
                                .is_compact = true,
                                .room = (uint8_t)(cl->nbuffers < 0 ? STARPU_NMAXBUFS : cl->nbuffers)};
    if (!read_list(&in, list))
        return false;
    if (hd_unlikely(hd_sp_self.frame))
        hd_sp_as_callback(send, &in);
    else
        send(&in);
    return true;
}
