#include "kernel/source.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"
#include "kernel/tokens.h"

enum { MAX_TEXT_MIB = 16, MAX_IMAGE_MIB = 256 };

static const char *name_of(const heddle_source *source)
{
    return source->file ? source->file : "source";
}

static int load(hd_text *out, const heddle_source *source, int limit_mib)
{
    size_t limit = (size_t)limit_mib << 20;
    int error = EFBIG;
    if (source->text) {
        size_t bytes = source->bytes ? source->bytes : strlen(source->text);
        if (bytes <= limit) {
            hd_text_add(out, source->text, bytes);
            error = out->failed ? ENOMEM : 0;
        }
    } else if (source->file) {
        error = hd_text_read(out, source->file, limit);
    } else {
        heddle_fail(HEDDLE_BAD_ARGUMENT, "a source has neither a text nor a file");
        return HEDDLE_BAD_ARGUMENT;
    }
    if (error == ENOMEM)
        return hd_no_memory();
    if (error == EFBIG)
        return heddle_fail(HEDDLE_BAD_ARGUMENT, "%s is over the limit of %d MiB", name_of(source), limit_mib);
    char reason[128];
    if (error)
        return heddle_fail(HEDDLE_IO_ERROR, "cannot read %s: %s", name_of(source),
                           strerror_r(error, reason, sizeof reason));
    return 0;
}

int hd_source_load(hd_text *out, const heddle_source *source)
{
    return load(out, source, MAX_IMAGE_MIB);
}

static void add_place(hd_text *out, const heddle_source *source, size_t line)
{
    hd_text_print(out, "\n#line %zu \"", line ? line : 1);
    for (const char *c = name_of(source); *c; c++) {
        if (*c == '"' || *c == '\\')
            hd_text_put(out, "\\");
        hd_text_add(out, (unsigned char)*c < ' ' ? "?" : c, 1);
    }
    hd_text_put(out, "\"\n");
}

/* Gives each token of `own` the line that it has in `file`, if they are found from there on. The commas
 * between a macro's arguments are only in the file. */
static bool match_lines(hd_token *own, const hd_token *file)
{
    for (; own->length; own++, file++) {
        if (*file->at == ',' && *own->at != ',')
            file++;
        if (hd_token_compare(own, file) != 0)
            return false;
        own->line = file->line;
    }
    return true;
}

/* Compilers differ on which line of a macro's invocation __LINE__ is, so any will do. */
static bool find_lines(hd_token *own, const hd_token *last, const hd_tokens *file, size_t line)
{
    for (const hd_token *start = file->first + 2; start < file->end && start[-2].line <= line; start++) {
        if (!hd_token_among(start - 2, " HEDDLE_KERNEL HEDDLE_SOURCE "))
            continue;
        const hd_token *text =
            hd_token_is(start - 2, "HEDDLE_SOURCE") && start + 2 < file->end ? start + 2 : start;
        if (match_lines(own, text) && last->line + 1 >= line)
            return true;
    }
    return false;
}

static bool add_restored(hd_text *out, const heddle_source *source, const char *text)
{
    hd_text program = {0};
    hd_tokens own = {0}, file = {0};
    bool found = source->file && source->line && !strchr(text, '\n') &&
                 hd_text_read(&program, source->file, (size_t)MAX_TEXT_MIB << 20) == 0 &&
                 hd_tokenise(program.bytes, &file) == 0 && hd_tokenise(text, &own) == 0 &&
                 own.end - own.first > 2 && file.end - file.first > 2;
    if (found) {
        /* HEDDLE_KERNEL() adds these two words itself. */
        hd_token *first = own.first + (strncmp(text, "__kernel void ", 14) == 0 ? 2 : 0);
        found = find_lines(own.first, own.end - 1, &file, source->line) ||
                find_lines(first, own.end - 1, &file, source->line);
        if (found) {
            add_place(out, source, first->line);
            for (const hd_token *token = first + 1; token < own.end; token++) {
                hd_text_add(out, text, (size_t)(token->at - text));
                text = token->at;
                for (uint32_t line = token[-1].line; line < token->line; line++)
                    hd_text_put(out, "\n");
            }
            hd_text_put(out, text);
        }
    }
    free(own.first);
    free(file.first);
    hd_text_free(&program);
    return found;
}

