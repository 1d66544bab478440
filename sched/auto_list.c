/* The jobs that `auto` has yet to give a turn, and the graph that they form. */
#include "auto.h"

#include <sched.h>

/* Turns lie between -1 and 0: after any raised priority, and before jobs that needed no plan. Being below 0,
 * one that overtakes gets the device's urgent lane. */
#define TURN_STEP 0x1p-48

/* Enough to keep a chain going on a device, and too few to settle the order of a wide graph. */
enum { MOST_RELEASED_EARLY = 16 };

void hd_auto_list_start(hd_auto_list *list)
{
    pthread_mutex_init(&list->mutex, NULL);
    pthread_cond_init(&list->planned, NULL);
    atomic_init(&list->is_empty, true);
}

void hd_auto_list_stop(hd_auto_list *list)
{
    pthread_mutex_destroy(&list->mutex);
    pthread_cond_destroy(&list->planned);
    free(list->entries.at);
    free(list->held[0].at);
    free(list->held[1].at);
}

/* It is mostly held for an instant, and a device's thread that slept would leave its device idle. */
void hd_auto_lock(hd_auto_list *list)
{
    enum { TRIES = 200 };
    if (pthread_mutex_trylock(&list->mutex) == 0)
        return;
    atomic_fetch_add_explicit(&list->waiting, 1, memory_order_relaxed);
    int tries = 0;
    while (tries < TRIES && pthread_mutex_trylock(&list->mutex))
        tries++;
    if (tries == TRIES)
        pthread_mutex_lock(&list->mutex);
    atomic_fetch_sub_explicit(&list->waiting, 1, memory_order_relaxed);
}

void hd_auto_unlock(hd_auto_list *list)
{
    pthread_mutex_unlock(&list->mutex);
}

static void lock_between_plans(hd_auto_list *list)
{
    hd_auto_lock(list);
    while (list->planning)
        pthread_cond_wait(&list->planned, &list->mutex);
}

static void let_others_in(hd_auto_list *list)
{
    if (!atomic_load_explicit(&list->waiting, memory_order_relaxed))
        return;
    hd_auto_unlock(list);
    while (atomic_load_explicit(&list->waiting, memory_order_relaxed))
        sched_yield();
    hd_auto_lock(list);
}

static void drop_released(hd_auto_list *list)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->entries.count; i++) {
        if (!list->entries.at[i].job)
            continue;
        if (kept < i)
            hd_set_mark(hd_auto_state(list->entries.at[i].job), (unsigned)kept);
        list->entries.at[kept++] = list->entries.at[i];
    }
    list->entries.count = kept;
}

/* A program need never block, so the list is thinned out before it grows. */
static bool make_room(hd_auto_list *list)
{
    if (list->entries.count < list->entries.room)
        return true;
    drop_released(list);
    size_t count = list->entries.count;
    return count < HD_WORKER_BITS / 4 && hd_array_reserve(list->entries, count + 64);
}

void hd_auto_enlist(hd_auto_list *list, hd_listed entry)
{
    hd_auto_job *own = hd_auto_state(entry.job);
    lock_between_plans(list);
    if (make_room(list)) {
        entry.number = list->listed++;
        hd_set_mark(own, (unsigned)list->entries.count);
        atomic_store_explicit(&own->turn, HD_UNPLANNED, memory_order_relaxed);
        list->entries.at[list->entries.count++] = entry;
        atomic_store_explicit(&list->is_empty, false, memory_order_relaxed);
    }
    hd_auto_unlock(list);
}

/* Unless the job is held, it may run and end from here on. */
static void give_turn(hd_auto_list *list, hd_listed *entry, bool ordered)
{
    hd_auto_job *own = hd_auto_state(entry->job);
    entry->job = NULL;
    own->seconds = entry->mark & HD_MAPPED ? entry->seconds : 0;
    hd_set_mark(own, entry->mark);
    atomic_store_explicit(&own->turn, ordered ? -1 + TURN_STEP * (double)++list->turns : 0,
                          memory_order_release);
}

static void release(hd_auto_list *list, hd_listed *entry)
{
    entry->mark = HD_RELEASED;
    atomic_fetch_add_explicit(&list->released, 1, memory_order_relaxed);
    give_turn(list, entry, true);
}

static hd_listed *entry_of(hd_auto_list *list, const heddle_job *job)
{
    hd_auto_job *own = hd_auto_state(job);
    return hd_turn(own) == HD_UNPLANNED ? &list->entries.at[hd_mark(own)] : NULL;
}

bool hd_auto_holds(hd_auto_list *list, heddle_job *job, bool needs_load)
{
    hd_auto_lock(list);
    hd_listed *entry = entry_of(list, job);
    bool held = entry && hd_heap_push(&list->held[entry->for_devices],
                                      (hd_heap_entry){needs_load, entry->number, job});
    if (held) {
        entry->held = true;
        atomic_store_explicit(&list->holds[entry->for_devices], true, memory_order_relaxed);
    } else if (entry) {
        release(list, entry);
    }
    hd_auto_unlock(list);
    return held;
}

