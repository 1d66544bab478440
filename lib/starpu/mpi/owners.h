/* Who owns a datum, who has a copy of its value, and who has a part in its reduction. Every rank that makes
 * the same calls keeps the same record, so no message is needed to agree. */
#ifndef HD_SP_OWNERS_H
#define HD_SP_OWNERS_H

#include "messages.h"

/* Brings the owner's value to a rank, unless it has it. `callback` runs on those two ranks either way. */
void hd_sp_fetch(MPI_Comm comm, hd_sp_handle *handle, int rank, void (*callback)(void *), void *arg);
/* After a task on `rank`, this sends back what it wrote, and drops the copies that are not to be kept. */
void hd_sp_used(MPI_Comm comm, hd_sp_handle *handle, int mode, int rank);
/* Before a task on `rank` that reduces into it. */
void hd_sp_contribute(MPI_Comm comm, hd_sp_handle *handle, int rank);
void hd_sp_reduce_all(void);

/* As starpu_mpi_data_get_rank() and starpu_mpi_data_get_tag(), for a datum that must have one. */
int hd_sp_owner_of(hd_sp_handle *handle);
starpu_mpi_tag_t hd_sp_tag_of(hd_sp_handle *handle);

#endif
