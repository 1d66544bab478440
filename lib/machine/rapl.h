/* The energy counters of the processors' packages, which Linux offers through its powercap files. */
#ifndef HD_RAPL_H
#define HD_RAPL_H

typedef struct hd_rapl hd_rapl;

/* NULL if the folder has no packages. The other functions take that, and give NAN. */
hd_rapl *hd_rapl_open(const char *folder);
void hd_rapl_close(hd_rapl *rapl);

/* Of all packages together: joules since the opening, and the power limit. NAN unless all can be read, and
 * most systems let only root read the first. Any thread. */
double hd_rapl_joules(hd_rapl *rapl);
double hd_rapl_watts(const hd_rapl *rapl);

#endif
