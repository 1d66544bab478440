/* The sparse interfaces, each of which is three arrays; and the void one, which is none. */
#include "handle.h"

enum { MOST_PARTS = 3 };

/* Where an interface keeps each array's address, and the arrays' sizes. */
typedef struct parts {
    int count;
    void *field[MOST_PARTS];
    size_t bytes[MOST_PARTS], total;
} parts;

static parts parts_of(void *interface)
{
    const size_t index = sizeof(uint32_t);
    struct starpu_csr_interface *csr = interface;
    struct starpu_bcsr_interface *bcsr = interface;
    struct starpu_coo_interface *coo = interface;
    parts p = {0};
    if (csr->id == STARPU_CSR_INTERFACE_ID)
        p = (parts){3,
                    {&csr->nzval, &csr->colind, &csr->rowptr},
                    {csr->nnz * csr->elemsize, csr->nnz * index, (csr->nrow + 1) * index},
                    0};
    else if (csr->id == STARPU_BCSR_INTERFACE_ID)
        p = (parts){
            3,
            {&bcsr->nzval, &bcsr->colind, &bcsr->rowptr},
            {bcsr->elemsize * bcsr->r * bcsr->c * bcsr->nnz, bcsr->nnz * index, (bcsr->nrow + 1) * index},
            0};
    else if (csr->id == STARPU_COO_INTERFACE_ID)
        p = (parts){3,
                    {&coo->values, &coo->columns, &coo->rows},
                    {coo->n_values * coo->elemsize, coo->n_values * index, coo->n_values * index},
                    0};
    p.total = p.bytes[0] + p.bytes[1] + p.bytes[2];
    return p;
}

static uintptr_t address(const parts *p, int i)
{
    uintptr_t value;
    memcpy(&value, p->field[i], sizeof value);
    return value;
}

static void set_address(const parts *p, int i, uintptr_t value)
{
    memcpy(p->field[i], &value, sizeof value);
}

static void register_sparse(starpu_data_handle_t handle, int home_node, void *interface)
{
    for (int node = 0; node < STARPU_MAXNODES; node++) {
        parts p =
            parts_of(memcpy(hd_sp_interface(handle, (unsigned)node), interface, handle->ops->interface_size));
        for (int i = 0; i < p.count && node != home_node; i++)
            set_address(&p, i, 0);
    }
}

static void release(void *interface, unsigned node)
{
    parts p = parts_of(interface);
    for (int i = 0; i < p.count; i++) {
        starpu_free_on_node(node, address(&p, i), p.bytes[i]);
        set_address(&p, i, 0);
    }
}

static starpu_ssize_t allocate(void *interface, unsigned node)
{
    parts p = parts_of(interface);
    bool failed = false;
    for (int i = 0; i < p.count; i++) {
        set_address(&p, i, p.bytes[i] ? starpu_malloc_on_node(node, p.bytes[i]) : 0);
        failed |= p.bytes[i] && !address(&p, i);
    }
    if (failed)
        release(interface, node);
    return failed ? -ENOMEM : (starpu_ssize_t)p.total;
}

static int compare(void *a, void *b)
{
    parts x = parts_of(a), y = parts_of(b);
    return !memcmp(x.bytes, y.bytes, sizeof x.bytes);
}

static int copy(void *from, unsigned from_node, void *to, unsigned to_node, void *queue)
{
    parts source = parts_of(from), target = parts_of(to);
    int status = 0;
    if (!compare(from, to))
        hd_sp_die("a sparse matrix is copied to one of another size");
    for (int i = 0; i < source.count && i < target.count; i++)
        status |= starpu_interface_copy(address(&source, i), 0, from_node, address(&target, i), 0, to_node,
                                        source.bytes[i], queue);
    return status;
}

static size_t size(starpu_data_handle_t handle)
{
    return parts_of(hd_sp_interface(handle, HD_SP_SPARE_NODE)).total;
}

static uint32_t footprint(starpu_data_handle_t handle)
{
    return starpu_hash_crc32c_be((uint32_t)size(handle), 0);
}

static void move_image(starpu_data_handle_t handle, unsigned node, uintptr_t image, bool packs)
{
    parts p = parts_of(hd_sp_interface(handle, node));
    for (int i = 0; i < p.count; image += p.bytes[i++]) {
        if (packs)
            starpu_interface_copy(address(&p, i), 0, node, image, 0, STARPU_MAIN_RAM, p.bytes[i], NULL);
        else
            starpu_interface_copy(image, 0, STARPU_MAIN_RAM, address(&p, i), 0, node, p.bytes[i], NULL);
    }
}

