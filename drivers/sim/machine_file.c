/* Parses the text of a machine file, in place. */
#include "machine.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "base/words.h"

#define BAD(...) (heddle_fail(HEDDLE_BAD_OPTION, __VA_ARGS__), HEDDLE_BAD_OPTION)

enum { MAX_WORDS = 16 };

/* A line is a keyword, bare words, and key=value pairs. */
typedef struct line {
    int words, pairs;
    char *word[MAX_WORDS], *key[MAX_WORDS], *value[MAX_WORDS];
    int status; /* the first error in a value; later ones are ignored */
} line;

static const char blanks[] = " \t\r";

/* Cuts off the word at *cursor, dropping its quotes. *equals gets its first unquoted '=', if any. */
static int cut_word(char **cursor, char **equals)
{
    char *from = *cursor, *to = from;
    bool quoted = false;
    for (*equals = NULL; *from && (quoted || !strchr(blanks, *from)); from++) {
        if (*from == '"') {
            quoted = !quoted;
            continue;
        }
        if (*from == '=' && !quoted && !*equals)
            *equals = to;
        if (*from == '\\' && quoted && (from[1] == '"' || from[1] == '\\'))
            from++;
        *to++ = *from;
    }
    *cursor = from + (*from != 0);
    *to = 0;
    return quoted ? BAD("a quote is not closed") : 0;
}

static int split(char *text, line *l)
{
    *l = (line){0};
    for (text += strspn(text, blanks); *text && *text != '#'; text += strspn(text, blanks)) {
        char *word = text, *equals;
        if (cut_word(&text, &equals))
            return HEDDLE_BAD_OPTION;
        if (l->words + l->pairs == MAX_WORDS)
            return BAD("too many words");
        if (!equals) {
            l->word[l->words++] = word;
            continue;
        }
        if (equals == word || !equals[1] || !l->words)
            return BAD("expected a keyword, then key=value with no space around '=', at '%.60s'", word);
        *equals = 0;
        l->key[l->pairs] = word;
        l->value[l->pairs++] = equals + 1;
    }
    return 0;
}

static const char *name_in(const void *names, int index)
{
    return ((const char *const *)names)[index];
}

/* The place of a word in a NULL-ended list, or -1 after an error. */
static int choose(const char *what, const char *word, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (strcasecmp(word, names[i]) == 0)
            return i;
    hd_fail_unknown(what, word, name_in, names);
    return -1;
}

static char *value_of(line *l, const char *key, bool required)
{
    for (int i = 0; i < l->pairs && !l->status; i++)
        if (strcasecmp(l->key[i], key) == 0)
            return l->value[i];
    if (required && !l->status)
        l->status = BAD("this %s needs %s=", l->word[0], key);
    return NULL;
}

/* A number, an optional prefix, and optionally the unit. A fallback of NAN makes the key required. */
static double quantity(line *l, const char *key, const char *unit, double least, double fallback)
{
    static const struct {
        const char *text;
        double factor;
    } prefixes[] = {{"", 1},     {"n", 1e-9},    {"u", 1e-6},    {"\xc2\xb5", 1e-6}, {"m", 1e-3},
                    {"k", 1e3},  {"K", 1e3},     {"M", 1e6},     {"G", 1e9},         {"T", 1e12},
                    {"P", 1e15}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30},     {"Ti", 0x1p40}};
    const char *text = value_of(l, key, isnan(fallback));
    if (!text)
        return fallback;
    char *end;
    double number = strtod(text, &end);
    for (size_t i = 0; end != text && i < sizeof prefixes / sizeof *prefixes; i++) {
        size_t length = strlen(prefixes[i].text);
        if (strncmp(end, prefixes[i].text, length) != 0 || (end[length] && strcmp(end + length, unit) != 0))
            continue;
        number *= prefixes[i].factor;
        if (!(number >= least && number <= 1e19))
            l->status = BAD("%s=%.60s is not between %g and 1e19", key, text, least);
        return l->status ? fallback : number;
    }
    l->status = BAD("%s=%.60s is not a number such as 1.5%s%s", key, text,
                    *unit == 's'   ? "u"
                    : *unit == 'W' ? ""
                                   : "G",
                    unit);
    return fallback;
}

/* Groups of every sort begin with an hd_group, `stride` bytes apart. */
static int find_group(const void *groups, size_t stride, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcasecmp(((const hd_group *)((const char *)groups + i * stride))->name, name) == 0)
            return i;
    return -1;
}
#define FIND_GROUP(array, count, name) find_group(array, sizeof *(array), count, name)

static int memories_named(const hd_sim_machine *m, line *l, const char *name, int fallback)
{
    if (!name || l->status)
        return fallback;
    int found = FIND_GROUP(m->memories, m->memory_groups, name);
    if (found < 0)
        l->status = BAD("no memory '%.60s' is declared above", name);
    return found;
}

