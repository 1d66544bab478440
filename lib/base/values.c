#include "base/values.h"

#include "base/words.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

double hd_parse_real(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* a static object: it cannot fail */
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

const char *hd_value_text(const char *text, hd_option_text *value)
{
    *value = text;
    return NULL;
}

const char *hd_value_number(const char *text, hd_option_number *value)
{
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno ? NULL : "a whole number, 0 or more";
}

const char *hd_value_count(const char *text, hd_option_count *value)
{
    uint64_t number;
    if (hd_same_word(text, "auto")) {
        *value = HD_AUTO;
        return NULL;
    }
    if (hd_value_number(text, &number) || number > INT_MAX)
        return "auto or a whole number, 0 or more";
    *value = (int)number;
    return NULL;
}

const char *hd_value_positive(const char *text, hd_option_positive *value)
{
    return hd_value_count(text, value) || *value < 1 || *value > 1024 ? "a whole number from 1 to 1024"
                                                                      : NULL;
}

const char *hd_value_features(const char *text, hd_option_features *value)
{
    static const char *const names[] = {"fp64", "subgroups", "spirv",
                                        "atomics64"}; /* as enum heddle_feature */
    *value = 0;
    while (*text) {
        size_t length = strcspn(text, "+, "), found = 0;
        while (found < 4 && (strlen(names[found]) != length || !hd_begins_with(text, names[found])))
            found++;
        if (found == 4)
            return "any of fp64, subgroups, spirv and atomics64, joined by +";
        *value |= 1U << found;
        text += length + strspn(text + length, "+, ");
    }
    return NULL;
}

bool hd_parse_size(const char *text, size_t *bytes)
{
    static const char prefixes[] = "kmgt";
    char *unit;
    double size = hd_parse_real(text, &unit);
    if (!isdigit((unsigned char)*text) && *text != '.')
        return false;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, hd_lower(*unit)) : NULL;
    if (prefix) {
        bool decimal = hd_same_word(++unit, "b");
        size *= pow(decimal ? 1000 : 1024, (double)(prefix - prefixes + 1));
        unit += hd_lower(*unit) == 'i';
    }
    if ((*unit && !hd_same_word(unit, "b")) || !(size < 0x1p62))
        return false;
    *bytes = (size_t)size;
    return true;
}

const char *hd_value_size(const char *text, hd_option_size *value)
{
    *value = SIZE_MAX;
    if (hd_same_word(text, "all") || (hd_parse_size(text, value) && *value > 0))
        return NULL;
    return "all, or a size above 0 such as 4096, 8MiB or 1.5GB";
}

const char *hd_value_flag(const char *text, hd_option_flag *value)
{
    return hd_parse_boolean(text, value) ? NULL : "on or off";
}

const char *hd_value_real(const char *text, hd_option_real *value)
{
    char *end;
    *value = hd_parse_real(text, &end);
    return end != text && !*end && isfinite(*value) && *value >= 0 ? NULL : "a number, 0 or more";
}

const char *hd_value_error(const char *text, hd_option_error *value)
{
    *value = INFINITY;
    return hd_same_word(text, "none") || (!hd_value_real(text, value) && *value <= 1e3)
               ? NULL
               : "none, or a number from 0 to 1000";
}
