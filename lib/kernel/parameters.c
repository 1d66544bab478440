/* Reads a kernel's parameter list. */
#include "kernel/outline.h"

#include <stdlib.h>

#include "base/error.h"

/* Each signed type is followed by its unsigned one. */
static const hd_type scalars[] = {{"char", HD_SIGNED, 1, 1},  {"uchar", HD_UNSIGNED, 1, 1},
                                  {"short", HD_SIGNED, 2, 1}, {"ushort", HD_UNSIGNED, 2, 1},
                                  {"int", HD_SIGNED, 4, 1},   {"uint", HD_UNSIGNED, 4, 1},
                                  {"long", HD_SIGNED, 8, 1},  {"ulong", HD_UNSIGNED, 8, 1},
                                  {"float", HD_REAL, 4, 1},   {"double", HD_REAL, 8, 1}};
enum { INT = 4, ULONG = 7, FLOAT = 8, DOUBLE = 9, SCALARS = sizeof scalars / sizeof *scalars };

static const struct {
    const char *suffix;
    size_t field;
} extents[] = {
#define EXTENT(name)                           \
    {                                          \
        "_" #name, offsetof(heddle_view, name) \
    }
    EXTENT(rows),  EXTENT(cols),      EXTENT(layers),    EXTENT(ld),
    EXTENT(plane), EXTENT(first_row), EXTENT(first_col), EXTENT(first_layer)};

enum { MAX_ALIASES = 16 }; /* that are followed for one parameter, since macros can be circular */

typedef struct reading {
    const hd_outline *outline;
    hd_parameter *parameter;
    int scalar, stars, aliases; /* `scalar` is -1 until one is seen */
    size_t width;
    bool is_unsigned, global, local;
} reading;

static int refuse(const reading *r, const char *reason)
{
    return hd_fail_at(&r->outline->tokens, r->parameter->name, "parameter '%.*s' %s",
                      HD_SPELLING(r->parameter->name), reason);
}

/* The scalar of a built-in type's name, or -1. */
static int scalar_named(const hd_token *word, size_t *width)
{
    hd_token stem = *word;
    char last = word->at[word->length - 1];
    bool vector = word->length > 1 && (last == '2' || last == '4');
    stem.length -= vector;
    for (int i = vector ? INT : 0; i < SCALARS; i++) {
        if (hd_token_is(&stem, scalars[i].name)) {
            *width = vector ? (size_t)(last - '0') : 1;
            return i;
        }
    }
    return -1;
}

static int read_words(reading *r, const hd_token *first, const hd_token *end);

/* Follows a typedef, a macro or a struct's tag. Conditions are the compilers' to decide, so none may matter.
 */
static int read_alias(reading *r, const hd_token *word)
{
    const hd_outline *outline = r->outline;
    const hd_item *alias = NULL;
    bool is_tag = hd_token_is(word - 1, "struct");
    for (size_t i = hd_outline_find(outline, word);
         i < outline->named_count && hd_token_compare(outline->by_name[i]->name, word) == 0; i++) {
        if (hd_token_is(outline->by_name[i]->first, "struct") != is_tag)
            continue;
        if (alias)
            return refuse(r,
                          "has a type with several definitions; choose one outside #if, or with -DNAME=TYPE");
        alias = outline->by_name[i];
    }
    if (!alias || alias->sort == HD_FUNCTION || ++r->aliases > MAX_ALIASES)
        return 0;
    if (alias->sort == HD_MACRO)
        return read_words(r, alias->name + 1, alias->end);
    return read_words(r, alias->first + 1, hd_token_is(alias->first, "typedef") ? alias->name : alias->end);
}

/* CPU workers align a vector as its scalar and devices as a whole, so they would lay the struct out apart. */
static int check_members(const reading *r, const hd_token *first, const hd_token *end)
{
    size_t width = 1;
    for (const hd_token *token = first; token < end; token++)
        if (scalar_named(token, &width) >= 0 && width > 1)
            return refuse(r, "points to a struct with a short vector in it; use an array there");
    return 0;
}

static void take_complex(reading *r, const hd_token *word)
{
    r->scalar = hd_token_is(word, "complex_float") ? FLOAT : DOUBLE;
    r->width = 2;
    r->parameter->is_complex = true;
}

static int read_words(reading *r, const hd_token *first, const hd_token *end)
{
    int status = 0;
    for (const hd_token *token = first; token < end && !status; token++) {
        int scalar = scalar_named(token, &r->width);
        if (*token->at == '{')
            return check_members(r, token, end);
        if (*token->at == '*')
            r->stars++;
        else if (scalar >= 0)
            r->scalar = scalar == INT && r->scalar >= 0 ? r->scalar : scalar; /* "long int" is long */
        else if (hd_token_is(token, "size_t"))
            r->scalar = ULONG;
        else if (hd_token_is(token, "unsigned"))
            r->is_unsigned = true;
        else if (hd_token_is(token, "const"))
            r->parameter->read_only |= r->stars == 0;
        else if (hd_token_among(token, " restrict __restrict __restrict__ "))
            r->parameter->restricted = true;
        else if (hd_token_qualifies(token, "__global"))
            r->global = true;
        else if (hd_token_qualifies(token, "__local"))
            r->local = true;
        else if (hd_is_complex_type(r->outline, token))
            take_complex(r, token);
        else if (token->word)
            status = read_alias(r, token);
    }
    return status;
}

