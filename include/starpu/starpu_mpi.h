/* StarPU-MPI's interface, on Heddle. Link with libheddle-starpumpi. */
#ifndef HEDDLE_STARPU_MPI_H
#define HEDDLE_STARPU_MPI_H

#include <mpi.h>
#include <starpu.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifndef STARPU_USE_MPI
#define STARPU_USE_MPI 1
#endif

typedef void *starpu_mpi_req;
typedef int64_t starpu_mpi_tag_t;

int starpu_mpi_init(int *argc, char ***argv, int initialises_mpi);
int starpu_mpi_init_comm(int *argc, char ***argv, int initialises_mpi, MPI_Comm comm);
int starpu_mpi_init_conf(int *argc, char ***argv, int initialises_mpi, MPI_Comm comm,
                         struct starpu_conf *conf);
int starpu_mpi_initialize(void);
int starpu_mpi_initialize_extended(int *rank, int *ranks);
int starpu_mpi_shutdown(void);
int starpu_mpi_shutdown_comm(MPI_Comm comm);
int starpu_mpi_comm_register(MPI_Comm comm);
int starpu_mpi_comm_size(MPI_Comm comm, int *size);
int starpu_mpi_comm_rank(MPI_Comm comm, int *rank);
int starpu_mpi_world_size(void);
int starpu_mpi_world_rank(void);
#define STARPU_MPI_TAG_UB MPI_TAG_UB
int starpu_mpi_comm_get_attr(MPI_Comm comm, int key, void *value, int *found);
/* Messages use this tag of MPI's and the next, on the program's own communicators. */
int starpu_mpi_get_communication_tag(void);
void starpu_mpi_set_communication_tag(int tag);
int starpu_mpi_barrier(MPI_Comm comm);
int starpu_mpi_wait_for_all(MPI_Comm comm);

/* Transfers. Priorities are hints, which are not used. */

#define HEDDLE_STARPU_PEER int peer, starpu_mpi_tag_t tag
#define HEDDLE_STARPU_THEN MPI_Comm comm, void (*callback)(void *), void *arg
int starpu_mpi_send(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, MPI_Comm comm);
int starpu_mpi_send_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority, MPI_Comm comm);
int starpu_mpi_recv(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, MPI_Comm comm, MPI_Status *status);
int starpu_mpi_isend(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER, MPI_Comm comm);
int starpu_mpi_isend_prio(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER,
                          int priority, MPI_Comm comm);
int starpu_mpi_irecv(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER, MPI_Comm comm);
int starpu_mpi_recv_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority, MPI_Comm comm,
                         MPI_Status *status);
int starpu_mpi_issend(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER,
                      MPI_Comm comm);
int starpu_mpi_issend_prio(starpu_data_handle_t handle, starpu_mpi_req *request, HEDDLE_STARPU_PEER,
                           int priority, MPI_Comm comm);
int starpu_mpi_issend_detached(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, HEDDLE_STARPU_THEN);
int starpu_mpi_issend_detached_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority,
                                    HEDDLE_STARPU_THEN);
int starpu_mpi_wait(starpu_mpi_req *given, MPI_Status *status);
int starpu_mpi_test(starpu_mpi_req *given, int *is_over, MPI_Status *status);
int starpu_mpi_isend_detached(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, HEDDLE_STARPU_THEN);
int starpu_mpi_isend_detached_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority,
                                   HEDDLE_STARPU_THEN);
int starpu_mpi_irecv_detached(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, HEDDLE_STARPU_THEN);
int starpu_mpi_irecv_detached_prio(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, int priority,
                                   HEDDLE_STARPU_THEN);
int starpu_mpi_irecv_detached_sequential_consistency(starpu_data_handle_t handle, HEDDLE_STARPU_PEER,
                                                     HEDDLE_STARPU_THEN, int sequential);
int starpu_mpi_isend_detached_unlock_tag(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, MPI_Comm comm,
                                         starpu_tag_t unlocked);
