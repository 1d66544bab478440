/* Chooses a file that no other runtime has, and writes its first bytes. */
#ifndef HD_TRACE_FILE_H
#define HD_TRACE_FILE_H

#include "base/options.h"

#include <limits.h>
#include <sys/uio.h>

typedef struct hd_trace_file {
    int descriptor;
    int error;       /* the errno of the first failed write; nothing is written after it */
    int rank, ranks; /* as an MPI launcher gave them, or 0 and 1 */
    char path[PATH_MAX];
} hd_trace_file;

int hd_trace_file_open(hd_trace_file *file, const hd_options *options);
void hd_trace_file_write(hd_trace_file *file, struct iovec *parts, int count);
int hd_trace_file_close(hd_trace_file *file);

#endif
