#include "figures.h"

#include "command.h"

const struct figure figures[MEASURES] = {
    [MEASURE_MAKESPAN] = {"makespan", "makespan (s)", false},
    [MEASURE_BOUND] = {"lower_bound", "lower bound (s)", false},
    [MEASURE_BYTES] = {"bytes_moved", "bytes moved", true},
    [MEASURE_SLR] = {"slr", "schedule length ratio", false},
    [MEASURE_SPEEDUP] = {"speedup", "speed-up", false},
    [MEASURE_PEAK] = {"peak_bytes", "peak memory", true},
    [MEASURE_JOULES] = {"joules", "energy (J)", false},
    [MEASURE_POLICY] = {"policy_seconds", "time in the policy (s)", false},
    [MEASURE_RATIO] = {"ratio", "makespan over the lower bound", false}};

double figure_of(const heddle_result *result, enum study_measure measure)
{
    switch (measure) {
    case MEASURE_MAKESPAN:
        return result->makespan;
    case MEASURE_BOUND:
        return result->lower_bound;
    case MEASURE_BYTES:
        return (double)result->bytes_moved;
    case MEASURE_SLR:
        return result->slr;
    case MEASURE_SPEEDUP:
        return result->speedup;
    case MEASURE_PEAK:
        return (double)result->peak_bytes;
    case MEASURE_JOULES:
        return result->joules;
    case MEASURE_POLICY:
        return result->policy_seconds;
    default:
        return result->lower_bound > 0 ? result->makespan / result->lower_bound : 1;
    }
}

json_t *figures_as_json(const heddle_result *result)
{
    json_t *object = json_object();
    for (enum study_measure m = 0; m < MEASURE_RATIO; m++) {
        double value = figure_of(result, m);
        json_t *number =
            figures[m].bytes && value < 0x1p63 ? json_integer((json_int_t)value) : command_json_number(value);
        if (json_object_set_new(object, figures[m].key, number) != 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}
