#include "replay/fusion.h"

#include "dispatch/cost.h"
#include "run/launch.h"

#include <stdio.h>
#include <string.h>

/* A task of the region, with the room behind it that a slot would have. */
typedef struct member_slot {
    hd_task task;
    hd_placement placement;
} member_slot;

#define EACH_MEMBER(member, fusion)                                \
    for (hd_task *member = &(fusion)->members->task;               \
         member < &(fusion)->members[(fusion)->member_count].task; \
         member = &((member_slot *)member)[1].task)

typedef struct tally {
    hd_model *model;
    size_t tasks;
} tally;

struct hd_fusion {
    hd_link link;
    heddle_codelet codelet;
    char name[48];
    heddle_region *region;
    hd_worker *worker;
    double flops;
    tally *tallies; /* one for each model among its tasks */
    size_t tally_count;
    hd_slot *slots; /* of the fused task: its data, then the parameters */
    size_t data_count, slot_count;
    heddle_task latest;          /* its tasks all write the same data, so this one ends last */
    uint64_t repeats_uncaptured; /* replays in a row with the same values and no graph */
    atomic_bool settled;         /* it has a graph, or cannot have one */

    /* The device's worker has these. */
    member_slot *members;
    hd_slot *member_slots;
    uint32_t *places; /* of each of those accesses among `slots` */
    size_t member_count, member_slot_count, bodies;
    uint64_t *frozen; /* two words for each slot */
    bool has_run, cannot_capture;
    void *graph;
};

static int run_members(hd_fusion *fusion, heddle_call *call)
{
    hd_device *device = call->device;
    int status = 0;
    for (size_t i = 0; i < fusion->member_count && !status; i++) {
        hd_task *member = &fusion->members[i].task;
        if (!member->codelet)
            continue;
        heddle_call own = {call->runtime, member, member->codelet, device, call->worker, call->lane, NULL};
        status = hd_call_bodies((heddle_call *[]){&own}, 1, 0);
        if (own.status) {
            call->status = own.status; /* so that it is freed */
            status = heddle_fail(HEDDLE_UNSUPPORTED, "a capturable body cannot use a status word");
        }
        if (!status && hd_load(member->skip_status, relaxed))
            status = heddle_fail(HEDDLE_BAD_ARGUMENT, "it misused its arguments");
        if (status && hd_error_status() != status)
            status = heddle_fail(HEDDLE_FAILED, "its body returned %d", status);
        if (status)
            hd_fail_within(status, "'%s'", member->codelet->name);
    }
    return status;
}

/* Notes the task's addresses and values, and gives whether they are those of the last run. */
static bool repeats(hd_fusion *fusion, const heddle_call *call)
{
    bool same = fusion->has_run;
    for (size_t i = 0; i < fusion->slot_count; i++) {
        const hd_slot *slot = &call->task->slots[i];
        const hd_block *block =
            slot->mode & HD_NEEDS_BLOCK ? &hd_slot_replica(slot, call->device->info.memory)->block : NULL;
        uint64_t now[2] = {block ? (uintptr_t)block->buffer : (uint64_t)slot->as.integer,
                           block ? block->offset : 0};
        same &= memcmp(&fusion->frozen[2 * i], now, sizeof now) == 0;
        memcpy(&fusion->frozen[2 * i], now, sizeof now);
    }
    fusion->has_run = true;
    return same;
}

static void capture(hd_fusion *fusion, heddle_call *call)
{
    hd_device *device = call->device;
    int lane = HD_LANE_COMPUTE + call->lane, status = device->driver->begin_capture(device, lane);
    if (!status) {
        status = run_members(fusion, call);
        if (device->driver->end_capture(device, lane, &fusion->graph))
            fusion->graph = NULL;
    }
    if (status && fusion->graph) {
        device->driver->free_graph(device, fusion->graph);
        fusion->graph = NULL;
    }
    fusion->cannot_capture = !fusion->graph;
    if (fusion->cannot_capture)
        hd_warn(&hd_runtime_of(call)->options, "a %s could not be captured, and runs without a graph: %s",
                fusion->name, heddle_error());
}

static int run_fused(heddle_call *call)
{
    hd_fusion *fusion = call->codelet->user;
    hd_device *device = call->device;
    hd_bump(fusion->worker->run, fusion->bodies - 1);
    if (repeats(fusion, call)) {
        if (!fusion->graph && !fusion->cannot_capture && hd_capture_begin(hd_runtime_of(call))) {
            capture(fusion, call);
            hd_capture_end(hd_runtime_of(call));
        }
    } else {
        if (fusion->graph)
            device->driver->free_graph(device, fusion->graph);
        fusion->graph = NULL;
        for (hd_slot *slot = fusion->member_slots; slot < fusion->member_slots + fusion->member_slot_count;
             slot++)
            if (hd_slot_is_parameter(slot))
                slot->as.integer = call->task->slots[fusion->data_count + slot->parameter - 1].as.integer;
            else if (hd_slot_is_access(slot))
                slot->in_root = call->task->slots[fusion->places[slot - fusion->member_slots]].in_root;
    }
    hd_set(fusion->settled, fusion->graph || fusion->cannot_capture, relaxed);
    hd_pass_capture_point(fusion->region, hd_task_serial(call->task));
    return fusion->graph ? device->driver->launch_graph(device, HD_LANE_COMPUTE + call->lane, fusion->graph)
                         : run_members(fusion, call);
}

