/* The host's memory, as the framework sees it. */
#ifndef TOOLS_RUN_HOST_H
#define TOOLS_RUN_HOST_H

#include "app.h"

/* Bytes that this process could still fill without swapping or being killed. */
size_t app_free_memory(void);

/* The least memory limit of the process's cgroups, or SIZE_MAX. The arguments are those of hd_cgroup_limit().
 */
size_t app_cgroup_memory(const char *root, const char *membership);

/* Reads a file, or standard input for "-". Free the matrix whatever this returns. */
int app_read_matrix(const char *path, enum matrix_shape shape, sparse_matrix *matrix);

/* Frees all that app_allocate() gave. */
void app_free_blocks(app_run *run);

#endif
