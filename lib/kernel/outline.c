#include "kernel/outline.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"

static const hd_token *skip_directives(const hd_token *token)
{
    while (token->directive)
        token++;
    return token;
}

/* Reads one item that is no directive. A function is known by a parenthesis after a name. */
static int read_item(const hd_outline *outline, const hd_token *first, hd_item *item)
{
    *item = (hd_item){.first = first, .sort = hd_token_is(first, "typedef") ? HD_TYPE : HD_OTHER};
    const hd_token *previous = first, *token = first;
    bool initialised = false, ended = false;
    int depth = 0;
    for (; token->length && !ended; previous = token, token = skip_directives(token + 1)) {
        char c = *token->at;
        if (depth == 0 && hd_token_qualifies(token, "__kernel")) {
            item->kernel = token;
        } else if (depth == 0 && c == '(' && previous->word && !hd_token_is(previous, "__attribute__") &&
                   item->sort == HD_OTHER && !initialised) {
            item->sort = HD_FUNCTION;
            item->name = previous;
        } else if (depth == 0 && c == '{' && item->sort == HD_FUNCTION) {
            item->body = token;
        } else if (depth == 0 && c == '{' && item->sort == HD_OTHER && hd_token_is(first, "struct")) {
            item->sort = HD_TYPE;
            item->name = previous;
        } else if (depth == 0 && c == ';' && item->sort == HD_TYPE && !item->name) {
            item->name = previous;
        }
        initialised |= depth == 0 && c == '=';
        depth += (c == '(' || c == '{' || c == '[') - (c == ')' || c == '}' || c == ']');
        ended = depth < 0 || (depth == 0 && (c == ';' || (c == '}' && item->body)));
        if (depth == 0 && c == ')' && item->name == first) { /* no return type: a macro's invocation */
            *item = (hd_item){.first = first, .sort = HD_OTHER};
            ended = true;
        }
    }
    item->end = previous + 1;
    if (depth < 0)
        return hd_fail_at(&outline->tokens, previous, "'%c' closes nothing", *previous->at);
    if (depth > 0)
        return hd_fail_at(&outline->tokens, first, "a bracket in what begins here is never closed");
    return 0;
}

static hd_item *new_item(hd_outline *outline)
{
    if (outline->item_count == outline->item_room)
        outline->items = hd_array_grown(outline->items, &outline->item_room, outline->item_count + 1,
                                        sizeof *outline->items);
    return outline->item_count < outline->item_room ? &outline->items[outline->item_count++] : NULL;
}

static int read_items(hd_outline *outline)
{
    for (const hd_token *token = skip_directives(outline->tokens.first); token->length;) {
        hd_item *item = new_item(outline);
        if (!item)
            return hd_no_memory();
        int status = read_item(outline, token, item);
        if (status)
            return status;
        token = skip_directives(item->end);
    }
    for (const hd_token *token = outline->tokens.first; token->length; token++) {
        if (token->directive == 2 && hd_token_is(token, "include"))
            outline->uses |= HD_USES_INCLUDE;
        if (token->directive != 3 || !hd_token_is(token - 1, "define"))
            continue;
        hd_item *item = new_item(outline);
        if (!item)
            return hd_no_memory();
        *item = (hd_item){.first = token, .end = token, .name = token, .sort = HD_MACRO};
        while (item->end->directive >= 3)
            item->end++;
    }
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    const hd_item *x = *(hd_item *const *)a, *y = *(hd_item *const *)b;
    int order = hd_token_compare(x->name, y->name);
    return order ? order : (x > y) - (x < y);
}

static int index_items(hd_outline *outline)
{
    outline->by_name = calloc(outline->item_count + 1, sizeof *outline->by_name);
    if (!outline->by_name)
        return hd_no_memory();
    for (size_t i = 0; i < outline->item_count; i++)
        if (outline->items[i].name)
            outline->by_name[outline->named_count++] = &outline->items[i];
    qsort(outline->by_name, outline->named_count, sizeof *outline->by_name, compare_names);
    return 0;
}

