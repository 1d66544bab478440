#include "compile.h"

#include <limits.h>

#include "cuda/kernel/cuda_prelude.h"

__extension__ static const char prelude[] = CUDA_PRELUDE;

/* `__local` says where a variable lives, unless a * follows: then it says where a pointer points. */
static bool qualifies_pointer(const hd_token *qualifier)
{
    const hd_token *token = qualifier;
    while (token->word && token[1].directive == (token->directive ? token->directive + 1 : 0))
        token++;
    return *token->at == '*';
}

static const char *respell(const hd_token *word)
{
#define RENAMED(keyword)             \
    {                                \
#keyword, "heddle_" #keyword \
    }
    static const char *const spellings[][2] = {{"restrict", "__restrict__"},
                                               /* Names that C leaves free. */
                                               RENAMED(catch),
                                               RENAMED(class),
                                               RENAMED(delete),
                                               RENAMED(explicit),
                                               RENAMED(friend),
                                               RENAMED(mutable),
                                               RENAMED(namespace),
                                               RENAMED(new),
                                               RENAMED(operator),
                                               RENAMED(protected),
                                               RENAMED(public),
                                               RENAMED(template),
                                               RENAMED(this),
                                               RENAMED(throw),
                                               RENAMED(try),
                                               RENAMED(typename),
                                               RENAMED(using),
                                               RENAMED(virtual)};
    if (hd_token_qualifies(word, "__global") || hd_token_qualifies(word, "__private"))
        return "";
    if (hd_token_qualifies(word, "__local"))
        return qualifies_pointer(word) ? "" : "__shared__";
    if (hd_token_qualifies(word, "__constant"))
        return hd_token_is(word + 1, "const") || hd_token_is(word - 1, "const") ? "" : "const";
    if (CHAR_MIN == 0 && hd_is_plain_char(word)) /* NVRTC's char is the host's */
        return "signed char";
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (hd_token_is(word, spellings[i][0]))
            return spellings[i][1];
    return NULL;
}

static void open_kernel(hd_text *out, const hd_outline *outline, const void *context);
static const hd_dialect dialect = {open_kernel, respell};

static void open_kernel(hd_text *out, const hd_outline *outline, const void *context)
{
    const heddle_kernel *spec = context;
    hd_text_put(out, " extern \"C\" __global__ void ");
    if (spec->launch != HEDDLE_RANGE)
        hd_text_put(out, "__launch_bounds__(HEDDLE_GROUP_ITEMS) ");
    hd_text_print(out, HD_CUDA_ENTRY_PREFIX "%.*s(", HD_SPELLING(outline->kernel->name));
    for (int i = 0; i < outline->parameter_count; i++) {
        if (outline->parameters[i].role == HD_LOCAL)
            hd_text_print(out, "size_t heddle_offset%d", i);
        else
            hd_write_declaration(out, &outline->parameters[i], &dialect);
        hd_text_put(out, ", ");
    }
    hd_text_put(out, "size_t heddle_range0, size_t heddle_range1, size_t heddle_range2, "
                     "size_t heddle_origin0, size_t heddle_origin1, size_t heddle_origin2) {");
    for (int i = 0; i < outline->parameter_count; i++) {
        if (outline->parameters[i].role == HD_LOCAL) {
            hd_write_declaration(out, &outline->parameters[i], &dialect);
            hd_text_print(out, " = heddle_local_at{heddle_offset%d};", i);
        }
    }
    if (spec->launch == HEDDLE_RANGE)
        hd_text_put(out, HD_RANGE_GUARD);
}

void hd_cuda_translate(const hd_recipe *recipe, hd_text *source, hd_text *options)
{
    static const char needed[] = "-default-device\0-std=c++17";
    hd_text_add(options, needed, sizeof needed);
    hd_text_print(source, "#define HEDDLE_GROUP_ITEMS %zu\n#line 1 \"<heddle>\"\n",
                  hd_group_items(recipe->spec.group));
    hd_text_put(source, prelude);
    hd_write_complex(source, &recipe->outline);
    hd_rewrite(source, &recipe->outline, &dialect, &recipe->spec);
}