bool hd_auto_release_held(hd_auto_list *list, heddle_sched *s, bool for_devices, hd_auto_placer place)
{
    hd_heap *held = &list->held[for_devices];
    if (!atomic_load_explicit(&list->holds[for_devices], memory_order_relaxed))
        return false;
    hd_auto_lock(list);
    heddle_job *job = held->count > 0 ? hd_heap_take(held, 0).item : NULL;
    atomic_store_explicit(&list->holds[for_devices], held->count > 0, memory_order_relaxed);
    if (job)
        release(list, entry_of(list, job));
    hd_auto_unlock(list);
    if (job)
        place(s, job, hd_turn(hd_auto_state(job)));
    return job;
}

/* A device has better things to do than to wait for a plan. */
void hd_auto_release_early(hd_auto_list *list, heddle_job *job)
{
    if (atomic_load_explicit(&list->holds[true], memory_order_relaxed) ||
        atomic_load_explicit(&list->released, memory_order_relaxed) >= MOST_RELEASED_EARLY ||
        pthread_mutex_trylock(&list->mutex))
        return;
    hd_listed *entry = entry_of(list, job);
    if (entry)
        release(list, entry);
    hd_auto_unlock(list);
}

void hd_auto_plan(hd_auto_list *list, heddle_sched *s, hd_auto_planner plan, hd_auto_placer place)
{
    if (atomic_load_explicit(&list->is_empty, memory_order_relaxed))
        return;
    lock_between_plans(list);
    list->planning = true;
    drop_released(list);
    size_t count = list->entries.count;
    uint32_t *order = count ? malloc(count * sizeof *order) : NULL;
    bool ordered = order && plan(s, list->entries.at, count, order);
    for (size_t i = 0; i < count; i++) {
        hd_listed *entry = &list->entries.at[ordered ? order[i] : i];
        heddle_job *job = entry->job;
        if (!job)
            continue;
        give_turn(list, entry, ordered);
        if (entry->held)
            place(s, job, hd_turn(hd_auto_state(job)));
    }
    free(order);
    list->entries.count = 0;
    for (int sort = 0; sort < 2; sort++) {
        list->held[sort].count = 0;
        atomic_store_explicit(&list->holds[sort], false, memory_order_relaxed);
    }
    atomic_store_explicit(&list->is_empty, true, memory_order_relaxed);
    list->planning = false;
    pthread_cond_broadcast(&list->planned);
    hd_auto_unlock(list);
}

typedef struct reader {
    heddle_sched *s;
    int memory; /* the last worker's */
    HD_ARRAY(heddle_job *) found;
    HD_ARRAY(uint32_t) data; /* by slot: 1 + the datum's number, or 0 */
} reader;

static bool read_successors(hd_auto_graph *graph, reader *from, uint32_t index)
{
    heddle_job *job = graph->jobs[index].job;
    size_t count;
    while ((count = heddle_job_successors(from->s, job, from->found.at, from->found.room)) > from->found.room)
        if (!hd_array_reserve(from->found, count))
            return false;
    if (!hd_array_reserve(graph->successors, count + 1))
        return false;
    for (size_t i = 0; i < count; i++) {
        hd_auto_job *next = hd_auto_state(from->found.at[i]);
        if (hd_turn(next) == HD_UNPLANNED && hd_mark(next) > index)
            graph->successors.at[graph->successors.count++] = hd_mark(next);
    }
    return graph->successors.count < UINT32_MAX;
}

static bool read_uses(hd_auto_graph *graph, reader *from, uint32_t index)
{
    heddle_use use;
    for (int u = 0; (use = heddle_job_use(from->s, graph->jobs[index].job, u)).data.serial; u++) {
        if (!hd_array_reach(from->data, (size_t)use.data.slot + 1))
            return false;
        uint32_t *known = &from->data.at[use.data.slot];
        if (!*known) {
            hd_auto_datum datum = {use.data, use.bytes, index, (uint32_t)graph->uses.count,
                                   !heddle_data_is_in(from->s, use.data, from->memory) &&
                                       heddle_data_is_in(from->s, use.data, HEDDLE_HOST)};
            if (!hd_array_append(graph->data, datum))
                return false;
            *known = (uint32_t)graph->data.count;
        }
        if (!hd_array_append(graph->uses, (hd_auto_use){*known - 1, use.reads, use.writes}))
            return false;
    }
    return graph->uses.count < UINT32_MAX;
}

bool hd_auto_graph_read(hd_auto_graph *graph, heddle_sched *s, const hd_listed *entries, size_t count,
                        hd_auto_list *shared)
{
    const heddle_runtime *rt = heddle_sched_runtime(s);
    *graph =
        (hd_auto_graph){.jobs = entries, .count = count, .nodes = calloc(count + 1, sizeof *graph->nodes)};
    reader from = {.s = s, .memory = heddle_worker_at(rt, heddle_worker_count(rt) - 1)->memory};
    bool room = graph->nodes && hd_array_reserve(graph->uses, 1);
    for (uint32_t index = 0; room && index < count; index++) {
        if (shared)
            let_others_in(shared);
        room =
            !entries[index].job || (read_successors(graph, &from, index) && read_uses(graph, &from, index));
        graph->nodes[index + 1] =
            (hd_auto_node){(uint32_t)graph->successors.count, (uint32_t)graph->uses.count};
    }
    free(from.found.at);
    free(from.data.at);
    return room;
}

void hd_auto_graph_free(hd_auto_graph *graph)
{
    free(graph->nodes);
    free(graph->successors.at);
    free(graph->uses.at);
    free(graph->data.at);
}
