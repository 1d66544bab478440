#include "dispatch/policy.h"

#include "base/values.h"
#include "base/words.h"
#include "dispatch/failure.h"
#include "dispatch/place.h"
#include "dispatch/planner.h"
#include "dispatch/wake.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char *builtin_name(const void *list, int index)
{
    (void)list;
    return heddle_policy_at(index) ? heddle_policy_at(index)->name : NULL;
}

static const char *option_name(const void *options, int index)
{
    return options ? ((const heddle_option *)options)[index].name : NULL;
}

/* Ends the text at the next ":name=", which a path or a value is unlikely to hold, and gives that name. */
static char *cut_at_option(char *text)
{
    for (char *colon = strchr(text, ':'); colon; colon = strchr(colon + 1, ':')) {
        char *end = colon + 1;
        while (isalnum((unsigned char)*end) || *end == '-' || *end == '_')
            end++;
        if (end > colon + 1 && *end == '=') {
            *colon = '\0';
            return colon + 1;
        }
    }
    return NULL;
}

static int check_table(const heddle_policy *table, const char *origin)
{
    if (table->interface_version != HEDDLE_POLICY_INTERFACE || table->size != sizeof *table)
        return heddle_fail(HEDDLE_POLICY_FAULT,
                           "%s is for policy interface version %llu (%zu bytes), and this library has "
                           "version %d (%zu bytes): "
                           "rebuild it, with HEDDLE_POLICY()",
                           origin, (unsigned long long)table->interface_version, table->size,
                           HEDDLE_POLICY_INTERFACE, sizeof *table);
    if (table->flags &
        ~(uint64_t)(HEDDLE_CONCURRENT | HEDDLE_STEAL_NEAREST | HEDDLE_PLACES_CHILDREN | HEDDLE_IN_ORDER))
        return heddle_fail(HEDDLE_POLICY_FAULT, "%s has flags that Heddle " HEDDLE_VERSION " does not know",
                           origin);
    if (!table->name || !(table->ready || table->plan))
        return heddle_fail(HEDDLE_POLICY_FAULT, "%s needs a name and a `ready` callback, or `plan`", origin);
    if (table->job_size > HD_MAX_JOB_SIZE)
        return heddle_fail(HEDDLE_POLICY_FAULT, "%s asks for more than 64 KiB for each job", origin);
    return 0;
}

static int load_plugin(hd_policy *policy, const char *path)
{
    char here[4096]; /* dlopen() would look for a bare name among the system's libraries */
    snprintf(here, sizeof here, "%s%s", strchr(path, '/') ? "" : "./", path);
    if (!(policy->library = dlopen(here, RTLD_NOW | RTLD_LOCAL)))
        return heddle_fail(HEDDLE_POLICY_FAULT, "cannot load the policy plug-in %s: %s", path, dlerror());
    if (!(policy->table = dlsym(policy->library, "heddle_plugin")))
        return heddle_fail(HEDDLE_POLICY_FAULT,
                           "%s is not a policy plug-in: it does not define heddle_plugin", path);
    return check_table(policy->table, path);
}

static int find_table(hd_policy *policy, const char *name, const heddle_policy *own, bool named)
{
    if (own && (!named || (own->size == sizeof *own && own->name && strcmp(own->name, name) == 0)))
        return check_table(policy->table = own, "the program's policy");
    size_t length = strlen(name);
    if (strchr(name, '/') || (length > 3 && strcmp(name + length - 3, ".so") == 0))
        return load_plugin(policy, name);
    for (int i = 0; (policy->table = heddle_policy_at(i)); i++)
        if (hd_same_word(policy->table->name, name))
            return 0;
    return hd_fail_unknown("policy", name, builtin_name, NULL);
}

static int find_option(const heddle_policy *table, const char *name)
{
    for (int i = 0; option_name(table->options, i); i++)
        if (hd_same_word(table->options[i].name, name))
            return i;
    return -1;
}

