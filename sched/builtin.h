/* The built-in policies, which heddle_policy_at() lists in this order. */
#ifndef HD_BUILTIN_H
#define HD_BUILTIN_H

#include <heddle/policy.h>

// clang-format off
#define HD_BUILTIN_POLICIES(X)                                                            \
    X(auto) X(eager) X(prio) X(random) X(ws) X(lws) X(dm) X(dmda) X(dmdar) X(dmdas)       \
    X(heteroprio) X(darts) X(heft) X(cpop) X(peft) X(lookahead) X(minmin) X(maxmin)       \
    X(sufferage) X(etf) X(dls) X(fixed) X(shuffle)
// clang-format on

#define HD_DECLARE_POLICY(name) extern const heddle_policy hd_policy_##name;
HD_BUILTIN_POLICIES(HD_DECLARE_POLICY)

#endif