static bool is_named_after(const hd_token *name, const hd_token *pointer, const char *suffix)
{
    if (name->length <= pointer->length || memcmp(name->at, pointer->at, pointer->length) != 0)
        return false;
    hd_token rest = {.at = name->at + pointer->length, .length = name->length - pointer->length};
    return hd_token_is(&rest, suffix);
}

/* Gives an integer parameter its role if its name makes it describe an earlier pointer. */
static void find_described(hd_outline *outline, hd_parameter *parameter)
{
    for (hd_parameter *pointer = outline->parameters; pointer < parameter; pointer++) {
        if (pointer->role != HD_GLOBAL)
            continue;
        bool found = is_named_after(parameter->name, pointer->name, "_packed");
        if (found) {
            parameter->role = HD_PACKED;
            pointer->takes_object = true;
        }
        for (size_t i = 0; i < sizeof extents / sizeof *extents && !found; i++) {
            found = is_named_after(parameter->name, pointer->name, extents[i].suffix);
            if (found) {
                parameter->role = HD_EXTENT;
                parameter->field = extents[i].field;
            }
        }
        if (found) {
            parameter->pointer = (int)(pointer - outline->parameters);
            parameter->argument = pointer->argument;
            return;
        }
    }
}

static int read_parameter(hd_outline *outline, const hd_token *first, const hd_token *end)
{
    if (outline->parameter_count == HD_MAX_PARAMETERS)
        return hd_fail_at(&outline->tokens, first, "a kernel has at most %d parameters", HD_MAX_PARAMETERS);
    if (end - first < 2 || !end[-1].word)
        return hd_fail_at(&outline->tokens, first, "a kernel's parameter is a type and then a name");
    hd_parameter *parameter = &outline->parameters[outline->parameter_count++];
    *parameter = (hd_parameter){.first = first, .name = end - 1, .role = HD_VALUE};
    reading r = {.outline = outline, .parameter = parameter, .scalar = -1, .width = 1};
    int status = read_words(&r, first, parameter->name);
    if (status)
        return status;
    if (r.is_unsigned && r.scalar < ULONG)
        r.scalar = (r.scalar < 0 ? INT : r.scalar) | 1;
    if (r.scalar >= 0)
        parameter->type = scalars[r.scalar];
    parameter->type.width = r.width;

    if (r.stars > 1 || (r.stars == 1 && r.global == r.local))
        return refuse(&r, "must be a __global or a __local pointer, and not to a pointer");
    if (r.scalar < 0 && (r.stars == 0 || r.local))
        return refuse(&r, "must have an integer type, float, double, or a vector of 2 or 4 of them");
    if (r.stars)
        parameter->role = r.global ? HD_GLOBAL : HD_LOCAL;
    else if (parameter->type.form != HD_REAL && r.width == 1)
        find_described(outline, parameter);
    if (parameter->role != HD_EXTENT && parameter->role != HD_PACKED)
        parameter->argument = outline->argument_count++;
    return 0;
}

int hd_read_parameters(hd_outline *outline)
{
    const hd_token *first = outline->kernel->name + 2, *end = first;
    size_t count = 1;
    for (; *end->at != ')'; end++) {
        if (end->directive || end[-1].directive || *end->at == '(' || !end->length)
            return hd_fail_at(&outline->tokens, end, "a kernel's parameters cannot hold '%.*s'",
                              HD_SPELLING(end));
        count += *end->at == ',';
    }
    outline->parameters_end = end;
    outline->parameters = calloc(count < HD_MAX_PARAMETERS ? count : HD_MAX_PARAMETERS, sizeof(hd_parameter));
    if (!outline->parameters)
        return hd_no_memory();
    if (first == end || (first + 1 == end && hd_token_is(first, "void")))
        return 0;
    int status = 0;
    for (const hd_token *token = first; token <= end && !status; token++) {
        if (token == end || *token->at == ',') {
            status = read_parameter(outline, first, token);
            first = token + 1;
        }
    }
    return status;
}

int hd_match_parameters(const hd_outline *outline, const char *list)
{
    hd_tokens given;
    int status = hd_tokenise(list, &given);
    if (status)
        return status;
    const hd_token *own = outline->kernel->name + 1, *token = given.first;
    while (own <= outline->parameters_end && hd_token_compare(own, token) == 0)
        own++, token++;
    if (own <= outline->parameters_end)
        status =
            hd_fail_at(&outline->tokens, own, "the parameters have '%.*s' where the native form has '%.*s'",
                       HD_SPELLING(own), HD_SPELLING(token));
    free(given.first);
    return status;
}