int hd_policy_load(hd_runtime *rt, const heddle_policy *own)
{
    hd_policy *policy = &rt->policy;
    if (!(policy->text = strdup(rt->options.policy)))
        return hd_no_memory();
    char *option = cut_at_option(policy->text);
    int status = find_table(policy, policy->text, own, rt->options.given[HD_OPTION_policy]), count = 0;
    if (status || (policy->table->plan && (status = hd_adopt_planner(policy))))
        return status;
    while (option_name(policy->table->options, count))
        count++;
    policy->serial = !(policy->table->flags & HEDDLE_CONCURRENT);
    policy->values = calloc((size_t)count + 1, sizeof *policy->values);
    policy->state = policy->table->state_size ? calloc(1, policy->table->state_size) : NULL;
    if (!policy->values || (policy->table->state_size && !policy->state))
        return hd_no_memory();
    for (char *next; option; option = next) {
        char *value = strchr(option, '=');
        *value++ = '\0';
        next = cut_at_option(value);
        int index = find_option(policy->table, option);
        if (index < 0)
            return hd_fail_within(hd_fail_unknown("option", option, option_name, policy->table->options),
                                  "policy '%s'", policy->table->name);
        policy->values[index] = value;
    }
    return 0;
}

int hd_policy_start(hd_runtime *rt)
{
    const heddle_policy *table = rt->policy.table;
    heddle_sched s = {.rt = rt};
    hd_frame frame;
    rt->policy.started = true;
    hd_error_clear();
    hd_enter_policy(&s, &frame);
    int status = table->start ? table->start(&s) : 0;
    hd_leave(&s, &frame);
    if (!status && !hd_policy_listens(rt))
        return hd_scope_take_failure(&rt->graph.scopes, hd_root(rt));
    if (status && hd_error_status() != status)
        status = heddle_fail(HEDDLE_POLICY_FAULT, "it returned %d", status);
    return status ? hd_fail_within(status, "policy '%s' could not start", table->name) : 0;
}

void hd_policy_close(hd_runtime *rt)
{
    hd_policy *policy = &rt->policy;
    hd_frame frame;
    heddle_sched s = {.rt = rt};
    hd_enter_policy(&s, &frame);
    if (policy->started && policy->table->stop)
        policy->table->stop(&s);
    hd_leave(&s, &frame);
    if (policy->library)
        dlclose(policy->library);
    free(policy->text);
    free(policy->values);
    free(policy->state);
    free(policy->planning);
}

const char *heddle_sched_option(const heddle_sched *s, const char *name)
{
    const hd_policy *policy = &s->rt->policy;
    int index = name ? find_option(policy->table, name) : -1;
    if (index < 0)
        return NULL;
    return policy->values[index] ? policy->values[index] : policy->table->options[index].fallback;
}

int heddle_sched_number(const heddle_sched *s, const char *name, double *value)
{
    const char *text = heddle_sched_option(s, name);
    char *end = NULL;
    if (text)
        *value = hd_parse_real(text, &end);
    if (!text || end == text || *end || !isfinite(*value))
        return heddle_fail(HEDDLE_BAD_OPTION, "option %s cannot be '%.200s': it takes a number", name,
                           text ? text : "");
    return 0;
}

void heddle_sched_fail(heddle_sched *s, const char *reason)
{
    hd_blame_policy(s->rt, NULL, "gave up: %s", reason ? reason : "no reason given");
    hd_set(s->rt->policy.broken, true, relaxed); /* a wait fails what it holds */
}

static void choosing(void *runtime, bool begin)
{
    if (begin)
        hd_policy_lock(runtime);
    else
        hd_policy_unlock(runtime);
}

static size_t victim(void *runtime, int memory, const heddle_use *candidates, size_t count)
{
    hd_runtime *rt = runtime;
    heddle_sched s = {.rt = rt, .choosing_victim = true};
    hd_frame frame;
    hd_enter_policy(&s, &frame);
    size_t chosen = hd_policy_listens(rt) ? rt->policy.table->victim(&s, memory, candidates, count) : 0;
    hd_leave(&s, &frame);
    if (chosen >= count)
        hd_blame_policy(rt, NULL, "chose victim %zu out of %zu", chosen, count);
    return chosen < count ? chosen : 0;
}

hd_store_hooks hd_dispatch_store_hooks(hd_runtime *rt)
{
    return (hd_store_hooks){rt, hd_wake_for_data, choosing, rt->policy.table->victim ? victim : NULL};
}
