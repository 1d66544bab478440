/* The summary, for a terminal. */
#include "export.h"

#include <math.h>
#include <string.h>

/* Returned by value, so that several can be arguments of one call. */
typedef struct words {
    char text[128];
} words;

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static words duration(double seconds)
{
    static const char *const units[] = {"s", "ms", "us", "ns"};
    int unit = 0;
    for (; unit < 3 && seconds < 0.99995; unit++)
        seconds *= 1000;
    words w = {"0"};
    if (seconds > 0)
        snprintf(w.text, sizeof w.text, "%.*f %s", 1 + (seconds < 100) + (seconds < 10), seconds,
                 units[unit]);
    return w;
}

static words size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    for (; unit < 4 && bytes >= 1024; unit++)
        bytes /= 1024;
    words w;
    snprintf(w.text, sizeof w.text, "%.*f %s", unit ? 1 : 0, bytes, units[unit]);
    return w;
}

static words percent(double part, double whole)
{
    words w = {"-"};
    if (whole > 0)
        snprintf(w.text, sizeof w.text, "%.1f%%", 100 * part / whole);
    return w;
}

/* A user's text, shortened between characters and with nothing that a terminal would obey. */
static words name(const json_t *object, const char *key)
{
    enum { LONGEST = 56 };
    const unsigned char *text = (const unsigned char *)json_string_value(json_object_get(object, key));
    words w = {""};
    for (size_t i = 0; text[i] && (i < LONGEST || (text[i] & 0xc0) == 0x80); i++) {
        bool c1_control =
            (text[i] == 0xc2 && text[i + 1] < 0xa0) || (i && text[i - 1] == 0xc2 && text[i] < 0xa0);
        w.text[i] = (char)(text[i] < ' ' || text[i] == 0x7f || c1_control ? '?' : text[i]);
    }
    return w;
}

static words place(const json_t *summary, const json_t *object, const char *key)
{
    if (json_array_size(json_object_get(summary, "ranks")) == 1)
        return name(object, key);
    words w;
    snprintf(w.text, sizeof w.text, "rank %d %.64s", (int)number(object, "rank"), name(object, key).text);
    return w;
}

static int widest(const json_t *summary, const json_t *rows, const char *key)
{
    size_t width = 8;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t length = strlen(place(summary, json_array_get(rows, i), key).text);
        width = length > width ? length : width;
    }
    return (int)width;
}

static void print_energy(FILE *out, json_t *summary)
{
    json_t *workers = json_object_get(summary, "workers");
    size_t metered = 0;
    for (size_t i = 0; i < json_array_size(workers); i++)
        metered += json_is_number(json_object_get(json_array_get(workers, i), "joules"));
    if (metered == json_array_size(workers))
        fprintf(out, "energy         %.4g J\n", number(summary, "joules"));
    else if (metered)
        fprintf(out, "energy         %.4g J, for the %zu of %zu workers that have a figure\n",
                number(summary, "joules"), metered, json_array_size(workers));
}

static void print_overview(FILE *out, json_t *summary)
{
    double tasks = number(summary, "task_count"), makespan = number(summary, "makespan");
    double critical = number(summary, "critical_path"), work = number(summary, "work");
    fprintf(out, "tasks          %.0f and %.0f of Heddle's own, with %.0f dependencies", tasks,
            number(summary, "internal_tasks"), number(summary, "edge_count"));
    for (int i = OUTCOME_FAILED; i < OUTCOMES; i++) {
        double count = number(json_object_get(summary, "outcomes"), export_outcomes[i]);
        if (count > 0)
            fprintf(out, "; %.0f %s", count, export_outcomes[i]);
    }
    fprintf(out, "\nmakespan       %s%s%s\n", duration(makespan).text,
            json_is_true(json_object_get(summary, "simulated")) ? ", simulated" : "",
            json_is_true(json_object_get(summary, "cut")) ? ", until the trace is cut off" : "");
    fprintf(out, "work           %s\n", duration(work).text);
    fprintf(out, "critical path  %s over %.0f tasks, %s of the makespan\n", duration(critical).text,
            number(summary, "critical_tasks"), percent(critical, makespan).text);
    fprintf(out, "policy         %s, %s a decision; %.0f tasks issued early\n", name(summary, "policy").text,
            duration(number(summary, "policy_seconds") / fmax(tasks, 1)).text,
            number(summary, "issued_early"));
    print_energy(out, summary);
    fputs("mean wait     ", out);
    for (int stage = STAGE_READY; stage <= STAGE_START; stage++) {
        double seconds = number(json_object_get(summary, "waits"), export_causes[stage]);
        fprintf(out, " %s %s%c", export_causes[stage], duration(seconds / fmax(tasks, 1)).text,
                stage < STAGE_START ? ',' : '\n');
    }
    json_t *messages = json_object_get(summary, "messages");
    if (number(messages, "count") > 0)
        fprintf(out, "messages       %.0f, of %s in all\n", number(messages, "count"),
                size(number(messages, "bytes")).text);
    json_t *troubles = json_object_get(summary, "troubles");
    for (size_t i = 0; i < json_array_size(troubles); i++) {
        json_t *task = json_array_get(troubles, i);
        fprintf(out, "%-14s %s #%.0f %s\n", name(task, "outcome").text, place(summary, task, "codelet").text,
                number(task, "task"), name(task, "label").text);
    }
}

