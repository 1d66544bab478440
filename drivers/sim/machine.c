/* Finds the text that a machine's name stands for. */
#include "machine.h"

#include <errno.h>
#include <heddle/sim.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/words.h"

enum { CPU, GPU, NODES, CLASSIC, COUNTS };

static const char *count_name(const void *unused, int index)
{
    static const char *const names[COUNTS + 1] = {"cpu", "gpu", "nodes", "classic", NULL};
    (void)unused;
    return names[index];
}

static const char *preset_name(const void *unused, int index)
{
    (void)unused;
    return heddle_preset_at(index) ? heddle_preset_at(index)->name : NULL;
}

static int parse_counts(const char *text, long counts[COUNTS])
{
    static const char separators[] = ",+ ";
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        char key[32];
        size_t length = strcspn(text, "=,+");
        snprintf(key, sizeof key, "%.*s", (int)length, text);
        int which = 0;
        while (which < COUNTS && !hd_same_word(key, count_name(NULL, which)))
            which++;
        if (which == COUNTS)
            return hd_fail_unknown("count", key, count_name, NULL);

        const char *digits = text + length + (text[length] == '=');
        char *end;
        long count = strtol(digits, &end, 10);
        if (end == digits || !strchr(separators, *end) || count < 0 || count > HD_MACHINE_MAX_COUNT)
            return heddle_fail(HEDDLE_BAD_OPTION, "%s needs a whole number from 0 to %d", key,
                               HD_MACHINE_MAX_COUNT);
        if (counts[which] >= 0)
            return heddle_fail(HEDDLE_BAD_OPTION, "%s is given twice", key);
        counts[which] = count;
        text = end;
    }
    return 0;
}

/* A link carries a power of two of bytes a second, so that the papers' whole delays come out exactly. */
static void describe_classic(FILE *out, long processors)
{
    fprintf(out,
            "contention off\n"
            "memory host\n"
            "memory p count=%ld\n"
            "worker p count=%ld kind=cpu memory=p flops=20G identity=\"simulated cpu\"\n"
            "link p p bandwidth=1MiB/s\n"
            "link host p bandwidth=1MiB/s\n",
            processors, processors);
}

static void describe_nodes(FILE *out, long long nodes, long cpus, long gpus)
{
    const char *host = nodes == 1 ? "host" : "node";
    fprintf(out, "memory %s count=%lld\n", host, nodes);
    if (cpus > 0)
        fprintf(out,
                "worker cpu count=%lld kind=cpu memory=%s flops=20G idle=2W busy=10W identity=\"simulated "
                "cpu\"\n",
                nodes * cpus, host);
    if (gpus > 0)
        fprintf(out,
                "memory gpu count=%lld capacity=16GiB\n"
                "worker gpu count=%lld kind=cuda memory=gpu flops=1T idle=50W busy=300W identity=\"simulated "
                "gpu\"\n"
                "bus pcie of=gpu count=%lld bandwidth=16GB/s\n"
                "link %s gpu within=%s via=pcie bandwidth=16GB/s latency=10us\n"
                "link gpu gpu within=%s via=pcie bandwidth=16GB/s latency=10us\n",
                nodes * gpus, nodes * gpus, nodes * gpus, host, host, host);
    if (nodes == 1)
        return;
    fprintf(out,
            "bus nic count=%lld bandwidth=12.5GB/s\n"
            "link node node via=nic bandwidth=12.5GB/s latency=2us\n",
            nodes);
    if (gpus > 0)
        fputs("link node gpu via=nic+pcie bandwidth=12.5GB/s latency=12us\n"
              "link gpu gpu via=nic+pcie bandwidth=12.5GB/s latency=12us\n",
              out);
}

