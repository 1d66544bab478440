/* Looks at the list of OpenCL drivers without loading them. Loading PoCL maps all of LLVM, which takes some
 * 60 MiB from a program that is not going to use it. */
#include "device.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Another loader, such as conda's, has a list of its own. */
static bool loader_reads_system_list(void)
{
    Dl_info loader;
    if (getenv("OCL_ICD_VENDORS") || getenv("OCL_ICD_FILENAMES") || getenv("OPENCL_VENDOR_PATH"))
        return false;
    void *function;
    memcpy(&function, &hd_cl.GetPlatformIDs, sizeof function);
    return dladdr(function, &loader) &&
           (strncmp(loader.dli_fname, "/lib", 4) == 0 || strncmp(loader.dli_fname, "/usr/lib", 8) == 0);
}

static bool names_pocl(const char *path)
{
    char library[256];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fgets(library, sizeof library, file) && strstr(library, "libpocl.");
    fclose(file);
    return found;
}

bool hd_opencl_has_only_pocl(void)
{
    glob_t files;
    if (!loader_reads_system_list() || glob("/etc/OpenCL/vendors/*.icd", GLOB_NOSORT, NULL, &files))
        return false;
    size_t checked = 0;
    while (checked < files.gl_pathc && names_pocl(files.gl_pathv[checked]))
        checked++;
    bool only = checked == files.gl_pathc;
    globfree(&files);
    return only;
}
