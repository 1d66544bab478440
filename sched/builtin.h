/* The built-in policies, which heddle_policy_at() lists in this order. */
#ifndef HD_BUILTIN_H
#define HD_BUILTIN_H

#include <heddle/policy.h>

#define HD_BUILTIN_POLICIES(X) X(auto) X(eager) X(lws)

#define HD_DECLARE_POLICY(name) extern const heddle_policy hd_policy_##name;
HD_BUILTIN_POLICIES(HD_DECLARE_POLICY)

#endif
