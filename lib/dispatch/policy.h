/* Finds the policy that the options name, reads its own options, and starts and stops it. */
#ifndef HD_POLICY_H
#define HD_POLICY_H

#include "dispatch/runtime.h"

int hd_policy_load(hd_runtime *rt, const heddle_policy *own);
int hd_policy_start(hd_runtime *rt);
void hd_policy_close(hd_runtime *rt);
hd_store_hooks hd_dispatch_store_hooks(hd_runtime *rt);

#endif
