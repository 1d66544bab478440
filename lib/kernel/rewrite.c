/* Writes a kernel's text out again for one target's compiler. */
#include "kernel/outline.h"

#include "kernel/complex_prelude.h"

typedef struct writer {
    hd_text *out;
    const hd_dialect *dialect;
    const hd_token *next;
    const char *copied; /* all text before this has been dealt with */
} writer;

static void write_token(hd_text *out, const hd_token *token, const hd_dialect *dialect)
{
    const char *other = token->word && dialect->respell ? dialect->respell(token) : NULL;
    if (other)
        hd_text_put(out, other);
    else
        hd_text_add(out, token->at, token->length);
}

/* Comments and directives stay in any case, so that lines keep their numbers and conditions their ends. */
static void advance(writer *w, const hd_token *end, bool keep)
{
    for (; w->next < end; w->next++) {
        hd_text_add(w->out, w->copied, (size_t)(w->next->at - w->copied));
        if (keep || w->next->directive)
            write_token(w->out, w->next, w->dialect);
        w->copied = w->next->at + w->next->length;
    }
}

void hd_rewrite(hd_text *out, const hd_outline *outline, const hd_dialect *dialect, const void *context)
{
    writer w = {out, dialect, outline->tokens.first, outline->text.bytes};
    for (const hd_item *item = outline->items; item < outline->items + outline->item_count; item++) {
        if (item->sort != HD_FUNCTION)
            continue;
        advance(&w, item->first, true);
        if (item == outline->kernel) {
            advance(&w, item->body + 1, false);
            dialect->open_kernel(out, outline, context);
        }
        advance(&w, item->end, item->reached);
    }
    advance(&w, outline->tokens.end, true);
    hd_text_put(out, "\n");
}

void hd_write_complex(hd_text *out, const hd_outline *outline)
{
    __extension__ static const char text[] = COMPLEX_PRELUDE;
    const hd_token *token = outline->tokens.first;
    while (token < outline->tokens.end && !hd_is_complex_type(outline, token))
        token++;
    if (token < outline->tokens.end)
        hd_text_put(out, text);
}

void hd_write_declaration(hd_text *out, const hd_parameter *parameter, const hd_dialect *dialect)
{
    for (const hd_token *token = parameter->first; token <= parameter->name; token++) {
        hd_text_put(out, " ");
        write_token(out, token, dialect);
    }
}

void hd_write_type(hd_text *out, const hd_type *type)
{
    hd_text_put(out, type->name);
    if (type->width > 1)
        hd_text_print(out, "%zu", type->width);
}
