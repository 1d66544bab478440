#include "replay/record.h"

#include "replay/fusion.h"

#include <string.h>

enum { MOST_PARAMETERS = 1 << 16 };

static int note_parameter(heddle_region *region, heddle_arg arg)
{
    size_t number = (arg.reserved >> 8) - 1;
    if (!arg.type || arg.type > HEDDLE_ARG_POINTER || number >= MOST_PARAMETERS)
        return heddle_fail(HEDDLE_BAD_ARGUMENT,
                           "a parameter is an integer, double, pointer or access with a number below %d",
                           MOST_PARAMETERS);
    if (arg.type < HEDDLE_ARG_INT)
        arg = heddle_read(arg.as.data); /* only the datum counts */
    while (region->recorded_values.count <= number) {
        if (!hd_array_reserve(region->recorded_values, 1))
            return hd_no_memory();
        region->recorded_values.at[region->recorded_values.count++] = (heddle_arg){.type = HEDDLE_ARG_NONE};
    }
    heddle_arg *known = &region->recorded_values.at[number];
    if (known->type && (known->type != arg.type || known->as.integer != arg.as.integer ||
                        (arg.type == HEDDLE_ARG_READ && known->as.data.serial != arg.as.data.serial)))
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "parameter %zu is recorded with two different values",
                           number);
    *known = arg;
    return 0;
}

static size_t copied_size(const heddle_arg *arg)
{
    if (arg->type == HEDDLE_ARG_LABEL && arg->as.text)
        return strlen(arg->as.text) + 1;
    return arg->type == HEDDLE_ARG_BYTES && arg->as.bytes.start ? arg->as.bytes.count : 0;
}

/* A fused task's bodies use these copies in place. */
static size_t room_for(const heddle_arg *arg)
{
    size_t bytes = copied_size(arg);
    return bytes && bytes <= SIZE_MAX / 2 ? bytes + hd_value_alignment(bytes) : bytes;
}

static int keep(heddle_region *region, hd_recorded call, const heddle_arg *args)
{
    size_t size = call.count * sizeof *args;
    if ((call.count && !args) || call.count > UINT32_MAX)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "a submission needs an array of arguments");
    for (size_t i = 0; i < call.count; i++) {
        if (args[i].type == HEDDLE_ARG_AFTER || args[i].type == HEDDLE_ARG_HANDLE)
            return heddle_fail(HEDDLE_UNSUPPORTED, "a task in a region has no handle, and can follow none");
        int status = args[i].reserved >> 8 ? note_parameter(region, args[i]) : 0;
        if (status || __builtin_add_overflow(size, room_for(&args[i]), &size))
            return status ? status : hd_no_memory();
    }
    if (!hd_array_reserve(region->calls, 1) || !(call.args = malloc(size ? size : 1)))
        return hd_no_memory();
    char *room = (char *)(call.args + call.count);
    for (size_t i = 0; i < call.count; i++) {
        size_t bytes = copied_size(&args[i]);
        call.args[i] = args[i];
        room = hd_align_value(room, bytes);
        if (bytes) /* a label's text lies where the start of bytes does */
            call.args[i].as.bytes.start = memcpy(room, args[i].as.bytes.start, bytes);
        room += bytes;
    }
    region->calls.at[region->calls.count++] = call;
    return 0;
}

int hd_refuse_in_region(heddle_region *region, int status)
{
    if (status && !region->refusal) {
        region->refusal = status;
        region->refusal_text = strdup(heddle_error());
    }
    return status;
}

static int record(heddle_region *region, hd_recorded call, const heddle_arg *args)
{
    return hd_refuse_in_region(region, keep(region, call, args));
}

int hd_record_submission(heddle_region *region, const heddle_codelet *codelet, const heddle_arg *args,
                         size_t count)
{
    return record(region, (hd_recorded){.action = HD_DO_SUBMIT, .codelet = codelet, .count = count}, args);
}

int hd_record_discard(heddle_region *region, heddle_data data)
{
    return record(region, (hd_recorded){.action = HD_DO_DISCARD, .count = 1},
                  (heddle_arg[]){heddle_write(data)});
}