static void print_workers(FILE *out, json_t *summary)
{
    json_t *workers = json_object_get(summary, "workers");
    int width = widest(summary, workers, "name");
    double makespan = number(summary, "makespan");
    fprintf(out, "\n%-*s %9s %6s   idle:", width, "worker", "tasks", "busy");
    for (int cause = 0; cause < CAUSES; cause++)
        fprintf(out, " %6s", export_causes[cause]);
    for (size_t i = 0; i < json_array_size(workers); i++) {
        json_t *worker = json_array_get(workers, i);
        fprintf(out, "\n%-*s %9.0f %6s        ", width, place(summary, worker, "name").text,
                number(worker, "tasks"), percent(number(worker, "busy"), makespan).text);
        for (int cause = 0; cause < CAUSES; cause++)
            fprintf(out, " %*s", (int)fmax((double)strlen(export_causes[cause]), 6),
                    percent(number(json_object_get(worker, "idle"), export_causes[cause]), makespan).text);
    }
    fputc('\n', out);
}

static void print_codelets(FILE *out, json_t *summary)
{
    json_t *codelets = json_object_get(summary, "codelets");
    int width = widest(summary, codelets, "name");
    fprintf(out, "\n%-*s %-6s %9s %10s %10s %10s %10s %9s %11s %6s\n", width, "codelet", "kind", "tasks",
            "total", "mean", "min", "max", "GFLOP/s", "model error", "cores");
    for (size_t i = 0; i < json_array_size(codelets); i++) {
        json_t *row = json_array_get(codelets, i);
        words rate = {"-"};
        if (number(row, "gflops") > 0)
            snprintf(rate.text, sizeof rate.text, "%.1f", number(row, "gflops"));
        bool predicted = json_is_number(json_object_get(row, "prediction_error"));
        fprintf(out, "%-*s %-6s %9.0f %10s %10s %10s %10s %9s %11s %6.3g\n", width, name(row, "name").text,
                name(row, "kind").text, number(row, "tasks"), duration(number(row, "seconds")).text,
                duration(number(row, "mean")).text, duration(number(row, "min")).text,
                duration(number(row, "max")).text, rate.text,
                percent(number(row, "prediction_error"), predicted).text, number(row, "mean_width"));
    }
}

static void print_links(FILE *out, json_t *summary)
{
    json_t *links = json_object_get(summary, "links");
    int from = widest(summary, links, "from"), to = widest(summary, links, "to");
    if (json_array_size(links))
        fprintf(out, "\n%-*s %-*s %9s %9s %10s %6s %12s\n", from, "from", to, "to", "copies", "demanded",
                "bytes", "busy", "speed");
    for (size_t i = 0; i < json_array_size(links); i++) {
        json_t *link = json_array_get(links, i);
        double busy = number(link, "busy"), bytes = number(link, "bytes");
        fprintf(out, "%-*s %-*s %9.0f %9.0f %10s %6s %10s/s\n", from, place(summary, link, "from").text, to,
                name(link, "to").text, number(link, "copies"), number(link, "demanded"), size(bytes).text,
                percent(busy, number(summary, "makespan")).text, busy > 0 ? size(bytes / busy).text : "-");
    }
}

static void print_memories(FILE *out, json_t *summary)
{
    json_t *memories = json_object_get(summary, "memories");
    int width = widest(summary, memories, "name");
    bool headed = false;
    for (size_t i = 0; i < json_array_size(memories); i++) {
        json_t *memory = json_array_get(memories, i);
        if (number(memory, "peak") == 0)
            continue;
        if (!headed)
            fprintf(out, "\n%-*s %10s %10s %9s %10s\n", width, "memory", "peak", "capacity", "evictions",
                    "evicted");
        headed = true;
        double capacity = number(memory, "capacity");
        fprintf(out, "%-*s %10s %10s %9.0f %10s\n", width, place(summary, memory, "name").text,
                size(number(memory, "peak")).text, capacity > 0 ? size(capacity).text : "-",
                number(memory, "evictions"), size(number(memory, "evicted_bytes")).text);
    }
}

static void print_advice(FILE *out, json_t *summary)
{
    json_t *trips = json_object_get(summary, "round_trips");
    double data = number(trips, "data");
    if (data > 0)
        fprintf(out,
                "\nWaits moved %.0f dat%s up to %.0f times, which took %s of repeated copies. Where the "
                "program does not\n"
                "touch its arrays after a wait, heddle_wait_in_place() leaves them on the devices.\n",
                data, data == 1 ? "um" : "a", number(trips, "waits"), size(number(trips, "bytes")).text);
}

void summary_print(FILE *out, json_t *summary)
{
    print_overview(out, summary);
    print_workers(out, summary);
    print_codelets(out, summary);
    print_links(out, summary);
    print_memories(out, summary);
    print_advice(out, summary);
}