size_t hd_outline_find(const hd_outline *outline, const hd_token *name)
{
    size_t low = 0, high = outline->named_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (hd_token_compare(outline->by_name[middle]->name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool hd_is_complex_type(const hd_outline *outline, const hd_token *word)
{
    if (!hd_token_among(word, " complex_float complex_double "))
        return false;
    size_t place = hd_outline_find(outline, word);
    return place == outline->named_count || hd_token_compare(outline->by_name[place]->name, word) != 0;
}

static int fail_absent(const hd_outline *outline, const char *name)
{
    hd_text others = {0};
    for (size_t i = 0; i < outline->item_count && others.length < 200; i++)
        if (outline->items[i].kernel && outline->items[i].name)
            hd_text_print(&others, "%s%.*s", others.length ? ", " : "", HD_SPELLING(outline->items[i].name));
    heddle_fail(HEDDLE_BAD_ARGUMENT, "the source has no '__kernel void %s(...)'; it has %s", name,
                others.bytes ? others.bytes : "no kernel");
    hd_text_free(&others);
    return HEDDLE_BAD_ARGUMENT;
}

static int find_kernel(hd_outline *outline, const char *name)
{
    for (size_t i = 0; i < outline->item_count; i++) {
        const hd_item *item = &outline->items[i];
        if (!item->kernel || item->sort != HD_FUNCTION || item->kernel > item->name ||
            !hd_token_is(item->name, name))
            continue;
        if (outline->kernel && outline->kernel->body && item->body)
            return hd_fail_at(&outline->tokens, item->name, "the kernel is defined a second time");
        if (!outline->kernel || item->body)
            outline->kernel = item;
    }
    return outline->kernel ? 0 : fail_absent(outline, name);
}

/* No word is the first token, which is the # of a #line. */
bool hd_is_plain_char(const hd_token *word)
{
    if (!hd_token_is(word, "char"))
        return false;
    const hd_token *before = word - 1, *after = word + 1;
    while (hd_token_among(before, " const volatile "))
        before--;
    while (hd_token_among(after, " const volatile "))
        after++;
    return !hd_token_among(before, " signed unsigned ") && !hd_token_among(after, " signed unsigned ");
}

static unsigned use_of(const hd_token *word)
{
    if (hd_is_plain_char(word))
        return HD_USES_PLAIN_CHAR;
    if (hd_token_among(word, " double double2 double4 as_double complex_double "))
        return HD_USES_FP64;
    if (hd_token_is(word, "atomic_add_double"))
        return HD_USES_FP64 | HD_USES_ATOMICS64;
    if (hd_token_among(word, " atom_add atom_sub atom_and atom_or atom_xor atom_xchg atom_cmpxchg atom_inc "
                             "atom_dec atom_min atom_max "))
        return HD_USES_ATOMICS64;
    if (hd_token_starts(word, "sub_group_shuffle"))
        return HD_USES_SUBGROUPS | HD_USES_SHUFFLES;
    if (hd_token_among(word, " get_sub_group_size get_sub_group_id get_num_sub_groups get_sub_group_local_id "
                             "sub_group_all sub_group_any sub_group_broadcast sub_group_reduce_add "))
        return HD_USES_SUBGROUPS;
    if (hd_token_is(word, "barrier"))
        return HD_USES_BARRIERS;
    if (hd_token_qualifies(word, "__local"))
        return HD_USES_LOCAL_MEMORY;
    if (hd_token_among(word, " get_local_id get_local_size get_group_id get_num_groups "))
        return HD_USES_GROUP_IDS;
    return 0;
}

typedef struct search {
    hd_outline *outline;
    hd_item **waiting;
    size_t count;
    int pastes;
} search;

static void reach(search *s, hd_item *item)
{
    if (!item->reached)
        s->waiting[s->count++] = item;
    item->reached = true;
}

static int follow_word(search *s, const hd_item *item, const hd_token *word)
{
    hd_outline *outline = s->outline;
    outline->uses |= use_of(word);
    if (item->body && item != outline->kernel && hd_token_among(word, " get_global_id get_global_size "))
        outline->stray_id = word;
    for (size_t i = hd_outline_find(outline, word); i < outline->named_count; i++) {
        hd_item *named = outline->by_name[i];
        if (hd_token_compare(named->name, word) != 0 || named->reached)
            break;
        if (!named->kernel)
            reach(s, named);
        else if (word != item->name && hd_token_is(word + 1, "("))
            return hd_fail_at(&outline->tokens, word, "a kernel cannot be called; use a helper function");
        else
            break;
    }
    return 0;
}

static bool is_parameter_of(const hd_item *macro, const hd_token *word)
{
    for (const hd_token *token = macro->name + 1; token < macro->end && *token->at != ')'; token++)
        if (hd_token_compare(token, word) == 0)
            return true;
    return hd_token_is(word, "__VA_ARGS__");
}

/* A ## can make any name that has its fixed side in it. The last that is followed stands for all the rest. */
static void follow_paste(search *s, const hd_item *macro, const hd_token *left, const hd_token *right)
{
    enum { MAX_PASTES = 256 };
    if (++s->pastes > MAX_PASTES)
        return;
    const hd_token *fixed = !is_parameter_of(macro, left)    ? left
                            : !is_parameter_of(macro, right) ? right
                                                             : NULL;
    for (size_t i = 0; i < s->outline->named_count; i++) {
        hd_item *item = s->outline->by_name[i];
        if (!item->kernel && (!fixed || s->pastes == MAX_PASTES ||
                              memmem(item->name->at, item->name->length, fixed->at, fixed->length)))
            reach(s, item);
    }
}

static int follow_item(search *s, const hd_item *item)
{
    for (const hd_token *token = item->first; token < item->end; token++) {
        int status = token->word ? follow_word(s, item, token) : 0;
        if (status)
            return status;
        if (item->sort == HD_MACRO && *token->at == '#' && *token[1].at == '#' && token + 2 < item->end)
            follow_paste(s, item, token - 1, token + 2);
    }
    return 0;
}

/* One file can hold kernels for unlike devices, so only what this kernel reaches counts as used. */
static int find_uses(hd_outline *outline)
{
    search s = {.outline = outline, .waiting = calloc(outline->item_count + 1, sizeof *s.waiting)};
    if (!s.waiting)
        return hd_no_memory();
    for (size_t i = 0; i < outline->item_count; i++)
        if (outline->items[i].sort == HD_OTHER || &outline->items[i] == outline->kernel)
            reach(&s, &outline->items[i]);
    int status = 0;
    while (s.count && !status)
        status = follow_item(&s, s.waiting[--s.count]);
    free(s.waiting);
    return status;
}

int hd_outline_read(hd_outline *outline, const char *kernel)
{
    if (outline->text.failed)
        return hd_no_memory();
    int status = hd_tokenise(outline->text.bytes, &outline->tokens);
    if (!status)
        status = read_items(outline);
    if (!status)
        status = index_items(outline);
    if (!status)
        status = find_kernel(outline, kernel);
    if (!status)
        status = hd_read_parameters(outline);
    return status ? status : find_uses(outline);
}

void hd_outline_free(hd_outline *outline)
{
    hd_text_free(&outline->text);
    free(outline->tokens.first);
    free(outline->items);
    free(outline->by_name);
    free(outline->parameters);
    *outline = (hd_outline){0};
}