static hd_group new_group(line *l, bool taken, int *total)
{
    hd_group group = {l->word[1], *total, 1};
    const char *text = value_of(l, "count", false);
    char *end = NULL;
    long count = text ? strtol(text, &end, 10) : 1;
    if (taken)
        l->status = BAD("%s '%.60s' is declared twice", l->word[0], group.name);
    else if ((end && *end) || count < 1)
        l->status = BAD("count=%.60s is not a whole number above 0", text);
    else if (count > HD_MACHINE_MAX_COUNT - *total)
        l->status = BAD("a machine may have at most %d of each %s", HD_MACHINE_MAX_COUNT, l->word[0]);
    else
        group.count = (int)count;
    *total += group.count;
    return group;
}

static int parse_memory(hd_sim_machine *m, line *l)
{
    hd_memory_group memory;
    memory.group = new_group(l, FIND_GROUP(m->memories, m->memory_groups, l->word[1]) >= 0, &m->memory_count);
    double capacity = quantity(l, "capacity", "B", 1, INFINITY);
    memory.capacity = capacity >= (double)SIZE_MAX ? SIZE_MAX : (size_t)capacity;
    m->memories[m->memory_groups++] = memory;
    return l->status;
}

static int parse_worker(hd_sim_machine *m, line *l)
{
    static const char *const kinds[] = {
        [HEDDLE_CPU] = "cpu", [HEDDLE_CUDA] = "cuda", [HEDDLE_OPENCL] = "opencl", [HEDDLE_KINDS] = NULL};
    if (!m->memory_groups)
        return BAD("declare the host's memory first, such as with 'memory host'");
    hd_worker_group worker;
    worker.group = new_group(l, FIND_GROUP(m->workers, m->worker_groups, l->word[1]) >= 0, &m->worker_count);
    const char *kind = value_of(l, "kind", true), *identity = value_of(l, "identity", false);
    if (!kind || (worker.kind = choose("kind", kind, kinds)) < 0)
        return HEDDLE_BAD_OPTION;
    worker.identity = identity ? identity : worker.group.name;
    worker.memories = memories_named(m, l, value_of(l, "memory", false), 0);
    worker.flops = quantity(l, "flops", "FLOP/s", 1e-9, NAN);
    worker.overhead = quantity(l, "overhead", "s", 0, 0);
    worker.idle = quantity(l, "idle", "W", 0, 0);
    worker.busy = quantity(l, "busy", "W", 0, value_of(l, "idle", false) ? NAN : 0);
    m->workers[m->worker_groups++] = worker;
    if (!l->status && worker.busy < worker.idle)
        return BAD("busy is all that a worker draws while it works, so it cannot be under idle");
    return l->status;
}

static int parse_bus(hd_sim_machine *m, line *l)
{
    hd_bus_group bus;
    bus.group = new_group(l, FIND_GROUP(m->buses, m->bus_groups, l->word[1]) >= 0, &m->bus_count);
    bus.memories = memories_named(m, l, value_of(l, "of", false), HD_ANY_GROUP);
    bus.bandwidth = quantity(l, "bandwidth", "B/s", 1e-9, NAN);
    m->buses[m->bus_groups++] = bus;
    return l->status;
}

static int parse_link(hd_sim_machine *m, line *l)
{
    hd_sim_link link = {0};
    for (int end = 0; end < 2; end++)
        link.ends[end] = memories_named(m, l, l->word[1 + end], 0);
    link.within = memories_named(m, l, value_of(l, "within", false), HD_ANY_GROUP);
    link.bandwidth = quantity(l, "bandwidth", "B/s", 1e-9, NAN);
    link.latency = quantity(l, "latency", "s", 0, 0);
    for (char *rest = value_of(l, "via", false), *name; (name = strsep(&rest, "+,"));) {
        int bus = FIND_GROUP(m->buses, m->bus_groups, name);
        if (bus < 0)
            return BAD("no bus '%.60s' is declared above", name);
        int served = m->buses[bus].memories;
        if (served != HD_ANY_GROUP && served != link.ends[0] && served != link.ends[1])
            return BAD("bus '%.60s' serves neither end of this link", name);
        if (link.bus_count == HD_LINK_MAX_BUSES)
            return BAD("a link may cross at most %d buses", HD_LINK_MAX_BUSES);
        link.buses[link.bus_count++] = bus;
        link.bandwidth = fmin(link.bandwidth, m->buses[bus].bandwidth);
    }
    m->links[m->link_count++] = link;
    return l->status;
}

static int parse_contention(hd_sim_machine *m, line *l)
{
    return hd_parse_boolean(l->word[1], &m->contention)
               ? 0
               : BAD("contention is on or off, not '%.60s'", l->word[1]);
}

