/* Matches a task's arguments with a kernel's parameters. */
#ifndef HD_KERNEL_BIND_H
#define HD_KERNEL_BIND_H

#include "kernel/target.h"

/* Fills the launch's values and local_bytes, or refuses a mismatch by the parameter's name. Pointers are
 * good only in a body. */
int hd_bind(const hd_outline *outline, const heddle_call *call, hd_launch *launch);

/* Refuses a worker that would give the kernel padding of which it cannot know. Others get dense copies, so
 * the result would depend on the worker. */
int hd_check_padding(const hd_outline *outline, const heddle_call *call, int worker);

/* The range of a task whose arguments match. */
void hd_range_of(const hd_recipe *recipe, const heddle_call *call, size_t range[3]);

/* Stores a whole number that fits the type. */
void hd_store_integer(hd_value *value, const hd_type *type, uint64_t number);

#endif