/* Each replay makes its value anew, and frees the memory afterwards. */
int hd_record_unregistration(heddle_region *region, heddle_data data)
{
    hd_node *node;
    int status = hd_graph_find_node(&region->rt->graph, data, false, &node);
    if (!status && (data.serial <= region->older_data || node->datum.home >= 0 || node->datum.parent))
        status = heddle_fail(HEDDLE_BAD_CONTEXT,
                             "a region can unregister only the temporaries that it registered");
    if (!status && !hd_array_append(region->temporaries, data))
        status = hd_no_memory();
    return status ? hd_refuse_in_region(region, status) : hd_record_discard(region, data);
}

int hd_record_reduction(heddle_region *region, heddle_data data, bool accumulate,
                        const heddle_codelet *identity, const heddle_codelet *combine)
{
    return record(region,
                  (hd_recorded){accumulate ? HD_DO_ACCUMULATE : HD_DO_RESTART, identity, combine, NULL, 1},
                  (heddle_arg[]){heddle_write(data)});
}

void hd_free_region(heddle_region *region)
{
    for (size_t i = 0; i < region->calls.count; i++)
        free(region->calls.at[i].args);
    free(region->calls.at);
    free(region->recorded_values.at);
    free(region->values);
    free(region->refusal_text);
    free(region->temporaries.at);
    for (hd_variant *variant = region->variants; variant < region->variants + HD_VARIANTS; variant++) {
        hd_memo_free(&variant->memo);
        free(variant->data);
    }
    free(region);
}

/* A discard or a reduction has no argument to mark, so it goes with the parameter that has its datum. */
static void mark_other_calls(heddle_region *region)
{
    for (size_t p = 0; p < region->recorded_values.count; p++) {
        const heddle_arg *value = &region->recorded_values.at[p];
        for (size_t i = 0; value->type == HEDDLE_ARG_READ && i < region->calls.count; i++) {
            heddle_arg *arg = region->calls.at[i].args;
            if (region->calls.at[i].action != HD_DO_SUBMIT && !arg->reserved &&
                arg->as.data.serial == value->as.data.serial)
                *arg = heddle_parameter((unsigned)p, *arg);
        }
    }
}

int hd_complete_region(heddle_region *region)
{
    if (region->refusal)
        return heddle_fail(region->refusal, "%s",
                           region->refusal_text ? region->refusal_text : "a call in the region was refused");
    mark_other_calls(region);
    size_t count = region->recorded_values.count + 1;
    bool complete = (region->values = calloc(count, sizeof *region->values));
    for (hd_variant *variant = region->variants; variant < region->variants + HD_VARIANTS; variant++)
        complete = complete && (variant->data = calloc(count, sizeof *variant->data));
    return complete ? 0 : hd_no_memory();
}

/* A forgotten region lasts while one of its fused tasks is in flight, since that uses its codelet and bytes.
 */
void hd_forget_region(heddle_region *forgotten)
{
    hd_runtime *rt = forgotten->rt;
    hd_list fusions = {0}, regions = {0};
    hd_lock_take(&rt->graph.takeover_lock);
    for (int v = 0; v < HD_VARIANTS; v++)
        hd_fusion_retire(forgotten, &forgotten->variants[v]);
    hd_list_forget(&rt->regions, &forgotten->link);
    hd_list_append(&rt->forgotten_regions, &forgotten->link);
    for (hd_link *link = rt->forgotten_regions.first, *next; link; link = next) {
        heddle_region *region = hd_container(link, heddle_region, link);
        next = link->next;
        hd_fusions_sweep(region, &fusions);
        if (!region->retired.first) {
            hd_list_remove(&rt->forgotten_regions, link);
            hd_list_append(&regions, link);
        }
    }
    hd_unlock(&rt->graph.takeover_lock);
    hd_fusions_free(&fusions);
    for (hd_link *link = regions.first, *next; link; link = next) {
        next = link->next;
        hd_free_region(hd_container(link, heddle_region, link));
    }
}

void hd_forget_regions(hd_runtime *rt)
{
    hd_list_splice(&rt->regions, &rt->forgotten_regions);
    for (hd_link *link = rt->regions.first, *next; link; link = next) {
        next = link->next;
        hd_forget_region(hd_container(link, heddle_region, link));
    }
}
