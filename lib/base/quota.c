/* The CPU quota of a cgroup. */
#include "base/cgroup.h"
#include "base/topology.h"

static double cpus_of(const char *folder, bool unified)
{
    double quota = hd_cgroup_number(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (quota <= 0)
        return 0;
    double period = hd_cgroup_number(folder, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    return period > 0 ? ceil(quota / period) : 0;
}

int hd_cgroup_cpus(const char *root, const char *membership)
{
    double cpus = hd_cgroup_limit(root, membership, "cpu", cpus_of);
    return cpus < INT_MAX ? (int)cpus : 0;
}
