#include "nvml_stand_in.h"

#include <stdio.h>

enum { UNINITIALISED = 1, NOT_SUPPORTED = 3 };

nvml_card the_card = {.has_counter = true, .millijoules = 123456789, .milliwatts = 700000};

int nvmlInit_v2(void)
{
    the_card.starts++;
    return 0;
}

int nvmlShutdown(void)
{
    the_card.starts--;
    return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvml_card **card)
{
    snprintf(the_card.bus_id, sizeof the_card.bus_id, "%s", bus_id);
    *card = &the_card;
    return the_card.starts ? 0 : UNINITIALISED;
}

int nvmlDeviceGetTotalEnergyConsumption(nvml_card *card, unsigned long long *count)
{
    *count = card->millijoules;
    return card->has_counter ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetEnforcedPowerLimit(nvml_card *card, unsigned *limit)
{
    *limit = card->milliwatts;
    return 0;
}