static int pack(starpu_data_handle_t handle, unsigned node, void **image, starpu_ssize_t *bytes)
{
    *bytes = (starpu_ssize_t)size(handle);
    if (!image)
        return 0;
    if (!(*image = (void *)starpu_malloc_on_node_flags(STARPU_MAIN_RAM, size(handle), 0)))
        hd_sp_die("out of memory, for the image of datum '%s'", hd_sp_name_of(handle));
    move_image(handle, node, (uintptr_t)*image, true);
    return 0;
}

static int peek(starpu_data_handle_t handle, unsigned node, void *image, size_t bytes)
{
    if (bytes != size(handle))
        hd_sp_die("datum '%s' has %zu bytes, and is given %zu", hd_sp_name_of(handle), size(handle), bytes);
    move_image(handle, node, (uintptr_t)image, false);
    return 0;
}

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy};

#define OPS(kind, KIND, type)                                          \
    struct starpu_data_interface_ops starpu_interface_##kind##_ops = { \
        .register_data_handle = register_sparse,                       \
        .allocate_data_on_node = allocate,                             \
        .free_data_on_node = release,                                  \
        .copy_methods = &copy_methods,                                 \
        .get_size = size,                                              \
        .footprint = footprint,                                        \
        .compare = compare,                                            \
        .interfaceid = STARPU_##KIND##_INTERFACE_ID,                   \
        .interface_size = sizeof(type),                                \
        .pack_data = pack,                                             \
        .peek_data = peek,                                             \
        .name = #kind}
OPS(csr, CSR, struct starpu_csr_interface);
OPS(bcsr, BCSR, struct starpu_bcsr_interface);
OPS(coo, COO, struct starpu_coo_interface);
OPS(void, VOID, struct starpu_csr_interface);

#define FIELD(kind, type, name, field, node)                                    \
    type starpu_##kind##_get_##name(starpu_data_handle_t handle)                \
    {                                                                           \
        return HEDDLE_STARPU_FIELD(kind, hd_sp_interface(handle, node), field); \
    }
#define SHAPE(kind, type, field) FIELD(kind, type, field, field, HD_SP_SPARE_NODE)
#define LOCAL(kind, type, field) \
    FIELD(kind, type, local_##field, field, starpu_worker_get_local_memory_node())
// clang-format off
#define ROWS(kind)                                                                                   \
    SHAPE(kind, uint32_t, nnz) SHAPE(kind, uint32_t, nrow) SHAPE(kind, uint32_t, firstentry)         \
    SHAPE(kind, size_t, elemsize)                                                                    \
    LOCAL(kind, uintptr_t, nzval) LOCAL(kind, uint32_t *, colind) LOCAL(kind, uint32_t *, rowptr)
ROWS(csr)
ROWS(bcsr)
SHAPE(bcsr, uint32_t, r)
SHAPE(bcsr, uint32_t, c)
// clang-format on

void starpu_void_data_register(starpu_data_handle_t *handle)
{
    starpu_data_register(handle, STARPU_MAIN_RAM,
                         &(struct starpu_csr_interface){.id = STARPU_VOID_INTERFACE_ID},
                         &starpu_interface_void_ops);
}

void starpu_csr_data_register(starpu_data_handle_t *handle, int home_node, uint32_t nnz, uint32_t nrow,
                              uintptr_t nzval, uint32_t *colind, uint32_t *rowptr, uint32_t firstentry,
                              size_t elemsize)
{
    struct starpu_csr_interface given = {
        STARPU_CSR_INTERFACE_ID, nnz, nrow, nzval, colind, rowptr, colind, rowptr, firstentry, elemsize};
    starpu_data_register(handle, home_node, &given, &starpu_interface_csr_ops);
}

void starpu_bcsr_data_register(starpu_data_handle_t *handle, int home_node, uint32_t nnz, uint32_t nrow,
                               uintptr_t nzval, uint32_t *colind, uint32_t *rowptr, uint32_t firstentry,
                               uint32_t r, uint32_t c, size_t elemsize)
{
    struct starpu_bcsr_interface given = {STARPU_BCSR_INTERFACE_ID,
                                          nnz,
                                          nrow,
                                          nzval,
                                          colind,
                                          rowptr,
                                          colind,
                                          rowptr,
                                          firstentry,
                                          r,
                                          c,
                                          elemsize};
    starpu_data_register(handle, home_node, &given, &starpu_interface_bcsr_ops);
}

void starpu_coo_data_register(starpu_data_handle_t *handle, int home_node, uint32_t nx, uint32_t ny,
                              uint32_t n_values, uint32_t *columns, uint32_t *rows, uintptr_t values,
                              size_t elemsize)
{
    struct starpu_coo_interface given = {
        STARPU_COO_INTERFACE_ID, columns, rows, values, nx, ny, n_values, elemsize};
    starpu_data_register(handle, home_node, &given, &starpu_interface_coo_ops);
}
