#include "builtin.h"

const heddle_policy *heddle_policy_at(int index)
{
#define HD_POLICY_ADDRESS(name) &hd_policy_##name,
    static const heddle_policy *const policies[] = {HD_BUILTIN_POLICIES(HD_POLICY_ADDRESS)};
    return index >= 0 && (size_t)index < sizeof policies / sizeof *policies ? policies[index] : NULL;
}
