/* A libFuzzer target for machine files. */
#include <stdlib.h>
#include <string.h>

#include "sim/machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hd_sim_machine machine;
    if (hd_sim_machine_parse(&machine, strndup((const char *)data, size)) == 0)
        for (int group = 1; group < machine.memory_groups; group++)
            if (!hd_sim_machine_link(&machine, (hd_site){0, 0}, (hd_site){group, 0}))
                abort();
    hd_sim_machine_free(&machine);
    return 0;
}
