/* The energy counters of NVIDIA's cards, through the management library that comes with their driver. */
#ifndef HD_NVML_H
#define HD_NVML_H

typedef struct hd_nvml hd_nvml;

typedef struct hd_card {
    struct nvmlDevice_st *handle; /* NULL if the library does not know it */
    double origin;                /* the joules on its counter when it was found, or NAN */
    double watts;                 /* its power limit, or NAN */
} hd_card;

/* NULL if the library is absent or does not start. The other functions take that, and give NAN. */
hd_nvml *hd_nvml_open(void);
void hd_nvml_close(hd_nvml *nvml);

/* The card at a PCI address such as "0000:3b:00.0", and its joules since then. Any thread. */
hd_card hd_nvml_card(const hd_nvml *nvml, const char *bus_id);
double hd_nvml_joules(const hd_nvml *nvml, hd_card card);

#endif
