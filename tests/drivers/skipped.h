/* What a runtime says about a device that it does not use. */
#ifndef TESTS_SKIPPED_H
#define TESTS_SKIPPED_H

#include "suite.h"

/* The reason given for the first device with `part` in its name, or "". */
static inline const char *reason_for_skipping(const heddle_runtime *rt, const char *part)
{
    const char *name, *reason;
    for (int i = 0; (name = heddle_skipped_at(rt, i, &reason)); i++)
        if (strstr(name, part))
            return reason;
    return "";
}

#endif