static const struct statement {
    const char *keyword, *form;
    int words;
    int (*parse)(hd_sim_machine *m, line *l); /* NULL for what only people read */
    const char *keys[9];
} statements[] = {{"memory", "memory NAME", 2, parse_memory, {"count", "capacity"}},
                  {"worker",
                   "worker NAME",
                   2,
                   parse_worker,
                   {"count", "kind", "memory", "flops", "overhead", "identity", "idle", "busy"}},
                  {"bus", "bus NAME", 2, parse_bus, {"count", "of", "bandwidth"}},
                  {"link", "link MEMORY MEMORY", 3, parse_link, {"bandwidth", "latency", "via", "within"}},
                  {"contention", "contention off", 2, parse_contention, {NULL}},
                  {"source", "source \"TEXT\"", 2, NULL, {NULL}},
                  {NULL, NULL, 0, NULL, {NULL}}};

static const char *keyword_at(const void *unused, int index)
{
    (void)unused;
    return statements[index].keyword;
}

static int parse_statement(hd_sim_machine *m, line *l)
{
    const struct statement *s = statements;
    while (s->keyword && strcasecmp(s->keyword, l->word[0]) != 0)
        s++;
    if (!s->keyword)
        return hd_fail_unknown("keyword", l->word[0], keyword_at, NULL);
    if (l->words != s->words || (l->pairs && !s->keys[0]))
        return BAD("expected '%s'%s", s->form,
                   s->keys[0] ? ", then key=value pairs with no spaces in them" : "");
    for (int i = 0; i < l->pairs; i++) {
        if (choose("key", l->key[i], s->keys) < 0)
            return HEDDLE_BAD_OPTION;
        if (value_of(l, l->key[i], false) != l->value[i])
            return BAD("%s is given twice", l->key[i]);
    }
    return s->parse ? s->parse(m, l) : 0;
}

static int parse_header(const line *l)
{
    if (l->words != 2 || l->pairs || strcasecmp(l->word[0], "heddle-machine") != 0)
        return BAD("a machine file begins with 'heddle-machine %d'", HD_MACHINE_VERSION);
    char *end;
    long version = strtol(l->word[1], &end, 10);
    if (version < 1 || version > HD_MACHINE_VERSION || *end)
        return BAD("this is version %.20s of the format, and Heddle reads versions 1 to %d", l->word[1],
                   HD_MACHINE_VERSION);
    return 0;
}

static int parse_lines(hd_sim_machine *m)
{
    char *rest = m->text + (strncmp(m->text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    int seen = 0;
    for (int number = 1; *rest; number++) {
        char *text = rest;
        size_t length = strcspn(rest, "\r\n");
        rest += length + (strncmp(rest + length, "\r\n", 2) == 0 ? 2 : rest[length] != 0);
        text[length] = 0;
        line l;
        int status = split(text, &l);
        if (!status && l.words && seen > HD_MACHINE_MAX_LINES)
            status = BAD("a machine may have at most %d statements; use count=", HD_MACHINE_MAX_LINES);
        if (!status && l.words)
            status = seen++ ? parse_statement(m, &l) : parse_header(&l);
        if (status)
            return hd_fail_within(status, "line %d", number);
    }
    return 0;
}

/* The engine reaches a memory through one of its workers, and moves data between any two by the host. */
static int check_memories(const hd_sim_machine *m)
{
    for (int g = 0; g < m->memory_groups; g++) {
        const hd_group *group = &m->memories[g].group;
        bool staffed = g == 0 && group->count == 1;
        for (int w = 0; w < m->worker_groups; w++)
            staffed |= m->workers[w].memories == g && m->workers[w].group.count >= group->count;
        if (!staffed)
            return BAD("each memory '%.60s' needs a worker", group->name);
        /* Islands are ranges that begin at member 0, so the last member is the hardest to reach. */
        hd_site last = {g, group->count - 1};
        if ((g > 0 || last.member > 0) && !hd_sim_machine_link(m, (hd_site){0, 0}, last))
            return BAD("each memory '%.60s' needs a link to the first, '%.60s'", group->name,
                       m->memories[0].group.name);
    }
    return 0;
}

int hd_sim_machine_parse(hd_sim_machine *machine, char *text)
{
    size_t room = 1;
    for (const char *c = text; *c && room < HD_MACHINE_MAX_LINES; c++)
        room += *c == '\n' || *c == '\r';
    *machine = (hd_sim_machine){.text = text,
                                .contention = true,
                                .memories = calloc(room, sizeof(hd_memory_group)),
                                .workers = calloc(room, sizeof(hd_worker_group)),
                                .buses = calloc(room, sizeof(hd_bus_group)),
                                .links = calloc(room, sizeof(hd_sim_link))};
    if (!machine->memories || !machine->workers || !machine->buses || !machine->links)
        return hd_no_memory();
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return hd_no_memory();
    locale_t users = uselocale(plain);
    int status = parse_lines(machine);
    uselocale(users);
    freelocale(plain);
    if (status)
        return status;
    return machine->worker_count ? check_memories(machine) : BAD("it has no workers");
}
