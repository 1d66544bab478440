/* What Heddle reads about hosts other than this one: the processor's name, and memory limits. */
#include "host.h"
#include "run_heddle.h"

#include <hwloc.h>
#include <stdio.h>

static const struct {
    const char *facts[3][2], *identity;
} processors[] = {
    {{{"CPUModel", "Some Xeon  "}}, "Some Xeon"},
    {{{"CPUImplementer", "0x41"}, {"CPUPart", "0xd0c"}}, "Arm implementer 0x41 part 0xd0c"},
    {{{"CPUModel", "ARMv8 Processor rev 1 (v8l)"}, {"CPUImplementer", "0x46"}, {"CPUPart", "0x001"}},
     "Arm implementer 0x46 part 0x001"},
    {{{NULL}}, "CPU"}};

START_TEST(each_design_of_processor_has_its_own_identity)
{
    hwloc_topology_t machine;
    char path[512];
    snprintf(path, sizeof path, "%s/machine.xml", scratch_folder());
    ck_assert(!hwloc_topology_init(&machine) &&
              !hwloc_topology_set_synthetic(machine, "pack:1 core:2 pu:1") && !hwloc_topology_load(machine));
    for (int i = 0; i < 3 && processors[_i].facts[i][0]; i++)
        hwloc_obj_add_info(hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, 0), processors[_i].facts[i][0],
                           processors[_i].facts[i][1]);
    ck_assert_int_eq(hwloc_topology_export_xml(machine, path, 0), 0);
    hwloc_topology_destroy(machine);
    outcome run = run_shell("HWLOC_XMLFILE=machine.xml \"$HEDDLE\" info --cuda 0 --opencl 0 --json");
    ck_assert_str_eq(text_at(run, "workers.0.identity"), processors[_i].identity);
}
END_TEST

static const struct {
    const char *membership, *files[2][2];
    size_t bytes;
} cgroups[] = {
    {"0::/a/b\n", {{"a/b/memory.max", "max\n"}}, SIZE_MAX},
    {"0::/a/b\n", {{"a/b/memory.max", "3000000000\n"}, {"memory.max", "8000000000\n"}}, 3000000000},
    {"0::/a/b\n", {{"a/b/memory.max", "max\n"}, {"a/memory.max", "4096\n"}}, 4096},
    {"0::/seen/from/outside\n", {{"memory.max", "8192\n"}}, 8192},
    {"5:cpu:/b\n3:memory:/a/b\n0::/\n",
     {{"memory/a/b/memory.limit_in_bytes", "9223372036854771712\n"},
      {"memory/a/memory.limit_in_bytes", "4096\n"}},
     4096},
    {"3:memory:/\n",
     {{"memory/memory.limit_in_bytes", "9223372036854771712\n"}, {"memory/a/memory.limit_in_bytes", "1\n"}},
     SIZE_MAX}};

START_TEST(a_memory_limit_is_the_least_of_a_cgroup_and_its_ancestors)
{
    char membership[512];
    snprintf(membership, sizeof membership, "%s/membership", scratch_folder());
    ck_assert_int_eq(run_shell("mkdir -p a/b memory/a/b").status, 0);
    write_scratch_file("membership", cgroups[_i].membership);
    for (int i = 0; i < 2 && cgroups[_i].files[i][0]; i++)
        write_scratch_file(cgroups[_i].files[i][0], cgroups[_i].files[i][1]);
    ck_assert_uint_eq(app_cgroup_memory(scratch_folder(), membership), cgroups[_i].bytes);
}
END_TEST

DEFINE_SUITE("facts",
             TIMES(each_design_of_processor_has_its_own_identity, sizeof processors / sizeof *processors),
             TIMES(a_memory_limit_is_the_least_of_a_cgroup_and_its_ancestors,
                   sizeof cgroups / sizeof *cgroups))
