/* Chooses among the devices that the drivers offer, and notes why the others are not used. */
#include "machine/machine.h"

#include "base/words.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct offer {
    hd_device *device; /* NULL once it is opened or discarded */
    double score;
    bool left; /* to another process */
} offer;

typedef struct search {
    hd_discovery discovery;
    hd_machine *machine;
    const heddle_setup *setup;
    HD_ARRAY(offer) offers;
} search;

static const char *const kind_names[] = {"cpus", "cuda", "opencl"};

static int count_option(const hd_options *options, int kind)
{
    return kind == HEDDLE_CPU ? options->cpus : kind == HEDDLE_CUDA ? options->cuda : options->opencl;
}

static int note_skipped(hd_discovery *discovery, const char *name, const char *reason)
{
    hd_machine *machine = ((search *)discovery)->machine;
    if (!hd_array_reserve(machine->skipped, 1))
        return hd_no_memory();
    hd_skipped *skipped = &machine->skipped.at[machine->skipped.count++];
    *skipped = (hd_skipped){strdup(name), strdup(reason)};
    return skipped->name && skipped->reason ? 0 : hd_no_memory();
}

/* Offers stay in order of falling score. */
static int take_offer(hd_discovery *discovery, hd_device *device)
{
    search *found = (search *)discovery;
    if (!hd_array_reserve(found->offers, 1)) {
        device->driver->discard(device);
        return hd_no_memory();
    }
    const heddle_setup *setup = found->setup;
    bool scored = setup->score && device->info.kind != HEDDLE_CPU && !found->machine->clock.simulated;
    offer added = {device, scored ? setup->score(&device->info, setup->user) : 0, false};
    size_t place = found->offers.count++;
    for (; place && found->offers.at[place - 1].score < added.score; place--)
        found->offers.at[place] = found->offers.at[place - 1];
    found->offers.at[place] = added;
    return 0;
}

static int reject(search *found, offer *rejected, const char *reason)
{
    hd_device *device = rejected->device;
    int status = note_skipped(&found->discovery, device->info.name, reason);
    if (found->machine->clock
            .simulated) /* others may share its memory or links, so it lasts until the stop */
        return status;
    rejected->device = NULL;
    device->driver->discard(device);
    return status;
}

/* No list has a device twice. Two in one list with the same bus address are parts of a card, as with MIG. */
static bool is_same_card(const hd_device *a, const hd_device *b)
{
    return strcasecmp(a->bus_id, b->bus_id) == 0 && (a->driver != b->driver || a->platform != b->platform);
}

static const char *objection(const search *found, const offer *candidate)
{
    const hd_options *options = found->machine->options;
    const hd_device *device = candidate->device;
    if (device->info.kind == HEDDLE_CPU)
        return NULL;
    if (!(candidate->score >= 0))
        return "the program's score rejects it";
    if (!hd_has_word(device->info.name, options->devices))
        return "its name does not hold what the option `devices` asks for";
    if (options->require & ~device->info.features)
        return "it lacks a feature that the option `require` asks for";
    if (device->only_on_request && count_option(options, device->info.kind) == HD_AUTO)
        return "it is really the CPU, and is used only when asked for, as with opencl=1";
    for (size_t i = 0; i < found->machine->devices.count && *device->bus_id; i++)
        if (is_same_card(found->machine->devices.at[i], device))
            return "the same card is used through another API";
    return NULL;
}

/* Processes that have the same devices deal them out, or share them if there are too few. */
static bool is_ours(const heddle_setup *setup, int number, int total)
{
    return total >= setup->device_shares ? number % setup->device_shares == setup->device_share
                                         : number == setup->device_share % total;
}

static int open_device(search *found, offer *chosen, int *opened)
{
    hd_machine *machine = found->machine;
    hd_device *device = chosen->device;
    if (!hd_array_reserve(machine->devices, 1))
        return hd_no_memory();
    int status = device->driver->open ? device->driver->open(device) : 0;
    if (status)
        return status == HEDDLE_NO_MEMORY && strstr(heddle_error(), "host memory")
                   ? status
                   : reject(found, chosen, heddle_error());
    machine->devices.at[machine->devices.count++] = device;
    chosen->device = NULL;
    ++*opened;
    return 0;
}

