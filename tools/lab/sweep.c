#include "sweep.h"

#include <ctype.h>
#include <heddle/lab.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

/* Parameters may be parted by commas too, so a list goes on only while no `=` follows. */
static bool continues_list(const char *text)
{
    size_t length = *text == ',' ? strcspn(text + 1, ":,=") : 0;
    return length && text[1 + length] != '=';
}

/* The first value of the first list, or NULL. */
static const char *find_list(const char *text)
{
    for (const char *equals = text; (equals = strchr(equals, '='));) {
        equals++;
        if (continues_list(equals + strcspn(equals, ":,")))
            return equals;
    }
    return NULL;
}

static double count_combinations(const char *text)
{
    double count = 1;
    while ((text = find_list(text))) {
        double values = 1;
        for (text += strcspn(text, ":,"); continues_list(text); text += 1 + strcspn(text + 1, ":,"))
            values++;
        count *= values;
    }
    return count;
}

static bool note_parameter(const char *source, const char *list, trace_names *swept)
{
    const char *start = list - 1;
    while (start > source && !strchr(":,", start[-1]))
        start--;
    char name[32] = "";
    for (size_t i = 0; start + i < list - 1 && i + 1 < sizeof name; i++)
        name[i] = (char)tolower((unsigned char)start[i]);
    return trace_names_add(swept, name, &(uint32_t){0});
}

static int expand(const char *source, trace_names *sources, trace_names *swept)
{
    const char *list = find_list(source), *rest = list;
    if (!list)
        return trace_names_add(sources, source, &(uint32_t){0}) ? 0 : HEDDLE_NO_MEMORY;
    for (rest += strcspn(rest, ":,"); continues_list(rest);)
        rest += 1 + strcspn(rest + 1, ":,");
    int status = note_parameter(source, list, swept) ? 0 : HEDDLE_NO_MEMORY;
    for (const char *end = list - 1; end < rest && !status;) {
        const char *value = end + 1;
        char *one;
        end = value + strcspn(value, ":,");
        if (asprintf(&one, "%.*s%.*s%s", (int)(list - source), source, (int)(end - value), value, rest) < 0)
            return trace_no_memory();
        status = expand(one, sources, swept);
        free(one);
    }
    return status;
}

int sweep_expand(const char *source, size_t most, trace_names *sources, trace_names *swept)
{
    if (!heddle_graph_is_generated(source))
        return trace_names_add(sources, source, &(uint32_t){0}) ? 0 : HEDDLE_NO_MEMORY;
    double count = count_combinations(source);
    if (count + (double)sources->texts.count > (double)most)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%.200s: %.15g graphs take the runs past the limit", source,
                           count);
    return expand(source, sources, swept);
}

double sweep_value(const char *source, const char *parameter)
{
    double value = NAN;
    size_t length = strlen(parameter);
    for (const char *at = source; (at = strpbrk(at, ":,"));)
        if (strncasecmp(++at, parameter, length) == 0 && at[length] == '=')
            value = strtod(at + length + 1, NULL);
    return isnan(value) || heddle_graph_is_generated(source) ? value : NAN;
}
