#include "machine/nvml.h"

#include "base/thread.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Each function gives 0 for success. */
struct hd_nvml {
    void *library;
    int (*start)(void), (*stop)(void);
    int (*find)(const char *bus_id, struct nvmlDevice_st **card);
    int (*millijoules)(struct nvmlDevice_st *card, unsigned long long *count);
    int (*milliwatts)(struct nvmlDevice_st *card, unsigned *limit);
};

/* ISO C has no cast from dlsym()'s result to a function. */
static bool look_up(const hd_nvml *nvml, void *function, const char *name)
{
    void *found = dlsym(nvml->library, name);
    memcpy(function, &found, sizeof found);
    return found != NULL;
}

hd_nvml *hd_nvml_open(void)
{
    hd_nvml *nvml = calloc(1, sizeof *nvml);
    if (!nvml)
        return NULL;
    sigset_t signals;
    hd_block_signals(&signals); /* for any threads that it starts */
    bool started = (nvml->library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) &&
                   look_up(nvml, &nvml->start, "nvmlInit_v2") && look_up(nvml, &nvml->stop, "nvmlShutdown") &&
                   look_up(nvml, &nvml->find, "nvmlDeviceGetHandleByPciBusId_v2") &&
                   look_up(nvml, &nvml->millijoules, "nvmlDeviceGetTotalEnergyConsumption") &&
                   look_up(nvml, &nvml->milliwatts, "nvmlDeviceGetEnforcedPowerLimit") && nvml->start() == 0;
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    if (started)
        return nvml;
    if (nvml->library)
        dlclose(nvml->library);
    free(nvml);
    return NULL;
}

/* The library counts its starts, so the program's own use of it goes on. */
void hd_nvml_close(hd_nvml *nvml)
{
    if (!nvml)
        return;
    nvml->stop();
    dlclose(nvml->library);
    free(nvml);
}

hd_card hd_nvml_card(const hd_nvml *nvml, const char *bus_id)
{
    hd_card card = {0};
    unsigned limit;
    if (!nvml || !*bus_id || nvml->find(bus_id, &card.handle))
        return (hd_card){NULL, NAN, NAN};
    card.origin = hd_nvml_joules(nvml, card);
    card.watts = nvml->milliwatts(card.handle, &limit) ? NAN : limit / 1e3;
    return card;
}

double hd_nvml_joules(const hd_nvml *nvml, hd_card card)
{
    unsigned long long count;
    return !card.handle || nvml->millijoules(card.handle, &count) ? NAN : (double)count / 1e3 - card.origin;
}
