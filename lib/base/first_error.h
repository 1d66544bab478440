/* The first failure of several steps that all have to be made. */
#ifndef HD_FIRST_ERROR_H
#define HD_FIRST_ERROR_H

#include <heddle.h>
#include <stdio.h>

typedef struct hd_first_error {
    int status; /* 0 to begin with */
    char message[1024];
} hd_first_error;

/* Keeps a status other than 0, with this thread's message, unless there is one already. */
static inline void hd_first_error_keep(hd_first_error *first, int status)
{
    if (status && !first->status) {
        first->status = status;
        snprintf(first->message, sizeof first->message, "%s", heddle_error());
    }
}

/* Gives its status, with its message set. */
static inline int hd_first_error_raise(const hd_first_error *first)
{
    return first->status ? heddle_fail(first->status, "%s", first->message) : 0;
}

#endif