/* One timing cannot tell the tasks apart, so each keeps the proportion that it was predicted to have. */
static void learn(const hd_task *fused, double seconds)
{
    const hd_fusion *fusion = fused->codelet->user;
    const tally *end = fusion->tallies + fusion->tally_count;
    int worker = fusion->worker->index;
    double predicted = 0;
    for (const tally *t = fusion->tallies; t < end; t++)
        predicted += (double)t->tasks * hd_model_predict(t->model, worker, NULL);
    for (const tally *t = fusion->tallies; t < end; t++)
        hd_model_record(t->model, worker, hd_model_predict(t->model, worker, NULL) * seconds / predicted,
                        t->tasks);
}

static void free_fusion(hd_fusion *fusion)
{
    if (fusion->graph)
        fusion->worker->device->driver->free_graph(fusion->worker->device, fusion->graph);
    free(fusion->tallies);
    free(fusion->slots);
    free(fusion->members);
    free(fusion->member_slots);
    free(fusion->places);
    free(fusion->frozen);
    free(fusion);
}

static bool may_fuse(const hd_step *step)
{
    return !step->codelet ||
           (step->role == HD_JOB && !step->extras.on_end &&
            (step->codelet->flags & (HEDDLE_CAPTURABLE | HEDDLE_BLOCKING)) == HEDDLE_CAPTURABLE &&
            !step->codelet->alternative);
}

static bool copy_members(hd_fusion *fusion, hd_runtime *rt, const hd_memo *memo)
{
    fusion->members = aligned_alloc(_Alignof(hd_task), memo->steps.count * sizeof(member_slot));
    fusion->member_slots = malloc(memo->slots.count * sizeof(hd_slot));
    if (!fusion->members || !fusion->member_slots)
        return false;
    fusion->member_slot_count = memo->slots.count;
    memcpy(fusion->member_slots, memo->slots.at, memo->slots.count * sizeof(hd_slot));
    for (const hd_step *step = memo->steps.at; step < memo->steps.at + memo->steps.count; step++) {
        hd_task *member = memset(&fusion->members[fusion->member_count++], 0, sizeof(member_slot));
        member->codelet = step->codelet;
        member->slots = fusion->member_slots + step->first_slot;
        member->slot_count = (uint32_t)step->slot_count;
        member->flags = HD_HAS_EXTRAS | step->flags;
        member->kinds = step->kinds;
        member->extras = step->extras;
        hd_set(member->serial, fusion->member_count, relaxed);
        hd_set(member->role, step->role, relaxed);
        fusion->bodies += step->codelet != NULL;
        fusion->flops += step->codelet ? hd_flops_of(&rt->handle, member) : 0;
    }
    return true;
}

static int compare_models(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t)((const tally *)a)->model, y = (uintptr_t)((const tally *)b)->model;
    return (x > y) - (x < y);
}

static bool tally_models(hd_fusion *fusion, hd_runtime *rt)
{
    tally *tallies = fusion->tallies = calloc(fusion->bodies, sizeof *tallies), *end = tallies;
    if (!tallies)
        return false;
    EACH_MEMBER(member, fusion)
    if (member->codelet && (end->model = hd_model_of(rt, member, member->codelet)))
        end++;
    qsort(tallies, (size_t)(end - tallies), sizeof *tallies, compare_models);
    for (const tally *t = tallies; t < end; t++) {
        if (!fusion->tally_count || tallies[fusion->tally_count - 1].model != t->model)
            tallies[fusion->tally_count++].model = t->model;
        tallies[fusion->tally_count - 1].tasks++;
    }
    return true;
}

static bool can_run_all(hd_runtime *rt, const hd_fusion *fusion, const hd_worker *worker)
{
    EACH_MEMBER(member, fusion)
    if (member->codelet && !hd_can_run(rt, member, worker))
        return false;
    return true;
}

/* With several devices to choose from, the policy should spread the tasks. */
static bool find_worker(hd_fusion *fusion, hd_runtime *rt)
{
    for (int w = rt->machine.core_count; w < rt->machine.worker_count; w++) {
        if (!can_run_all(rt, fusion, &rt->workers[w]))
            continue;
        if (fusion->worker)
            return false;
        fusion->worker = &rt->workers[w];
    }
    return fusion->worker && fusion->worker->device->driver->begin_capture;
}

