#include "sweep.h"

#include <ctype.h>
#include <stdlib.h>

#include "graph.h"

/* Parameters may be parted by commas too, so a list goes on only while no `=` follows. */
static bool continues_list(const char *text)
{
    size_t length = *text == ',' ? strcspn(text + 1, ":,=") : 0;
    return length && text[1 + length] != '=';
}

typedef struct value_list {
    const char *first, *end; /* the first is NULL if there is no list */
    size_t count;
} value_list;

static value_list next_list(const char *text)
{
    while ((text = strchr(text, '='))) {
        text++;
        value_list found = {text, text + strcspn(text, ":,"), 1};
        for (; continues_list(found.end); found.count++)
            found.end += 1 + strcspn(found.end + 1, ":,");
        if (found.count > 1)
            return found;
    }
    return (value_list){0};
}

/* These two write a string at `out`, and give the place after it. */
static char *write_name(char *out, const char *source, value_list list)
{
    const char *at = list.first - 1;
    while (at > source && !strchr(":,", at[-1]))
        at--;
    for (; at < list.first - 1; at++)
        *out++ = (char)tolower((unsigned char)*at);
    *out = '\0';
    return out + 1;
}

static char *write_source(char *out, const char *text, size_t index, size_t count, double *values)
{
    for (value_list list; values && (list = next_list(text)).first; text = list.end) {
        const char *value = list.first;
        count /= list.count;
        for (size_t skipped = index / count % list.count; skipped; skipped--)
            value += strcspn(value, ",") + 1;
        out = mempcpy(out, text, (size_t)(list.first - text));
        out = mempcpy(out, value, strcspn(value, ":,"));
        *values++ = strtod(value, NULL);
    }
    return stpcpy(out, text) + 1;
}

int sweep_expand(const char *source, size_t most, heddle_sweep **made)
{
    size_t lists = 0, length = strlen(source) + 1;
    double graphs = 1;
    for (value_list list = next_list(graph_is_generated(source) ? source : ""); list.first;
         list = next_list(list.end), lists++)
        graphs *= (double)list.count;
    if (graphs > (double)most)
        return GRAPH_ERROR("%.200s: %.15g graphs are past the limit of %zu", source, graphs, most);

    /* One allocation. No source is longer than the given one, nor are all the names together. */
    size_t each = lists * sizeof(double) + sizeof(char *) + length;
    size_t count = graphs < (double)(SIZE_MAX / 4 / each) ? (size_t)graphs : 0;
    heddle_sweep *sweep = count ? malloc(sizeof *sweep + (count + 1) * each + lists * sizeof(char *)) : NULL;
    if (!sweep)
        return trace_no_memory();
    double *values = (double *)(sweep + 1);
    const char **sources = (const char **)(values + count * lists), **names = sources + count;
    char *text = (char *)(names + lists);
    *sweep = (heddle_sweep){count, lists, sources, names, values};
    value_list list = {.end = source};
    for (size_t i = 0; i < lists; i++) {
        names[i] = text;
        text = write_name(text, source, list = next_list(list.end));
    }
    for (size_t i = 0; i < count; i++) {
        sources[i] = text;
        text = write_source(text, source, i, count, lists ? values + i * lists : NULL);
    }
    *made = sweep;
    return 0;
}
