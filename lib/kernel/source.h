/* Turns what the program gives as a heddle_source into text for a compiler. */
#ifndef HD_KERNEL_SOURCE_H
#define HD_KERNEL_SOURCE_H

#include <heddle/kernel.h>

#include "kernel/text.h"

/* Adds the bytes of a source or an image, as they are. */
int hd_source_load(hd_text *out, const heddle_source *source);

/* Adds a source as text with plain line ends, after a #line that names its place. The preprocessor makes one
 * line of an inline kernel; `restore_lines` looks for its line breaks in the program's source file. */
int hd_source_add(hd_text *out, const heddle_source *source, bool restore_lines);

/* Whether a text may #include a file, which a cache's key would not cover. */
bool hd_source_includes(const char *text);

/* Adds a #define for each -D among the options. */
void hd_source_define(hd_text *out, const char *options);

/* Adds each option that begins with `prefix` or -I, and `separator` after it. */
void hd_source_select_options(hd_text *out, const char *options, const char *prefix, char separator);

/* Refuses an option that no compiler would get. */
int hd_source_check_options(const char *options);

#endif