static bool summarise(hd_submitter *by, hd_fusion *fusion, heddle_region *region)
{
    hd_runtime *rt = region->rt;
    size_t parameters = region->recorded_values.count;
    if (!(fusion->slots = calloc(region->variants->memo.slots.count + parameters, sizeof *fusion->slots)) ||
        !(fusion->places = calloc(region->variants->memo.slots.count, sizeof *fusion->places)))
        return false;
    fusion->data_count = hd_memo_summarise(by, &region->variants->memo, fusion->slots, fusion->places);
    fusion->slot_count = fusion->data_count + parameters;
    bool writes = false;
    for (size_t i = 0; i < fusion->data_count; i++)
        writes |= fusion->slots[i].mode & HD_WRITE;
    hd_task whole = {.slots = fusion->slots, .slot_count = (uint32_t)fusion->data_count};
    return writes && hd_fits(rt, &whole, fusion->worker->info.memory) &&
           (fusion->frozen = calloc(2 * fusion->slot_count, sizeof *fusion->frozen));
}

hd_fusion *hd_fuse(hd_submitter *by, heddle_region *region)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    hd_runtime *rt = region->rt;
    const hd_memo *memo = &region->variants->memo;
    if (rt->machine.worker_count == rt->machine.cpu_count || rt->options.check || memo->steps.count < 2 ||
        !memo->slots.count || !hd_memo_can_summarise(memo))
        return NULL;
    for (size_t i = 0; i < memo->steps.count; i++)
        if (!may_fuse(&memo->steps.at[i]))
            return NULL;
    hd_fusion *fusion = calloc(1, sizeof *fusion);
    if (fusion && !(copy_members(fusion, rt, memo) && fusion->bodies && find_worker(fusion, rt) &&
                    summarise(by, fusion, region) && tally_models(fusion, rt))) {
        free_fusion(fusion);
        return NULL;
    }
    if (fusion) {
        fusion->region = region;
        snprintf(fusion->name, sizeof fusion->name, "region of %zu tasks", fusion->bodies);
        fusion->codelet = (heddle_codelet)HEDDLE_CODELET(.name = fusion->name, .cuda = run_fused,
                                                         .opencl = run_fused, .user = fusion);
    }
    return fusion;
}

int hd_fusion_submit(hd_submitter *by, heddle_region *region, hd_capture_wait *wait)
{
    assert(hd_graph_is_locked(by, HD_LOCKS_TAKEOVER));
    hd_fusion *fusion = region->variants->fusion;
    if (hd_load(fusion->worker->lost, relaxed))
        return hd_memo_replay(by, &region->variants->memo, region->values);
    bool same = fusion->latest.serial;
    for (size_t i = 0; i < region->recorded_values.count; i++) {
        hd_slot *value = &fusion->slots[fusion->data_count + i];
        same &= value->as.integer == region->values[i].as.integer;
        *value = (hd_slot){.as.integer = region->values[i].as.integer, .type = HEDDLE_ARG_INT};
    }
    fusion->repeats_uncaptured =
        same && !hd_load(fusion->settled, relaxed) ? fusion->repeats_uncaptured + 1 : 0;
    hd_capture_prepare(region, fusion->repeats_uncaptured, wait);
    hd_extras extras = hd_no_extras;
    extras.worker = fusion->worker->index;
    extras.flops = fusion->flops;
    extras.learn = learn;
    int status = hd_memo_replay_as_one(by, &region->variants->memo, &fusion->codelet, fusion->slots,
                                       fusion->slot_count, &extras, &fusion->latest);
    if (!status && wait->region)
        hd_set(region->awaited, wait->serial = fusion->latest.serial, seq_cst);
    return status;
}

void hd_fusion_retire(heddle_region *region, hd_variant *variant)
{
    assert(hd_is_locked(&region->rt->graph.takeover_lock));
    if (variant->fusion)
        hd_list_append(&region->retired, &variant->fusion->link);
    variant->fusion = NULL;
    variant->tried_fusing = false;
    hd_set(region->is_fused, false, relaxed);
}

void hd_fusions_sweep(heddle_region *region, hd_list *dead)
{
    assert(hd_is_locked(&region->rt->graph.takeover_lock));
    for (hd_link *link = region->retired.first, *next; link; link = next) {
        heddle_task latest = hd_container(link, hd_fusion, link)->latest;
        hd_task *alive = NULL;
        next = link->next;
        if (latest.serial)
            hd_graph_find_task(&region->rt->graph, latest, &alive);
        if (!alive) {
            hd_list_remove(&region->retired, link);
            hd_list_append(dead, link);
        }
    }
}

void hd_fusions_free(hd_list *dead)
{
    for (hd_link *link = dead->first, *next; link; link = next) {
        next = link->next;
        free_fusion(hd_container(link, hd_fusion, link));
    }
}
