/* The texts that messages about a datum are made of. */
#include "data/internal.h"

#include <stdio.h>
#include <string.h>

int hd_store_name(hd_store *store, hd_datum *datum, const char *name)
{
    char *copy = name ? strdup(name) : NULL;
    if (name && !copy)
        return hd_no_memory();
    hd_lock_take(&store->names_lock);
    char *old = datum->name;
    datum->name = copy;
    hd_unlock(&store->names_lock);
    free(old);
    return 0;
}

const char *hd_store_label(hd_store *store, const hd_datum *datum, char label[HD_LABEL_SIZE])
{
    size_t used = 0;
    hd_lock_take(&store->names_lock);
    for (; !datum->name && datum->parent && used < HD_LABEL_SIZE / 2; datum = datum->parent)
        used +=
            (size_t)(datum->is_tile ? snprintf(label + used, HD_LABEL_SIZE - used, "tile (%zu, %zu, %zu) of ",
                                               datum->place[0], datum->place[1], datum->place[2])
                                    : snprintf(label + used, HD_LABEL_SIZE - used, "slice %llu of ",
                                               (unsigned long long)datum->handle.serial));
    if (datum->name)
        snprintf(label + used, HD_LABEL_SIZE - used, "datum '%s'", datum->name);
    else
        snprintf(label + used, HD_LABEL_SIZE - used, "datum %llu", (unsigned long long)datum->handle.serial);
    hd_unlock(&store->names_lock);
    return label;
}

void hd_store_set_cause(hd_store *store, hd_datum *datum, const char *cause)
{
    if (cause && datum->parent) /* for the slices that overlap this one */
        hd_store_set_cause(store, datum->root, cause);
    if (cause && hd_load(datum->failed, relaxed))
        return;
    size_t size = cause ? strnlen(cause, HD_CAUSE_SIZE - 1) + 1 : 0;
    char *copy = size ? malloc(size) : NULL;
    if (copy)
        snprintf(copy, size, "%s", cause);
    hd_lock_take(&store->names_lock);
    char *old = datum->cause;
    datum->cause = copy;
    hd_unlock(&store->names_lock);
    free(old);
}

const char *hd_store_cause(hd_store *store, const hd_datum *datum, char cause[HD_CAUSE_SIZE])
{
    hd_lock_take(&store->names_lock);
    while (!datum->cause && datum->parent)
        datum = datum->parent;
    snprintf(cause, HD_CAUSE_SIZE, "%s", datum->cause ? datum->cause : "");
    hd_unlock(&store->names_lock);
    return cause;
}

int hd_store_explain_failed(hd_store *store, const hd_datum *datum)
{
    char label[HD_LABEL_SIZE], cause[HD_CAUSE_SIZE];
    hd_store_cause(store, datum, cause);
    return heddle_fail(HEDDLE_SKIPPED, "%s is marked failed%s%s", hd_store_label(store, datum, label),
                       *cause ? "; first, " : "", cause);
}
