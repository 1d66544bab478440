/* Explicit dependencies. StarPU's may name what is not yet submitted, and hold again each time a task is
 * resubmitted, which Heddle's cannot. So they are kept here, and Heddle gets a task once they are met.
 *
 * An edge leads from a trigger to a gate. It gets a token each time the trigger fires, and the gate is open
 * while all its edges have one. All but hd_sp_lock() need the lock. */
#ifndef HD_SP_GATES_H
#define HD_SP_GATES_H

#include "layer.h"

typedef struct hd_sp_trigger {
    hd_list edges;
    bool fired; /* a new edge starts with a token */
} hd_sp_trigger;

typedef struct hd_sp_gate {
    hd_list edges;
    unsigned missing;                        /* edges with no token */
    void (*opened)(struct hd_sp_gate *gate); /* called under the lock */
} hd_sp_gate;

typedef struct hd_sp_edge {
    hd_link of_trigger, of_gate;
    hd_sp_trigger *trigger; /* NULL once that is gone */
    hd_sp_gate *gate;
    unsigned tokens;
} hd_sp_edge;

/* Something to hand to Heddle, such as a task or an acquire. */
typedef struct hd_sp_step {
    void (*issue)(struct hd_sp_step *step); /* called with no lock; it may free the step */
    hd_sp_gate gate, *tag_gate;             /* what it waits for; the second may be NULL */
    struct hd_sp_hold *hold;                /* its place in the order of its data, or NULL */
    hd_link link;                           /* among those that may start */
    bool waiting;                           /* for its gates */
    bool is_merger; /* it only stands for several steps before it, and is not counted as pending */
    bool lingers;   /* it ends its own hold, later than it is issued */
} hd_sp_step;

/* One lock covers these, tags, and the slow ways of data. Unlocking issues the steps that may now start. */
void hd_sp_lock(void);
void hd_sp_unlock(void);

void hd_sp_connect(hd_sp_trigger *trigger, hd_sp_gate *gate);
void hd_sp_fire(hd_sp_trigger *trigger);
/* The same, but its edges go when their gates are passed. */
void hd_sp_fire_once(hd_sp_trigger *trigger);
/* Takes a token from each edge of an open gate. */
void hd_sp_pass(hd_sp_gate *gate);
void hd_sp_drop_trigger(hd_sp_trigger *trigger);
void hd_sp_drop_gate(hd_sp_gate *gate);

/* Unlocks, and blocks until a trigger has fired. */
void hd_sp_unlock_and_await(hd_sp_trigger *trigger);

/* Has a waiting step issued if its gates are open. The second is an `opened` for a step's own gate. */
void hd_sp_try_step(hd_sp_step *step);
void hd_sp_step_opened(hd_sp_gate *gate);

/* Work that starpu_task_wait_for_all() covers and Heddle's wait does not, such as a step that waits. */
extern atomic_size_t hd_sp_pending;
extern hd_sp_trigger hd_sp_none_pending;
void hd_sp_add_pending(int change);
/* Forgets the steps that a shutdown has left waiting. It needs no lock. */
void hd_sp_reset_gates(void);

/* A step's use of a datum. It keeps later steps on that datum out of Heddle, where they would overtake it. */
typedef struct hd_sp_claim {
    hd_link link;
    hd_list *list; /* that it is in, or NULL */
    struct hd_sp_hold *hold;
    starpu_data_handle_t handle; /* that it keeps alive, or NULL */
} hd_sp_claim;

typedef struct hd_sp_hold {
    hd_sp_trigger issued;
    size_t count;
    hd_sp_claim claims[];
} hd_sp_hold;

/* While there are none, which is usual, submissions take no lock. */
extern atomic_size_t hd_sp_holds;
void hd_sp_end_hold(hd_sp_hold *hold);

#endif
