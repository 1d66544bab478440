/* A stand-in for NVIDIA's management library, with one card that answers to any address. */
#ifndef TESTS_NVML_STAND_IN_H
#define TESTS_NVML_STAND_IN_H

#include <stdbool.h>

typedef struct nvmlDevice_st {
    int starts; /* that have not been shut down */
    bool has_counter;
    unsigned long long millijoules;
    unsigned milliwatts;
    char bus_id[32]; /* that was last asked for */
} nvml_card;

extern nvml_card the_card;

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvml_card **card);
int nvmlDeviceGetTotalEnergyConsumption(nvml_card *card, unsigned long long *count);
int nvmlDeviceGetEnforcedPowerLimit(nvml_card *card, unsigned *limit);

#endif
