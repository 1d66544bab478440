/* Makes allocations and thread creations fail, and counts leaks. The linker's --wrap sends them here. */
#ifndef TESTS_SCARCITY_H
#define TESTS_SCARCITY_H

#include <stdbool.h>

/* From now the `nth` request fails, and if `lasting`, so do the 200 after it. Check allocates too, so make no
 * assertion until scarcity_end(). */
void scarcity_begin(long nth, bool lasting);

typedef struct scarcity_report {
    bool struck;
    int leaks;
    const void *leaked_by; /* the caller that made one of them, for addr2line or a debugger */
} scarcity_report;
scarcity_report scarcity_end(void);

#endif
