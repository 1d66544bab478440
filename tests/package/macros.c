/* The public macros in use. headers.sh compiles this as C and as C++. */
#include <heddle.h>
#include <heddle/kernel.h>
#include <heddle/policy.h>

#ifdef __cplusplus
#define NAMED
#else
#define NAMED .name = "named"
#endif

int use_macros(heddle_runtime *rt, heddle_data data);

const heddle_policy heddle_plugin = HEDDLE_POLICY(NAMED);

int use_macros(heddle_runtime *rt, heddle_data data)
{
    static const heddle_codelet codelet = HEDDLE_CODELET(NAMED);
    static const heddle_layout layout = HEDDLE_LAYOUT(NAMED);
    heddle_task task;
    return HEDDLE_SUBMIT(rt, &codelet) ||
           HEDDLE_SUBMIT(rt, &codelet, heddle_update(data), heddle_bytes(&layout, sizeof layout),
                         heddle_handle(&task)) ||
           HEDDLE_SPLIT(rt, &codelet, heddle_update(data));
}