static int text_of_counts(const char *name, char **text)
{
    long counts[COUNTS] = {-1, -1, -1, -1};
    int status = parse_counts(name, counts);
    if (status)
        return status;
    if (counts[CLASSIC] >= 0 && (counts[CPU] >= 0 || counts[GPU] >= 0 || counts[NODES] >= 0))
        return heddle_fail(HEDDLE_BAD_OPTION, "classic goes with no other count");
    if (counts[NODES] == 0 || (counts[CPU] <= 0 && counts[GPU] <= 0 && counts[CLASSIC] <= 0))
        return heddle_fail(HEDDLE_BAD_OPTION, "it has no workers");
    if (counts[NODES] > 1 && counts[CPU] <= 0)
        return heddle_fail(HEDDLE_BAD_OPTION, "each of several nodes needs a cpu");

    enum { ROOM = 2048 };
    *text = calloc(1, ROOM);
    FILE *out = *text ? fmemopen(*text, ROOM - 1, "w") : NULL;
    if (!out)
        return hd_no_memory();
    fprintf(out, "heddle-machine %d\n", HD_MACHINE_VERSION);
    if (counts[CLASSIC] > 0)
        describe_classic(out, counts[CLASSIC]);
    else
        describe_nodes(out, labs(counts[NODES]), counts[CPU], counts[GPU]);
    return fclose(out) == 0 ? 0 : hd_no_memory();
}

static int text_of_file(FILE *file, char **text)
{
    *text = malloc(HD_MACHINE_MAX_BYTES + 1);
    if (!*text)
        return hd_no_memory();
    size_t length = fread(*text, 1, HD_MACHINE_MAX_BYTES + 1, file);
    if (ferror(file))
        return heddle_fail(HEDDLE_IO_ERROR, "%s", strerror(errno));
    if (length > HD_MACHINE_MAX_BYTES)
        return heddle_fail(HEDDLE_BAD_OPTION, "a machine file may hold at most %d bytes",
                           HD_MACHINE_MAX_BYTES);
    if (memchr(*text, 0, length))
        return heddle_fail(HEDDLE_BAD_OPTION, "the file is not UTF-8 text");
    (*text)[length] = 0;
    return 0;
}

static int text_of(const char *name, char **text)
{
    for (int i = 0; heddle_preset_at(i); i++)
        if (hd_same_word(name, heddle_preset_at(i)->name)) {
            *text = strdup(heddle_preset_at(i)->text);
            return *text ? 0 : hd_no_memory();
        }
    FILE *file = fopen(name, "re");
    if (file) {
        int status = text_of_file(file, text);
        fclose(file);
        return status;
    }
    if (strchr(name, '=') && !strchr(name, '/'))
        return text_of_counts(name, text);
    if (errno != ENOENT || strpbrk(name, "/."))
        return heddle_fail(HEDDLE_IO_ERROR, "%s", strerror(errno));
    hd_fail_unknown("preset", name, preset_name, NULL);
    return hd_fail_within(HEDDLE_BAD_OPTION, "not a file, nor counts such as cpu=8,gpu=2");
}

int hd_sim_machine_load(hd_sim_machine *machine, const char *name)
{
    *machine = (hd_sim_machine){0};
    char *text = NULL;
    int status = text_of(name, &text);
    if (status)
        free(text);
    else
        status = hd_sim_machine_parse(machine, text);
    return status ? hd_fail_within(status, "machine '%s'", name) : 0;
}

void hd_sim_machine_free(hd_sim_machine *machine)
{
    free(machine->text);
    free(machine->memories);
    free(machine->workers);
    free(machine->buses);
    free(machine->links);
}

const hd_sim_link *hd_sim_machine_link(const hd_sim_machine *machine, hd_site a, hd_site b)
{
    for (const hd_sim_link *link = machine->links; link < machine->links + machine->link_count; link++) {
        if (!(link->ends[0] == a.group && link->ends[1] == b.group) &&
            !(link->ends[0] == b.group && link->ends[1] == a.group))
            continue;
        int islands = link->within == HD_ANY_GROUP ? 1 : machine->memories[link->within].group.count;
        if (islands == 1 || hd_part_of(&machine->memories[a.group].group, a.member, islands) ==
                                hd_part_of(&machine->memories[b.group].group, b.member, islands))
            return link;
    }
    return NULL;
}
