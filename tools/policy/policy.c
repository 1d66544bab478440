/* `heddle policy`: lists policies, starts a new one, and checks one. */
#include "kit.h"

#include <dlfcn.h>
#include <heddle/policy.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static json_t *describe(const heddle_policy *policy)
{
    json_t *options = json_array();
    for (const heddle_option *option = policy->options; option && option->name; option++)
        json_array_append_new(options, json_pack("{so so so}", "name", command_json_text(option->name),
                                                 "default", command_json_text(or_empty(option->fallback)),
                                                 "help", command_json_text(or_empty(option->help))));
    return json_pack("{so so so}", "name", command_json_text(or_empty(policy->name)), "summary",
                     command_json_text(or_empty(policy->summary)), "options", options);
}

static void print(const heddle_policy *policy)
{
    printf("%-11s %s\n", or_empty(policy->name), or_empty(policy->summary));
    for (const heddle_option *option = policy->options; option && option->name; option++) {
        int width = printf("%14s:%s=%s", "", option->name, or_empty(option->fallback));
        printf("%*s  %s\n", width < 30 ? 30 - width : 0, "", or_empty(option->help));
    }
}

/* The object stays loaded until the command exits. NULL after printing the error. */
static const heddle_policy *open_plugin(const char *file)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", strchr(file, '/') ? "" : "./", file);
    void *object = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const heddle_policy *policy = object ? dlsym(object, "heddle_plugin") : NULL;
    if (!object)
        command_fail(EXIT_BAD_INPUT, "cannot load %s", dlerror());
    else if (!policy)
        command_fail(EXIT_BAD_INPUT, "%s is not a plug-in: it defines no heddle_plugin", file);
    else if (policy->interface_version != HEDDLE_POLICY_INTERFACE)
        command_fail(EXIT_BAD_INPUT, "%s is for another interface version than %d", file,
                     HEDDLE_POLICY_INTERFACE);
    else
        return policy;
    return NULL;
}

static const heddle_policy *find_policy(const char *name)
{
    for (int i = 0; heddle_policy_at(i); i++)
        if (strcmp(heddle_policy_at(i)->name, name) == 0)
            return heddle_policy_at(i);
    return open_plugin(name);
}

static int policy_list(const command_line *line, const char *name)
{
    const heddle_policy *only = name ? find_policy(name) : NULL;
    if (name && !only)
        return EXIT_BAD_INPUT;
    json_t *policies = command_wants_json(line) ? json_array() : NULL;
    for (int i = 0; only ? i == 0 : heddle_policy_at(i) != NULL; i++) {
        const heddle_policy *policy = only ? only : heddle_policy_at(i);
        if (policies)
            json_array_append_new(policies, describe(policy));
        else
            print(policy);
    }
    return policies ? command_print_json(json_pack("{so}", "policies", policies)) : EXIT_OK;
}

static int run_policy(const command_line *line)
{
    static const struct {
        const char *name, *needs;
        int (*run)(const command_line *line, const char *word);
    } actions[] = {
        {"list", NULL, policy_list}, {"new", "NAME", policy_new}, {"check", "FILE.so", policy_check}};

    const char *action = command_word(line, 0);
    if (!action)
        return command_fail(EXIT_BAD_INPUT, "policy needs an action: list, new NAME or check FILE.so");
    command_guess guess = {.word = action};
    for (size_t i = 0; i < sizeof actions / sizeof *actions; i++) {
        command_offer(&guess, actions[i].name);
        if (strcmp(action, actions[i].name) != 0)
            continue;
        if (actions[i].needs && !command_word(line, 1))
            return command_fail(EXIT_BAD_INPUT, "policy %s needs a %s", action, actions[i].needs);
        if (command_word(line, 1) && command_word(line, 2))
            return command_fail(EXIT_BAD_INPUT, "policy %s does not take '%s' too", action,
                                command_word(line, 2));
        return actions[i].run(line, command_word(line, 1));
    }
    if (guess.nearest)
        return command_fail(EXIT_BAD_INPUT, "unknown action '%s'; did you mean '%s'?", action, guess.nearest);
    return command_fail(EXIT_BAD_INPUT, "unknown action '%s'; choose list, new or check", action);
}

static const command_flag flags[] = {
    {"seeds", "N", "check: how many seeds to try (200)", 0},
    {"seed", "N", "check: only this seed, or with --seeds, the first", 0},
    {"timeout", "SECONDS", "check: the processor time that makes a seed an endless loop (3)", 0},
    {"here", NULL, "check: run in this process and with no time limit, for a debugger", 0},
    {0}};

const command policy_command = {.name = "policy",
                                .usage = "list [FILE.so] | new NAME | check FILE.so",
                                .summary = "List scheduling policies, start a new one, or check one",
                                .flags = flags,
                                .plain_words = 1,
                                .run = run_policy};