int starpu_mpi_irecv_detached_unlock_tag(starpu_data_handle_t handle, HEDDLE_STARPU_PEER, MPI_Comm comm,
                                         starpu_tag_t unlocked);
int starpu_mpi_isend_array_detached_unlock_tag(unsigned count, starpu_data_handle_t *handles, int *peers,
                                               starpu_mpi_tag_t *tags, MPI_Comm *comms,
                                               starpu_tag_t unlocked);
int starpu_mpi_irecv_array_detached_unlock_tag(unsigned count, starpu_data_handle_t *handles, int *peers,
                                               starpu_mpi_tag_t *tags, MPI_Comm *comms,
                                               starpu_tag_t unlocked);

typedef int (*starpu_mpi_datatype_allocate_func_t)(starpu_data_handle_t handle, MPI_Datatype *type);
typedef int (*starpu_mpi_datatype_node_allocate_func_t)(starpu_data_handle_t handle, unsigned node,
                                                        MPI_Datatype *type);
typedef void (*starpu_mpi_datatype_free_func_t)(MPI_Datatype *type);
int starpu_mpi_datatype_register(starpu_data_handle_t handle, starpu_mpi_datatype_allocate_func_t make,
                                 starpu_mpi_datatype_free_func_t drop);
int starpu_mpi_datatype_node_register(starpu_data_handle_t handle,
                                      starpu_mpi_datatype_node_allocate_func_t make,
                                      starpu_mpi_datatype_free_func_t drop);
int starpu_mpi_datatype_unregister(starpu_data_handle_t handle);
int starpu_mpi_interface_datatype_register(enum starpu_data_interface_id id,
                                           starpu_mpi_datatype_allocate_func_t make,
                                           starpu_mpi_datatype_free_func_t drop);
int starpu_mpi_interface_datatype_node_register(enum starpu_data_interface_id id,
                                                starpu_mpi_datatype_node_allocate_func_t make,
                                                starpu_mpi_datatype_free_func_t drop);
int starpu_mpi_interface_datatype_unregister(enum starpu_data_interface_id id);

/* Ownership and the cache */

#define STARPU_MPI_PER_NODE (-2)
void starpu_mpi_data_register_comm(starpu_data_handle_t handle, starpu_mpi_tag_t tag, int rank,
                                   MPI_Comm comm);
void starpu_mpi_data_set_rank_comm(starpu_data_handle_t handle, int rank, MPI_Comm comm);
void starpu_mpi_data_set_tag(starpu_data_handle_t handle, starpu_mpi_tag_t tag);
int starpu_mpi_data_get_rank(starpu_data_handle_t handle);
starpu_mpi_tag_t starpu_mpi_data_get_tag(starpu_data_handle_t handle);
#define starpu_mpi_data_register(handle, tag, rank) \
    starpu_mpi_data_register_comm(handle, tag, rank, MPI_COMM_WORLD)
#define starpu_mpi_data_set_rank(handle, rank) starpu_mpi_data_set_rank_comm(handle, rank, MPI_COMM_WORLD)
#define starpu_data_set_rank starpu_mpi_data_set_rank
#define starpu_data_get_rank starpu_mpi_data_get_rank
#define starpu_data_set_tag starpu_mpi_data_set_tag
#define starpu_data_get_tag starpu_mpi_data_get_tag
int64_t starpu_mpi_tags_allocate(int64_t count);
void starpu_mpi_tags_free(int64_t first);

int starpu_mpi_cache_is_enabled(void);
int starpu_mpi_cache_set(int enabled);
void starpu_mpi_cache_flush(MPI_Comm comm, starpu_data_handle_t handle);
void starpu_mpi_cache_flush_all_data(MPI_Comm comm);
int starpu_mpi_cached_receive(starpu_data_handle_t handle);
int starpu_mpi_cached_receive_set(starpu_data_handle_t handle);
int starpu_mpi_cached_send(starpu_data_handle_t handle, int peer);
int starpu_mpi_cached_send_set(starpu_data_handle_t handle, int peer);

/* Collectives */

