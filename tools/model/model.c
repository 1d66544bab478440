/* `heddle model`: lists, shows and forgets the durations that earlier runs stored. */
#include "command.h"

#include <heddle/model.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *const kind_names[] = {"task", "to-device", "to-host"};

typedef struct selection {
    const char *codelet, *device; /* NULL for any */
    json_t *rows;
    size_t matched;
} selection;

/* Links go by a name of their own, so that they can be shown and forgotten like a codelet. */
static const char *name_of(const heddle_timing *timing)
{
    return timing->kind == HEDDLE_TIMING_TASK ? timing->codelet : "link";
}

static bool is_selected(const heddle_timing *timing, void *user)
{
    selection *chosen = user;
    bool matches = (!chosen->codelet || strcmp(name_of(timing), chosen->codelet) == 0) &&
                   (!chosen->device || strcasestr(timing->identity, chosen->device));
    chosen->matched += matches;
    return matches;
}

static void add_timing(const heddle_timing *timing, void *user)
{
    selection *chosen = user;
    if (!is_selected(timing, chosen))
        return;
    char shape[17];
    snprintf(shape, sizeof shape, "%016" PRIx64, timing->shape);
    json_array_append_new(chosen->rows,
                          json_pack("{so so ss ss sf sf sI sf}", "device",
                                    command_json_text(timing->identity), "codelet",
                                    command_json_text(name_of(timing)), "kind", kind_names[timing->kind],
                                    "shape", shape, "bytes", (double)timing->bytes, "flops", timing->flops,
                                    "samples", (json_int_t)timing->samples, "seconds", timing->seconds));
}

static const char *text_in(const json_t *row, const char *key)
{
    const char *text = json_string_value(json_object_get(row, key));
    return text ? text : "";
}

static double number_in(const json_t *row, const char *key)
{
    return json_number_value(json_object_get(row, key));
}

static bool agree(const json_t *a, const json_t *b, const char *key)
{
    return a && b && strcmp(text_in(a, key), text_in(b, key)) == 0;
}

/* One row for each codelet on each device. */
static json_t *summarise(const json_t *timings)
{
    json_t *models = json_array();
    for (size_t first = 0, next; first < json_array_size(timings); first = next) {
        const json_t *row = json_array_get(timings, first);
        double samples = 0;
        for (next = first; agree(row, json_array_get(timings, next), "device") &&
                           agree(row, json_array_get(timings, next), "codelet");
             next++)
            samples += number_in(json_array_get(timings, next), "samples");
        json_array_append_new(models, json_pack("{ss ss sI sI}", "device", text_in(row, "device"), "codelet",
                                                text_in(row, "codelet"), "shapes", (json_int_t)(next - first),
                                                "samples", (json_int_t)samples));
    }
    return models;
}

/* A name may hold anything, and must not drive the terminal. */
static void print_name(const char *name, int width)
{
    for (; *name; name++, width--)
        putchar((unsigned char)*name < ' ' || *name == 0x7f ? '?' : *name);
    printf("%*s", width > 0 ? width : 0, "");
}

static void print_summary(const json_t *row)
{
    printf("%6.0f  %7.0f\n", number_in(row, "shapes"), number_in(row, "samples"));
}

static void print_timing(const json_t *row)
{
    double bytes = number_in(row, "bytes"), flops = number_in(row, "flops"),
           seconds = number_in(row, "seconds");
    printf("%12.0f  %10.4g  %7.0f  %10.4g", bytes, flops, number_in(row, "samples"), seconds);
    if (strcmp(text_in(row, "kind"), kind_names[HEDDLE_TIMING_TASK]) == 0) {
        if (flops > 0)
            printf("  %.4g GFLOP/s", flops / seconds / 1e9);
    } else if (bytes > 0) {
        printf("  %s: %.4g GB/s", text_in(row, "kind"), bytes / seconds / 1e9);
    } else {
        printf("  %s: latency", text_in(row, "kind"));
    }
    putchar('\n');
}

