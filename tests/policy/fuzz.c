/* A libFuzzer target for the reader of schedules. Every row that it accepts must be there to claim. */
#include <stdlib.h>
#include <string.h>

#include "../../sched/support/schedule_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    hd_schedule schedule = {.text = {malloc(count + 1), count, count + 1}};
    memcpy(schedule.text.at, bytes, count);
    if (hd_schedule_parse(&schedule, "input", 4) == 0)
        for (size_t i = 0; i < schedule.rows.count; i++)
            if (hd_schedule_claim(&schedule, schedule.rows.at[i].task) != &schedule.rows.at[i])
                abort();
    hd_schedule_free(&schedule);
    return 0;
}
