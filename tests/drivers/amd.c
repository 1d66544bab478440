/* An OpenCL device that tells its PCI address in AMD's way. */
#include "opencl/api.h"
#include "suite.h"

static cl_int query_like_amd(cl_device_id id, cl_device_info query, size_t room, void *value, size_t *bytes)
{
    enum { TOPOLOGY_AMD = 0x4037 };
    static const char extensions[] = "cl_amd_device_attribute_query";
    static const struct {
        cl_uint type;
        cl_uchar rest[20];
    } topology = {1, {[17] = 0xc3, 2, 1}};
    if (query != CL_DEVICE_EXTENSIONS && query != TOPOLOGY_AMD)
        return clGetDeviceInfo(id, query, room, value, bytes);
    size_t size = query == TOPOLOGY_AMD ? sizeof topology : sizeof extensions;
    if (value && room < size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, query == TOPOLOGY_AMD ? (const void *)&topology : extensions, size);
    if (bytes)
        *bytes = size;
    return CL_SUCCESS;
}

START_TEST(an_amd_card_has_its_pci_address)
{
    heddle_runtime *rt;
    hd_opencl_load();
    hd_cl.GetDeviceInfo = query_like_amd;
    if (heddle_start(&rt, "cpus=0 cuda=0 opencl=1 models=off")) {
        skip_without("opencl", heddle_error());
        return;
    }
    ck_assert_pstr_eq(heddle_worker_at(rt, 0)->address, "0000:c3:02.1");
    assert_ok(heddle_stop(rt));
}
END_TEST

DEFINE_SUITE("AMD's queries", ONCE(an_amd_card_has_its_pci_address))