int starpu_mpi_get_data_on_node(MPI_Comm comm, starpu_data_handle_t handle, int rank);
int starpu_mpi_get_data_on_node_detached(MPI_Comm comm, starpu_data_handle_t handle, int rank,
                                         void (*callback)(void *), void *arg);
void starpu_mpi_get_data_on_all_nodes_detached(MPI_Comm comm, starpu_data_handle_t handle);
void starpu_mpi_data_migrate(MPI_Comm comm, starpu_data_handle_t handle, int rank);
int starpu_mpi_scatter_detached(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm,
                                void (*on_root)(void *), void *root_arg, void (*elsewhere)(void *),
                                void *arg);
int starpu_mpi_gather_detached(starpu_data_handle_t *handles, int count, int root, MPI_Comm comm,
                               void (*on_root)(void *), void *root_arg, void (*elsewhere)(void *), void *arg);
int starpu_mpi_redux_data(MPI_Comm comm, starpu_data_handle_t handle);
int starpu_mpi_redux_data_prio(MPI_Comm comm, starpu_data_handle_t handle, int priority);
int starpu_mpi_redux_data_tree(MPI_Comm comm, starpu_data_handle_t handle, int arity);
int starpu_mpi_redux_data_prio_tree(MPI_Comm comm, starpu_data_handle_t handle, int priority, int arity);
int starpu_mpi_data_cpy(starpu_data_handle_t to, starpu_data_handle_t from, MPI_Comm comm, int async,
                        void (*callback)(void *), void *arg);
int starpu_mpi_data_cpy_priority(starpu_data_handle_t to, starpu_data_handle_t from, MPI_Comm comm, int async,
                                 void (*callback)(void *), void *arg, int priority);

/* Tasks */

int starpu_mpi_task_insert(MPI_Comm comm, struct starpu_codelet *codelet, ...);
int starpu_mpi_insert_task(MPI_Comm comm, struct starpu_codelet *codelet, ...);
struct starpu_task *starpu_mpi_task_build(MPI_Comm comm, struct starpu_codelet *codelet, ...);
int starpu_mpi_task_post_build(MPI_Comm comm, struct starpu_codelet *codelet, ...);
struct starpu_task *starpu_mpi_task_build_v(MPI_Comm comm, struct starpu_codelet *codelet, va_list list);
int starpu_mpi_task_post_build_v(MPI_Comm comm, struct starpu_codelet *codelet, va_list list);

struct starpu_mpi_task_exchange_params {
    int do_execute, xrank, priority;
};
int starpu_mpi_task_exchange_data_before_execution(MPI_Comm comm, struct starpu_task *task,
                                                   struct starpu_data_descr *buffers,
                                                   struct starpu_mpi_task_exchange_params *params);
int starpu_mpi_task_exchange_data_after_execution(MPI_Comm comm, struct starpu_data_descr *buffers,
                                                  unsigned count,
                                                  struct starpu_mpi_task_exchange_params params);

#define STARPU_MPI_NODE_SELECTION_CURRENT_POLICY (-1)
#define STARPU_MPI_NODE_SELECTION_MOST_R_DATA 0
typedef int (*starpu_mpi_select_node_policy_func_t)(int rank, int ranks, struct starpu_data_descr *buffers,
                                                    int count);
int starpu_mpi_node_selection_register_policy(starpu_mpi_select_node_policy_func_t policy);
int starpu_mpi_node_selection_unregister_policy(int policy);
int starpu_mpi_node_selection_get_current_policy(void);
int starpu_mpi_node_selection_set_current_policy(int policy);

/* These are hints for sending one value to many ranks, which are not used. */
void starpu_mpi_coop_sends_set_use(int use);
int starpu_mpi_coop_sends_get_use(void);
void starpu_mpi_coop_sends_data_handle_nb_sends(starpu_data_handle_t handle, int count);

/* Bytes sent to each rank of the world, after the first or with STARPU_MPI_STATS. */
void starpu_mpi_comm_stats_enable(void);
void starpu_mpi_comm_stats_disable(void);
void starpu_mpi_comm_stats_retrieve(size_t *bytes);

#ifdef __cplusplus
}
#endif

#endif