static void print_rows(const json_t *rows, const char *heading, void (*print)(const json_t *row))
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (i == 0 || !agree(row, json_array_get(rows, i - 1), "device")) {
            fputs(i ? "\n" : "", stdout);
            print_name(text_in(row, "device"), 0);
            printf("\n  %-24s%s\n", "codelet", heading);
        }
        fputs("  ", stdout);
        print_name(text_in(row, "codelet"), 24);
        print(row);
    }
    if (json_array_size(rows) == 0)
        puts("No models are stored. Heddle learns them as programs run.");
}

static int fail_unmatched(const selection *chosen)
{
    return command_fail(EXIT_BAD_INPUT,
                        "no model is stored%s%s%s%s; `heddle model list` shows those that are",
                        chosen->codelet ? " for " : "", chosen->codelet ? chosen->codelet : "",
                        chosen->device ? " on " : "", chosen->device ? chosen->device : "");
}

static int browse(const command_line *line, const heddle_setup *setup, selection *chosen, bool in_detail)
{
    chosen->rows = json_array();
    int status = heddle_models_visit(setup, add_timing, chosen);
    json_t *rows = in_detail ? json_incref(chosen->rows) : summarise(chosen->rows);
    json_decref(chosen->rows);
    int exit_status = EXIT_OK;
    if (status)
        exit_status = command_fail_with(status);
    else if (chosen->matched == 0 && (chosen->codelet || chosen->device))
        exit_status = fail_unmatched(chosen);
    else if (command_wants_json(line))
        exit_status = command_print_json(json_pack("{sO}", in_detail ? "timings" : "models", rows));
    else if (in_detail)
        print_rows(rows, "       bytes       flops  samples     seconds", print_timing);
    else
        print_rows(rows, "shapes  samples", print_summary);
    json_decref(rows);
    return exit_status;
}

static void count_timing(const heddle_timing *timing, void *user)
{
    is_selected(timing, user);
}

static int forget(const command_line *line, const heddle_setup *setup, selection *chosen)
{
    bool all = command_value(line, "all");
    if (all == (chosen->codelet || chosen->device))
        return command_fail(EXIT_BAD_INPUT, "say what to forget: a CODELET or --device TEXT, or else --all");
    int status = all ? heddle_models_visit(setup, count_timing, chosen) : 0;
    if (!status)
        status = heddle_models_forget(setup, all ? NULL : is_selected, chosen);
    if (status)
        return command_fail_with(status);
    if (!all && chosen->matched == 0)
        return fail_unmatched(chosen);
    if (command_wants_json(line))
        return command_print_json(json_pack("{sI}", "forgotten", (json_int_t)chosen->matched));
    printf("Forgot %zu timing%s.\n", chosen->matched, chosen->matched == 1 ? "" : "s");
    return EXIT_OK;
}

static int run_model(const command_line *line)
{
    const heddle_setup setup = HEDDLE_SETUP(.overrides = command_options(line));
    const char *action = command_word(line, 0);
    selection chosen = {.codelet = action ? command_word(line, 1) : NULL,
                        .device = command_value(line, "device")};
    if (chosen.codelet && command_word(line, 2))
        return command_fail(EXIT_BAD_INPUT, "model %s takes one codelet, not '%s' too", action,
                            command_word(line, 2));
    if (!action || strcmp(action, "list") == 0)
        return browse(line, &setup, &chosen, false);
    if (strcmp(action, "show") == 0)
        return browse(line, &setup, &chosen, true);
    if (strcmp(action, "forget") == 0)
        return forget(line, &setup, &chosen);
    return command_fail(EXIT_BAD_INPUT, "unknown action '%s'; choose list, show or forget", action);
}

static const command_flag flags[] = {{"device", "TEXT", "only devices with this in their identity", 0},
                                     {"all", NULL, "forget: every model", 0},
                                     {0}};

const command model_command = {.name = "model",
                               .usage = "list | show [CODELET] | forget CODELET",
                               .summary = "List, show or forget the durations that Heddle has learnt",
                               .flags = flags,
                               .takes_options = true,
                               .plain_words = 2,
                               .run = run_model};
