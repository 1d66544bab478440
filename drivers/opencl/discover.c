/* Finds and describes the devices of every OpenCL platform. */
#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

#define POCL_IS_THE_CPU "PoCL is really the CPU, so it is used only when asked for, with opencl=1"

/* From extensions and later versions. A device that does not know a query refuses it. */
enum {
    QUERY_IL_VERSION = 0x105B,
    QUERY_MAX_SUB_GROUPS = 0x105C,
    QUERY_PREFERRED_GROUP_MULTIPLE = 0x1067,
    QUERY_NVIDIA_WARP_SIZE = 0x4003,
    QUERY_NVIDIA_PCI_BUS = 0x4008,
    QUERY_NVIDIA_PCI_SLOT = 0x4009,
    QUERY_NVIDIA_PCI_DOMAIN = 0x400A,
    QUERY_AMD_TOPOLOGY = 0x4037,
    QUERY_AMD_WAVEFRONT_WIDTH = 0x4043,
    QUERY_PCI_BUS_INFO = 0x410F
};

/* Defines a query for a number of one type, which is 0 if the device refuses. */
#define DEFINE_QUERY(name, type)                                                       \
    static type name(cl_device_id id, cl_device_info query)                            \
    {                                                                                  \
        type value = 0;                                                                \
        return hd_cl.GetDeviceInfo(id, query, sizeof value, &value, NULL) ? 0 : value; \
    }
DEFINE_QUERY(uint_of, cl_uint)
DEFINE_QUERY(ulong_of, cl_ulong)
DEFINE_QUERY(size_of, size_t)

/* The caller frees it. Empty if the device refuses; NULL if memory is short. */
static char *text_of(cl_device_id id, cl_device_info query)
{
    size_t bytes = 0;
    if (hd_cl.GetDeviceInfo(id, query, 0, NULL, &bytes))
        bytes = 0;
    char *text = calloc(1, bytes + 1);
    if (text && bytes)
        hd_cl.GetDeviceInfo(id, query, bytes, text, NULL);
    return text;
}

