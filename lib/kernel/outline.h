/* What Heddle reads from OpenCL C: its top-level items, one kernel's parameters, and what that kernel uses.
 * Everything else is left to the compilers. */
#ifndef HD_KERNEL_OUTLINE_H
#define HD_KERNEL_OUTLINE_H

#include "kernel/text.h"
#include "kernel/tokens.h"

/* OpenCL promises 1024 bytes of parameters, which is this many words. */
enum { HD_MAX_PARAMETERS = 128 };

enum hd_use {
    HD_USES_FP64 = 1 << 0,
    HD_USES_ATOMICS64 = 1 << 1,
    HD_USES_SUBGROUPS = 1 << 2,
    HD_USES_SHUFFLES = 1 << 3,
    HD_USES_BARRIERS = 1 << 4,
    HD_USES_LOCAL_MEMORY = 1 << 5,
    HD_USES_GROUP_IDS = 1 << 6,
    HD_USES_INCLUDE = 1 << 7,
    HD_USES_PLAIN_CHAR = 1 << 8
};

typedef struct hd_type {
    const char *name; /* of its scalar; NULL for void, a struct, or anything else of unknown size */
    enum { HD_OPAQUE, HD_SIGNED, HD_UNSIGNED, HD_REAL } form;
    size_t scalar_size, width;
} hd_type;

enum hd_role {
    HD_GLOBAL, /* a pointer to a datum */
    HD_LOCAL,  /* a pointer to local memory */
    HD_VALUE,
    HD_EXTENT, /* a field of an earlier pointer's view */
    HD_PACKED  /* whether an earlier pointer is to a packed image */
};

typedef struct hd_parameter {
    const hd_token *first, *name; /* its declaration, which ends with its name */
    enum hd_role role;
    hd_type type; /* of a pointer's elements */
    bool read_only, restricted;
    bool is_complex;   /* `type` is then the vector of its two parts */
    bool takes_object; /* a pointer that has an HD_PACKED */
    int argument;      /* the task's */
    int pointer;       /* the parameter that an HD_EXTENT or HD_PACKED describes */
    size_t field;      /* an HD_EXTENT's offset in heddle_view */
} hd_parameter;

/* A function, a prototype, a macro or another declaration. */
typedef struct hd_item {
    const hd_token *first, *end;
    const hd_token *name;   /* NULL where none is needed */
    const hd_token *body;   /* the { of a function */
    const hd_token *kernel; /* the __kernel of a kernel */
    enum { HD_FUNCTION, HD_MACRO, HD_TYPE, HD_OTHER } sort;
    bool reached; /* from the kernel */
} hd_item;

typedef struct hd_outline {
    hd_text text;
    hd_tokens tokens;
    hd_item *items; /* all but the macros are in the text's order */
    size_t item_count, item_room;
    hd_item **by_name;
    size_t named_count;

    const hd_item *kernel;
    const hd_token *parameters_end; /* the ) */
    hd_parameter *parameters;
    int parameter_count, argument_count;
    unsigned uses;
    const hd_token *stray_id; /* a get_global_id or get_global_size in a helper function */
} hd_outline;

/* Reads outline->text, the only field set so far. Call hd_outline_free() whatever it returns. */
int hd_outline_read(hd_outline *outline, const char *kernel);
void hd_outline_free(hd_outline *outline);

/* Whether a word is a `char` with no `signed` or `unsigned` beside it. */
bool hd_is_plain_char(const hd_token *word);

/* Whether a word is complex_float or complex_double, and the text does not define that name for itself. */
bool hd_is_complex_type(const hd_outline *outline, const hd_token *word);

/* The place in `by_name` of the first item of that name, or of a later name. */
size_t hd_outline_find(const hd_outline *outline, const hd_token *name);

/* In parameters.c. The second checks that a parameter list, with its parentheses, is the kernel's. */
int hd_read_parameters(hd_outline *outline);
int hd_match_parameters(const hd_outline *outline, const char *list);

/* How a target spells what OpenCL C spells otherwise, or needs more of. */
typedef struct hd_dialect {
    /* Writes the kernel's head, its {, and what must precede its first statement, all on one line. */
    void (*open_kernel)(hd_text *out, const hd_outline *outline, const void *context);
    /* Optional. Another spelling for a word, or NULL. */
    const char *(*respell)(const hd_token *word);
} hd_dialect;

/* Writes the text without the functions that the kernel does not reach. Every line keeps its number. */
void hd_rewrite(hd_text *out, const hd_outline *outline, const hd_dialect *dialect, const void *context);
/* Writes the complex types and their functions, if the text needs them. */
void hd_write_complex(hd_text *out, const hd_outline *outline);
void hd_write_declaration(hd_text *out, const hd_parameter *parameter, const hd_dialect *dialect);
void hd_write_type(hd_text *out, const hd_type *type);

#endif
