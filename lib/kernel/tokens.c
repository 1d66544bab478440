#include "kernel/tokens.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"

typedef struct scanner {
    const char *at;
    uint32_t line, directive;
    bool line_begins;
} scanner;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Bytes above ASCII are parts of UTF-8 letters. The locale has no say. */
static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (unsigned char)c >= 0x80;
}

static bool skip_continuation(scanner *s)
{
    if (s->at[0] != '\\' || s->at[1] != '\n')
        return false;
    s->at += 2;
    s->line++;
    return true;
}

static void skip_space(scanner *s)
{
    while (*s->at) {
        if (skip_continuation(s))
            continue;
        if (*s->at == '\n') {
            *s = (scanner){s->at + 1, s->line + 1, 0, true};
        } else if (strchr(" \t\r\f\v", *s->at)) {
            s->at++;
        } else if (s->at[0] == '/' && s->at[1] == '/') {
            while (*s->at && *s->at != '\n')
                if (!skip_continuation(s))
                    s->at++;
        } else if (s->at[0] == '/' && s->at[1] == '*') {
            for (s->at += 2; *s->at && (s->at[0] != '*' || s->at[1] != '/'); s->at++)
                s->line += *s->at == '\n';
            s->at += *s->at ? 2 : 0;
        } else {
            return;
        }
    }
}

static const char *token_end(const char *at)
{
    char first = *at++;
    if (is_letter(first) || is_digit(first)) {
        while (is_letter(*at) || is_digit(*at) || (is_digit(first) && *at == '.'))
            at++;
    } else if (first == '"' || first == '\'') {
        while (*at && *at != first && *at != '\n')
            at += *at == '\\' && at[1] && at[1] != '\n' ? 2 : 1;
        at += *at == first;
    }
    return at;
}

static hd_token next_token(scanner *s)
{
    skip_space(s);
    if (!*s->at)
        return (hd_token){.at = s->at, .line = s->line};
    if (s->directive || (s->line_begins && *s->at == '#'))
        s->directive++;
    const char *start = s->at;
    s->at = token_end(start);
    s->line_begins = false;
    return (hd_token){start, (uint32_t)(s->at - start), s->line, s->directive, is_letter(*start)};
}

int hd_tokenise(const char *text, hd_tokens *tokens)
{
    const scanner start = {text, 1, 0, true};
    size_t count = 0;
    for (scanner s = start; next_token(&s).length;)
        count++;
    tokens->first = calloc(count + 1, sizeof *tokens->first);
    if (!tokens->first)
        return hd_no_memory();
    tokens->end = tokens->first + count;
    scanner s = start;
    for (size_t i = 0; i <= count; i++)
        tokens->first[i] = next_token(&s);
    return 0;
}

bool hd_token_among(const hd_token *token, const char *words)
{
    for (const char *at = words; token->word && (at = strchr(at, *token->at)); at++)
        if (at[-1] == ' ' && strncmp(at, token->at, token->length) == 0 && at[token->length] == ' ')
            return true;
    return false;
}

int hd_token_compare(const hd_token *a, const hd_token *b)
{
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return memcmp(a->at, b->at, a->length);
}

unsigned long hd_locate(const hd_tokens *tokens, unsigned long line, hd_token *file)
{
    unsigned long own = line;
    *file = (hd_token){.at = "source", .length = 6};
    for (const hd_token *t = tokens->first; t + 2 < tokens->end && t->line < line; t++) {
        if (t->directive != 2 || !hd_token_is(t, "line"))
            continue;
        own = strtoul(t[1].at, NULL, 10) + line - t->line - 1;
        if (t[2].directive == 4 && t[2].length >= 2)
            *file = (hd_token){.at = t[2].at + 1, .length = t[2].length - 2};
    }
    return own;
}

int hd_fail_at(const hd_tokens *tokens, const hd_token *token, const char *format, ...)
{
    hd_token file;
    unsigned long line = hd_locate(tokens, token->line, &file);
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    heddle_fail(HEDDLE_BAD_ARGUMENT, "%.*s:%lu: %s", HD_SPELLING(&file), line, message);
    return HEDDLE_BAD_ARGUMENT;
}