static bool is_of_kind(const offer *candidate, int kind)
{
    return candidate->device && candidate->device->info.kind == kind;
}

static int compare_addresses(const hd_device *a, const hd_device *b)
{
    return strcmp(a->info.address ? a->info.address : "", b->info.address ? b->info.address : "");
}

/* Processes may list the same devices in different orders, so they number them by address. */
static void deal(search *found, int kind)
{
    offer *first = found->offers.at, *end = first + found->offers.count;
    for (offer *own = first; own < end && found->setup->device_shares > 1 && kind != HEDDLE_CPU; own++) {
        if (!is_of_kind(own, kind) || objection(found, own))
            continue;
        int number = 0, usable = 1;
        for (const offer *other = first; other < end; other++) {
            if (other == own || !is_of_kind(other, kind) || objection(found, other))
                continue;
            int order = other->device->only_on_request - own->device->only_on_request;
            order = order ? order : compare_addresses(other->device, own->device);
            number += order ? order < 0 : other < own;
            usable++;
        }
        own->left = !is_ours(found->setup, number, usable);
    }
}

static int open_kind(search *found, int kind)
{
    hd_machine *machine = found->machine;
    int wanted = count_option(machine->options, kind), opened = 0, status = 0;
    deal(found, kind);
    /* Real devices come before those that are really the CPU. */
    for (int on_request = 0; on_request < 2; on_request++)
        for (offer *next = found->offers.at; next < found->offers.at + found->offers.count && !status;
             next++) {
            if (!is_of_kind(next, kind) || next->device->only_on_request != on_request)
                continue;
            const char *reason = objection(found, next);
            if (!reason && next->left)
                reason = "it is left to another process on this node";
            if (!reason && opened == wanted)
                reason = "the option that counts such devices asks for no more";
            if (reason && kind == HEDDLE_CPU)
                continue;
            status = reason ? reject(found, next, reason) : open_device(found, next, &opened);
        }
    if (status || wanted <= opened || (kind == HEDDLE_CPU && !machine->clock.simulated))
        return status;
    const hd_skipped *last = machine->skipped.count ? &machine->skipped.at[machine->skipped.count - 1] : NULL;
    for (size_t i = 0; i < machine->skipped.count; i++)
        if (hd_has_word(machine->skipped.at[i].name, kind_names[kind]))
            last = &machine->skipped.at[i];
    return heddle_fail(HEDDLE_NO_WORKER, "option %s asks for %d, and %d can be used%s%s%s%s",
                       kind_names[kind], wanted, opened, last ? "; " : "", last ? last->name : "",
                       last ? ": " : "", last ? last->reason : "");
}

int hd_devices_open(hd_machine *machine, const heddle_setup *setup, const hd_driver *const *drivers)
{
    search found = {{machine->options, &machine->topology, &machine->clock, take_offer, note_skipped},
                    machine,
                    setup,
                    {0}};
    const hd_driver *first = machine->clock.simulated ? &hd_sim_driver : &hd_cpu_driver;
    int status = first->discover(first, &found.discovery);
    for (; !status && !machine->clock.simulated && *drivers; drivers++)
        status = (*drivers)->discover(*drivers, &found.discovery);
    for (int kind = 0; kind < HEDDLE_KINDS && !status; kind++)
        status = open_kind(&found, kind);
    machine->used_devices = machine->devices.count;
    for (size_t i = 0; i < found.offers.count; i++) {
        hd_device *left = found.offers.at[i].device;
        if (left && machine->clock.simulated && hd_array_reserve(machine->devices, 1))
            machine->devices.at[machine->devices.count++] = left;
        else if (left)
            left->driver->discard(left);
    }
    free(found.offers.at);
    return status;
}