static unsigned features_of(cl_device_id id, const char *extensions, const char *languages)
{
    unsigned features = 0;
    if (ulong_of(id, CL_DEVICE_DOUBLE_FP_CONFIG))
        features |= HEDDLE_HAS_FP64;
    if (strstr(extensions, "cl_khr_subgroups") || strstr(extensions, "cl_intel_subgroups") ||
        uint_of(id, QUERY_MAX_SUB_GROUPS) > 0)
        features |= HEDDLE_HAS_SUBGROUPS;
    if (strstr(languages, "SPIR-V"))
        features |= HEDDLE_HAS_SPIRV;
    if (strstr(extensions, "cl_khr_int64_base_atomics"))
        features |= HEDDLE_HAS_ATOMICS64;
    if (ulong_of(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU)
        features |= HEDDLE_ON_HOST_CORES;
    return features;
}

static int warp_width_of(cl_device_id id, const char *extensions)
{
    size_t width;
    if (strstr(extensions, "cl_nv_device_attribute_query"))
        width = uint_of(id, QUERY_NVIDIA_WARP_SIZE);
    else if (strstr(extensions, "cl_amd_device_attribute_query"))
        width = uint_of(id, QUERY_AMD_WAVEFRONT_WIDTH);
    else
        width = size_of(id, QUERY_PREFERRED_GROUP_MULTIPLE);
    return width ? (int)width : 1;
}

typedef struct pci_address {
    cl_uint domain, bus, device, function;
} pci_address;

static pci_address nvidia_address(cl_device_id id)
{
    cl_uint slot = uint_of(id, QUERY_NVIDIA_PCI_SLOT);
    return (pci_address){uint_of(id, QUERY_NVIDIA_PCI_DOMAIN), uint_of(id, QUERY_NVIDIA_PCI_BUS) & 0xff,
                         slot >> 3, slot & 7};
}

/* The answer has no domain. */
static bool find_amd_address(cl_device_id id, pci_address *pci)
{
    enum { ON_PCI_EXPRESS = 1 };
    struct {
        cl_uint type;
        cl_uchar unused[17], bus, device, function;
    } topology;
    if (hd_cl.GetDeviceInfo(id, QUERY_AMD_TOPOLOGY, sizeof topology, &topology, NULL) ||
        topology.type != ON_PCI_EXPRESS)
        return false;
    *pci = (pci_address){0, topology.bus, topology.device, topology.function};
    return true;
}

static bool find_address(cl_device_id id, const char *extensions, pci_address *pci)
{
    if (strstr(extensions, "cl_khr_pci_bus_info") &&
        hd_cl.GetDeviceInfo(id, QUERY_PCI_BUS_INFO, sizeof *pci, pci, NULL) == CL_SUCCESS)
        return true;
    if (strstr(extensions, "cl_nv_device_attribute_query")) {
        *pci = nvidia_address(id);
        return true;
    }
    return strstr(extensions, "cl_amd_device_attribute_query") && find_amd_address(id, pci);
}

/* In the form that the CUDA driver uses. */
static void write_bus_id(hd_opencl_device *device, const char *extensions)
{
    pci_address pci;
    if (find_address(device->id, extensions, &pci))
        snprintf(device->base.bus_id, sizeof device->base.bus_id, "%04x:%02x:%02x.%x", pci.domain, pci.bus,
                 pci.device, pci.function);
}

/* OpenCL does not tell how many FP64 units there are. This takes one vector or warp for each compute unit. */
static double nominal_flops(cl_device_id id, const heddle_worker_info *info)
{
    cl_uint megahertz = uint_of(id, CL_DEVICE_MAX_CLOCK_FREQUENCY);
    double width = info->features & HEDDLE_ON_HOST_CORES ? uint_of(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE)
                                                         : (cl_uint)info->warp_width;
    return 2 * (width > 0 ? width : 1) * info->compute_units * (megahertz ? 1e6 * megahertz : 1e9);
}

static void describe(hd_opencl_device *device, const hd_discovery *discovery, const char *extensions,
                     const char *languages)
{
    cl_device_id id = device->id;
    hd_device *base = &device->base;
    write_bus_id(device, extensions);
    base->info = (heddle_worker_info){
        .name = device->name,
        .identity = device->identity,
        .kind = HEDDLE_OPENCL,
        .lanes = discovery->options->lanes,
        .numa_node = base->bus_id[0] ? hd_pci_numa_node(discovery->topology, base->bus_id) : 0,
        .core = -1,
        .features = features_of(id, extensions, languages),
        .compute_units = (int)uint_of(id, CL_DEVICE_MAX_COMPUTE_UNITS),
        .warp_width = warp_width_of(id, extensions),
        .local_memory = ulong_of(id, CL_DEVICE_LOCAL_MEM_SIZE),
        .max_group_items = size_of(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
        .address = base->bus_id[0] ? base->bus_id : NULL,
    };
    base->info.flops = nominal_flops(id, &base->info);
    size_t shape[16] = {1, 1, 1}; /* a device may have more than three dimensions */
    hd_cl.GetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof shape, shape, NULL);
    memcpy(base->info.max_group_shape, shape, sizeof base->info.max_group_shape);

    bool on_host = base->info.features & HEDDLE_ON_HOST_CORES;
    bool shares_ram = on_host || uint_of(id, CL_DEVICE_HOST_UNIFIED_MEMORY);
    size_t total = ulong_of(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    base->capacity = total - total / (shares_ram ? 4 : 8);
    base->max_allocation = ulong_of(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    base->latency = 2e-5;
    base->bandwidth = shares_ram ? 5e9 : 1.2e10;
    base->only_on_request = on_host;
    base->opaque_buffers = true;
    base->wants_pinned = !shares_ram;
    base->pinning_takes_room = true; /* NVIDIA gives every buffer memory on the card, mapped or not */
    base->platform = device->platform;
}

static int name_and_describe(hd_opencl_device *device, const hd_discovery *discovery, int number)
{
    char *model = text_of(device->id, CL_DEVICE_NAME),
         *extensions = text_of(device->id, CL_DEVICE_EXTENSIONS);
    char *languages = hd_cl.CreateProgramWithIL ? text_of(device->id, QUERY_IL_VERSION) : strdup("");
    bool complete = model && extensions && languages;
    if (complete) {
        describe(device, discovery, extensions, languages);
        snprintf(device->name, sizeof device->name, "opencl%d %.128s", number, model);
        snprintf(device->identity, sizeof device->identity, "OpenCL %.128s, %d units", model,
                 device->base.info.compute_units);
    }
    free(model);
    free(extensions);
    free(languages);
    return complete ? 0 : hd_no_memory();
}

static const char *why_unusable(cl_device_id id)
{
    char version[256] = "";
    hd_cl.GetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    if (strncmp(version, "OpenCL 1.0", 10) == 0 || strncmp(version, "OpenCL 1.1", 10) == 0)
        return "OpenCL 1.2 or later is needed";
    return uint_of(id, CL_DEVICE_AVAILABLE) ? NULL : "its driver says that it is not available";
}

static int consider(hd_discovery *discovery, cl_platform_id platform, cl_device_id id, int number)
{
    hd_opencl_device *device = calloc(1, sizeof *device);
    if (!device)
        return hd_no_memory();
    device->base.driver = &hd_opencl_driver;
    device->platform = platform;
    device->id = id;
    int status = name_and_describe(device, discovery, number);
    const char *reason = why_unusable(id);
    if (!status && !reason)
        return discovery->offer(discovery, &device->base);
    if (!status)
        status = discovery->skip(discovery, device->name, reason);
    free(device);
    return status;
}

static int search_platform(hd_discovery *discovery, cl_platform_id platform, int *number)
{
    char platform_name[256] = "platform", name[272];
    hd_cl.GetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name, NULL);
    snprintf(name, sizeof name, "OpenCL: %s", platform_name);
    /* Merely listing PoCL's devices starts a thread for each core and takes over SIGFPE. */
    if (discovery->options->opencl == HD_AUTO && strcmp(platform_name, "Portable Computing Language") == 0)
        return discovery->skip(discovery, name, POCL_IS_THE_CPU);

    cl_uint count = 0;
    cl_int error = hd_cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    if (error == CL_DEVICE_NOT_FOUND || (!error && count == 0))
        return discovery->skip(discovery, name, "the platform has no device");
    if (error)
        return discovery->skip(discovery, name, hd_opencl_error_name(error));
    cl_device_id *ids = calloc(count, sizeof *ids);
    if (!ids)
        return hd_no_memory();
    error = hd_cl.GetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids, NULL);
    int status = error ? discovery->skip(discovery, name, hd_opencl_error_name(error)) : 0;
    for (cl_uint i = 0; i < count && !error && !status; i++)
        status = consider(discovery, platform, ids[i], (*number)++);
    free(ids);
    return status;
}

int hd_opencl_discover(const hd_driver *driver, hd_discovery *discovery)
{
    (void)driver;
    if (discovery->options->opencl == 0)
        return discovery->skip(discovery, "OpenCL", "not loaded, because opencl=0");
    const char *absent = hd_opencl_load();
    if (absent)
        return discovery->skip(discovery, "OpenCL", absent);
    if (discovery->options->opencl == HD_AUTO && hd_opencl_has_only_pocl())
        return discovery->skip(discovery, "OpenCL: Portable Computing Language", POCL_IS_THE_CPU);
    cl_uint count = 0;
    if (hd_cl.GetPlatformIDs(0, NULL, &count) || count == 0)
        return discovery->skip(discovery, "OpenCL", "no OpenCL platform is installed");
    cl_platform_id *platforms = calloc(count, sizeof *platforms);
    if (!platforms)
        return hd_no_memory();
    cl_int error = hd_cl.GetPlatformIDs(count, platforms, NULL);
    int number = 0, status = error ? discovery->skip(discovery, "OpenCL", hd_opencl_error_name(error)) : 0;
    for (cl_uint i = 0; i < count && !error && !status; i++)
        status = search_platform(discovery, platforms[i], &number);
    free(platforms);
    return status;
}
