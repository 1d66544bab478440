/* Keeps submission order on data while some steps wait outside Heddle. */
#ifndef HD_SP_ORDER_H
#define HD_SP_ORDER_H

#include "gates.h"

/* Neighbours of one of the first three sorts need no order among themselves. */
enum hd_sp_sort {
    HD_SP_READS,
    HD_SP_COMMUTES,
    HD_SP_REDUCES,
    HD_SP_WRITES,
    HD_SP_UNORDERED, /* it takes its turn when its explicit dependencies are met */
    HD_SP_BARRIER    /* a write that follows the unordered too */
};

typedef struct hd_sp_use {
    starpu_data_handle_t handle;
    enum hd_sp_sort sort;
} hd_sp_use;

hd_sp_use hd_sp_use_of(starpu_data_handle_t handle, int mode, bool sequential);

/* Issues a step now, or once its gates are open and the steps before it on its data have been issued. It is
 * called with the lock, and unlocks. */
void hd_sp_order(hd_sp_step *step, const hd_sp_use *uses, size_t count);

/* The same for a function that needs the lock and a callback's rights. It is called without the lock, and
 * the function gets a copy of `arg`. */
void hd_sp_in_order(hd_sp_use use, void (*function)(void *arg), const void *arg, size_t bytes);

/* Whether a step with this use would have to wait. It takes the lock. */
bool hd_sp_would_wait(hd_sp_use use);

#endif