static void add_lines(hd_text *out, const char *text)
{
    while (*text) {
        size_t count = strcspn(text, "\r");
        hd_text_add(out, text, count);
        text += count;
        if (*text && *++text != '\n')
            hd_text_put(out, "\n");
    }
}

int hd_source_add(hd_text *out, const heddle_source *source, bool restore_lines)
{
    hd_text loaded = {0};
    int status = load(&loaded, source, MAX_TEXT_MIB);
    if (!status && loaded.bytes) {
        const char *text = loaded.bytes + (strncmp(loaded.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
        if (strlen(loaded.bytes) + 1 < loaded.length) {
            status = heddle_fail(HEDDLE_BAD_ARGUMENT, "%s has zero bytes, so it is not text in UTF-8",
                                 name_of(source));
        } else if (!restore_lines || !add_restored(out, source, text)) {
            add_place(out, source, source->line);
            add_lines(out, text);
        }
        hd_text_put(out, "\n");
    }
    hd_text_free(&loaded);
    return !status && out->failed ? hd_no_memory() : status;
}

bool hd_source_includes(const char *text)
{
    for (const char *hash = text; (hash = strchr(hash, '#')); hash++)
        if (strncmp(hash + 1 + strspn(hash + 1, " \t"), "include", 7) == 0)
            return true;
    return false;
}

/* Options lie between spaces. As for a C compiler, the value of a -D or -I may stand apart. */
typedef struct option {
    const char *at, *value;
    size_t length, value_length; /* the first is that of "-D" or "-I" where there is a value */
} option;

static bool next_option(const char **options, option *found)
{
    static const char spaces[] = " \t\r\n";
    const char *at = *options ? *options + strspn(*options, spaces) : "";
    *found = (option){.at = at, .length = strcspn(at, spaces)};
    found->value = at + found->length;
    if (at[0] == '-' && (at[1] == 'D' || at[1] == 'I')) {
        found->length = 2;
        found->value = at + 2 + strspn(at + 2, spaces);
        found->value_length = strcspn(found->value, spaces);
    }
    *options = found->value + found->value_length;
    return *at != '\0';
}

static bool begins(const option *given, const char *prefix)
{
    return strncmp(given->at, prefix, strlen(prefix)) == 0;
}

void hd_source_define(hd_text *out, const char *options)
{
    for (option o; next_option(&options, &o);) {
        if (!begins(&o, "-D"))
            continue;
        const char *equals = memchr(o.value, '=', o.value_length), *end = o.value + o.value_length;
        if (equals)
            hd_text_print(out, "#define %.*s %.*s\n", (int)(equals - o.value), o.value,
                          (int)(end - equals - 1), equals + 1);
        else
            hd_text_print(out, "#define %.*s 1\n", (int)o.value_length, o.value);
    }
}

void hd_source_select_options(hd_text *out, const char *options, const char *prefix, char separator)
{
    for (option o; next_option(&options, &o);) {
        if (begins(&o, prefix) || begins(&o, "-I")) {
            hd_text_add(out, o.at, o.length);
            hd_text_add(out, o.value, o.value_length);
            hd_text_add(out, &separator, 1);
        }
    }
}

int hd_source_check_options(const char *options)
{
    for (option o; next_option(&options, &o);)
        if (!o.value_length && !begins(&o, "-cl-") && !begins(&o, "--"))
            return heddle_fail(HEDDLE_BAD_ARGUMENT,
                               "option '%.*s' is none of -DNAME=VALUE, -IFOLDER, OpenCL's -cl-... and "
                               "NVRTC's --...",
                               (int)o.length, o.at);
    return 0;
}
