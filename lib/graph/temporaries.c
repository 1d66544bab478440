#include "graph/internal.h"

#include <math.h>

/* The window of tasks bounds the smaller ones well enough. */
enum { LEAST_COUNTED = 4096 };

static void drop(hd_memory_window *window)
{
    if (!--window->users)
        free(window);
}

void hd_close_memory_window(hd_temporaries *all, hd_scope *scope)
{
    if (!scope->memory_window)
        return;
    hd_lock_take(&all->lock);
    drop(scope->memory_window);
    hd_unlock(&all->lock);
    scope->memory_window = NULL;
}

size_t hd_charge_temporary(hd_submitter *by, hd_node *node, size_t bytes)
{
    hd_temporaries *all = &by->graph->temporaries;
    hd_node *root = hd_root_of(node);
    if (bytes > root->datum.bytes - root->charged)
        bytes = root->datum.bytes - root->charged;
    /* A region uses the same data at each replay, so they cannot pile up. */
    if (!all->counted || root->datum.home >= 0 || bytes < LEAST_COUNTED || by->memo || !hd_is_own(by, node))
        return 0;
    hd_lock_take(&all->lock);
    hd_memory_window *window = by->scope->memory_window;
    if (!window && (window = by->scope->memory_window = calloc(1, sizeof *window)))
        window->users = 1;
    if (window && !root->charged_to) {
        root->charged_to = window;
        window->users++;
    }
    bytes = window && root->charged_to == window ? bytes : 0;
    root->charged += bytes;
    hd_unlock(&all->lock);
    return bytes;
}

/* Twice what the order needs leaves the policy a choice, and so do two temporaries for each worker. */
static bool has_room(const hd_temporaries *all, const hd_memory_window *window, const hd_task *task)
{
    double peak = (double)window->peak, usual = window->made / (double)window->makers;
    double wanted = fmax(fmax(2 * peak, (double)all->least), 2 * all->workers * usual);
    double cap = (double)all->caps[task->kinds ? task->kinds : (1 << HEDDLE_KINDS) - 1];
    return (double)(window->granted + (int64_t)task->extras.temporary_bytes - window->slack) <=
           fmax(peak, fmin(wanted, cap));
}

bool hd_enter_memory_window(hd_submitter *by, hd_task *task, size_t bytes)
{
    hd_temporaries *all = &by->graph->temporaries;
    hd_lock_take(&all->lock);
    hd_memory_window *window = by->scope->memory_window;
    if (!window->in_order && !window->granted) /* a new phase of the program */
        *window =
            (hd_memory_window){.users = window->users, .waiting = window->waiting, .link = window->link};
    window->in_order += (int64_t)bytes;
    window->peak = window->in_order > window->peak ? window->in_order : window->peak;
    window->made += (double)bytes;
    window->makers++;
    task->extras.temporary_bytes = bytes;
    bool may_wait = hd_task_role(task) <= HD_CHILD; /* the program may be waiting for any other */
    bool waits = may_wait && (window->waiting.first || !has_room(all, window, task));
    if (waits && !window->waiting.first)
        hd_list_append(&all->crowded, &window->link);
    if (waits) {
        hd_list_append(&window->waiting, &task->claim.link);
        hd_set(all->has_waiting, true, relaxed);
    } else {
        window->granted += (int64_t)bytes;
    }
    hd_unlock(&all->lock);
    return waits;
}

void hd_discharge_temporary(hd_graph *graph, hd_node *node, size_t bytes, hd_extras *extras)
{
    hd_node *root = hd_root_of(node);
    hd_memory_window *window = root->charged_to;
    if (!window)
        return;
    bytes = bytes < root->charged ? bytes : root->charged;
    hd_lock_take(&graph->temporaries.lock);
    window->in_order -= (int64_t)bytes;
    if (root->charged -= bytes)
        window->users++;
    else
        root->charged_to = NULL; /* and the task takes its place among the users */
    hd_unlock(&graph->temporaries.lock);
    extras->window = window;
    extras->temporary_bytes = bytes;
}

static hd_task *grant_first(hd_temporaries *all, hd_memory_window *window, hd_list *granted)
{
    hd_task *task = hd_task_of_link(window->waiting.first);
    hd_list_remove(&window->waiting, &task->claim.link);
    hd_list_append(granted, &task->claim.link);
    window->granted += (int64_t)task->extras.temporary_bytes;
    if (!window->waiting.first)
        hd_list_remove(&all->crowded, &window->link);
    hd_set(all->has_waiting, all->crowded.first != NULL, relaxed);
    return task;
}

void hd_leave_memory_window(hd_temporaries *all, const hd_extras *extras, hd_list *granted)
{
    hd_memory_window *window = extras->window;
    if (!window)
        return;
    hd_lock_take(&all->lock);
    window->granted -= (int64_t)extras->temporary_bytes;
    while (granted && window->waiting.first && has_room(all, window, hd_task_of_link(window->waiting.first)))
        grant_first(all, window, granted);
    drop(window);
    hd_unlock(&all->lock);
}

/* It has its token, and the window's edge. */
static hd_link *oldest_ready(const hd_memory_window *window)
{
    hd_link *link = window->waiting.first;
    while (link && hd_load(hd_task_of_link(link)->pending, relaxed) != HD_UNISSUED + 2)
        link = link->next;
    return link;
}

bool hd_has_ready_maker(hd_temporaries *all)
{
    bool found = false;
    hd_lock_take(&all->lock);
    for (hd_link *link = all->crowded.first; link && !found; link = link->next)
        found = oldest_ready(hd_container(link, hd_memory_window, link));
    hd_unlock(&all->lock);
    return found;
}

void hd_force_memory_window(hd_temporaries *all, hd_list *granted)
{
    hd_lock_take(&all->lock);
    for (hd_link *link = all->crowded.first, *next; link; link = next) {
        hd_memory_window *window = hd_container(link, hd_memory_window, link);
        hd_link *ready = oldest_ready(window);
        next = link->next;
        /* The slack stays, so that the tasks behind it flow on without this. */
        for (hd_task *task = NULL; ready && task != hd_task_of_link(ready);) {
            task = grant_first(all, window, granted);
            window->slack += (int64_t)task->extras.temporary_bytes;
        }
    }
    hd_unlock(&all->lock);
}
