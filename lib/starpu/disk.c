/* Disk nodes. Their memory is files that are mapped, so the system pages it, and Heddle sees host memory. */
#include "gates.h"
#include "memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

struct starpu_disk_ops starpu_disk_stdio_ops = {"stdio"}, starpu_disk_unistd_ops = {"unistd"},
                       starpu_disk_unistd_o_direct_ops = {"unistd_o_direct"};

static char *folders[STARPU_MAXNODES];
static bool is_ours[STARPU_MAXNODES]; /* the folder was made here, and goes if it is left empty */

int starpu_disk_register(struct starpu_disk_ops *ops, void *folder, starpu_ssize_t bytes)
{
    (void)ops, (void)bytes;
    hd_sp_require_runtime();
    bool is_new = !mkdir(folder, 0700);
    if (access(folder, W_OK))
        return -ENOENT;
    hd_sp_lock();
    unsigned node = starpu_memory_nodes_get_count();
    if (node == STARPU_MAXNODES - 1 || !(folders[node] = strdup(folder)))
        hd_sp_die("there is no room for memory node %u", node);
    is_ours[node] = is_new;
    hd_sp.nodes[node] = (hd_sp_node){STARPU_DISK_RAM, -1};
    hd_set(hd_sp.node_count, node + 1, release);
    hd_sp_unlock();
    return (int)node;
}

/* The blocks are reserved now, since a full disk would later be a bus error. */
static void *map(unsigned node, const char *name, size_t bytes)
{
    char *path;
    if (starpu_node_get_kind(node) != STARPU_DISK_RAM ||
        asprintf(&path, "%s/%s", folders[node], name ? name : "heddle-XXXXXX") < 0)
        return NULL;
    int file = name ? open(path, O_RDWR | O_CLOEXEC) : mkostemp(path, O_CLOEXEC);
    if (!name && file >= 0)
        unlink(path);
    free(path);
    if (file < 0)
        return NULL;
    bytes += !bytes;
    void *memory = posix_fallocate(file, 0, (off_t)bytes)
                       ? MAP_FAILED
                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    return memory == MAP_FAILED ? NULL : memory;
}

uintptr_t hd_sp_disk_allocate(unsigned node, size_t bytes)
{
    return (uintptr_t)map(node, NULL, bytes);
}

void *starpu_disk_open(unsigned node, void *name, size_t bytes)
{
    return map(node, name, bytes);
}

void starpu_disk_close(unsigned node, void *file, size_t bytes)
{
    (void)node;
    munmap(file, bytes + !bytes);
}

void hd_sp_stop_disks(void)
{
    for (int node = 0; node < STARPU_MAXNODES; node++) {
        if (folders[node] && is_ours[node])
            rmdir(folders[node]);
        free(folders[node]);
        folders[node] = NULL;
    }
}
