#include "run/submission.h"

#include <stdio.h>

int hd_submission_close(hd_submission *sub, int status)
{
    if (hd_likely(!status || !sub->sched.to_run.first)) {
        hd_submission_unlock(sub);
        return status;
    }
    char message[HD_MESSAGE_SIZE]; /* the tasks that now run may have errors of their own */
    snprintf(message, sizeof message, "%s", heddle_error());
    hd_submission_unlock(sub);
    return heddle_fail(status, "%s", message);
}
