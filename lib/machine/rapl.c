#include "machine/rapl.h"

#include "base/array.h"
#include "base/ticker.h"
#include "base/values.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

/* A counter wraps round after 65 kJ or more, which takes minutes even at full power. */
enum { POLL_MILLISECONDS = 20000 };

typedef struct package {
    int folder;          /* a descriptor */
    double range, count; /* in microjoules: where its counter wraps, and what it last showed */
} package;

struct hd_rapl {
    double watts;         /* the sum of the limits */
    hd_ticker ticker;     /* polls the counters */
    pthread_mutex_t lock; /* guards the rest */
    HD_ARRAY(package) packages;
    double joules; /* so far; NAN for good once a counter could not be read */
};

enum { TEXT_SIZE = 32 };

static bool read_text(int folder, const char *name, char text[static TEXT_SIZE])
{
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, TEXT_SIZE - 1);
    if (file >= 0)
        close(file);
    text[length > 0 ? length : 0] = 0;
    return length > 0;
}

static double read_number(int folder, const char *name)
{
    char text[TEXT_SIZE], *end = text;
    double number = read_text(folder, name, text) ? hd_parse_real(text, &end) : 0;
    return end > text ? number : NAN;
}

static double catch_up(hd_rapl *rapl)
{
    for (package *p = rapl->packages.at; p < rapl->packages.at + rapl->packages.count; p++) {
        double count = read_number(p->folder, "energy_uj");
        rapl->joules += (count - p->count + (isless(count, p->count) ? p->range : 0)) / 1e6;
        p->count = count;
    }
    return rapl->joules;
}

static void poll_counters(void *rapl)
{
    hd_rapl_joules(rapl);
}

/* The other zones are parts of a package, the whole platform, or a package again under "intel-rapl-mmio". */
static bool add_if_package(hd_rapl *rapl, DIR *zones, const char *zone)
{
    int folder = strncmp(zone, "intel-rapl:", strlen("intel-rapl:")) == 0
                     ? openat(dirfd(zones), zone, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                     : -1;
    char name[TEXT_SIZE];
    if (folder < 0)
        return true;
    bool is_package = read_text(folder, "name", name) && strncmp(name, "package", strlen("package")) == 0;
    package found = {folder, read_number(folder, "max_energy_range_uj"), read_number(folder, "energy_uj")};
    if (!is_package || !hd_array_append(rapl->packages, found)) {
        close(folder);
        return !is_package;
    }
    rapl->watts += read_number(folder, "constraint_0_power_limit_uw") / 1e6;
    return true;
}

hd_rapl *hd_rapl_open(const char *folder)
{
    hd_rapl *rapl = calloc(1, sizeof *rapl);
    if (!rapl)
        return NULL;
    pthread_mutex_init(&rapl->lock, NULL);
    DIR *zones = opendir(folder);
    bool whole = zones != NULL;
    for (const struct dirent *entry; whole && (entry = readdir(zones));)
        whole = add_if_package(rapl, zones, entry->d_name);
    if (zones)
        closedir(zones);
    if (!whole || !rapl->packages.count) {
        hd_rapl_close(rapl);
        return NULL;
    }
    if (!isnan(catch_up(rapl)) && !hd_ticker_start(&rapl->ticker, POLL_MILLISECONDS, poll_counters, rapl))
        rapl->joules = NAN;
    return rapl;
}

void hd_rapl_close(hd_rapl *rapl)
{
    if (!rapl)
        return;
    hd_ticker_stop(&rapl->ticker);
    for (size_t i = 0; i < rapl->packages.count; i++)
        close(rapl->packages.at[i].folder);
    pthread_mutex_destroy(&rapl->lock);
    free(rapl->packages.at);
    free(rapl);
}

double hd_rapl_joules(hd_rapl *rapl)
{
    if (!rapl)
        return NAN;
    pthread_mutex_lock(&rapl->lock);
    double joules = catch_up(rapl);
    pthread_mutex_unlock(&rapl->lock);
    return joules;
}

double hd_rapl_watts(const hd_rapl *rapl)
{
    return rapl ? rapl->watts : NAN;
}
