/* The parsers that the table of options names. Each gives NULL, or what it expected. */
#ifndef HD_VALUES_H
#define HD_VALUES_H

#include "base/options.h"

const char *hd_value_text(const char *text, hd_option_text *value);
const char *hd_value_count(const char *text, hd_option_count *value);
const char *hd_value_positive(const char *text, hd_option_positive *value);
const char *hd_value_features(const char *text, hd_option_features *value);
const char *hd_value_size(const char *text, hd_option_size *value);
const char *hd_value_flag(const char *text, hd_option_flag *value);
const char *hd_value_real(const char *text, hd_option_real *value);
const char *hd_value_error(const char *text, hd_option_error *value);
const char *hd_value_number(const char *text, hd_option_number *value);

/* strtod() with a decimal point, whatever the program's locale. */
double hd_parse_real(const char *text, char **end);

#endif
