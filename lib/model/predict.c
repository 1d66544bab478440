/* Predictions, from the best that there is: timings of the shape, of other shapes, or nominal speeds. */
#include "model/internal.h"

#include <math.h>

/* A device's first timing may include loading or compiling a kernel. If a policy believed it, the device
 * might never get the second task that would put it right. So it counts for at most this many guesses. */
enum { FIRST_TIMING_CAP = 4 };

static double size_of(const hd_model *model)
{
    return model->flops > 0 ? model->flops : (double)model->bytes;
}

static int octave_of(const hd_model *model)
{
    return size_of(model) < 1 ? 0 : (int)fmin(ilogb(size_of(model)), HD_OCTAVES - 1);
}

static hd_curve *curve_of(const hd_model *model, int hardware)
{
    return &model->family->curves[2 * hardware + (model->flops > 0)];
}

static bool is_trusted(const hd_model *model, int hardware)
{
    return hd_estimate_samples(&model->estimates[hardware]) >
           (model->family->models->hardware[hardware].device ? 1U : 0U);
}

static void add_point(const hd_model *model, int hardware)
{
    hd_curve *curve = curve_of(model, hardware);
    int octave = octave_of(model);
    const hd_model *holder = hd_load(curve->points[octave], acquire);
    /* Of shapes that were timed once the latest stands, so that no stray timing stays for good. */
    if (holder && is_trusted(holder, hardware) &&
        hd_estimate_samples(&holder->estimates[hardware]) >= hd_estimate_samples(&model->estimates[hardware]))
        return;
    hd_set(curve->points[octave], model, release);
    hd_set_bits(curve->filled, UINT64_C(1) << octave, release);
}

void hd_curve_note(const hd_model *model, int hardware)
{
    if (is_trusted(model, hardware))
        add_point(model, hardware);
}

bool hd_model_has_curve(const hd_model *model, int worker)
{
    return hd_load(curve_of(model, model->family->models->seats[worker].hardware)->filled, relaxed);
}

typedef struct point {
    double size, seconds; /* a size of 0 if there is none */
} point;

/* The nearest point whose size is at least `size` for a `step` of 1, or at most `size` for -1. */
static point nearest(const hd_curve *curve, int hardware, int octave, int step, double size)
{
    uint64_t filled = hd_load(curve->filled, acquire);
    for (; octave >= 0 && octave < HD_OCTAVES; octave += step) {
        if (!(filled >> octave & 1))
            continue;
        const hd_model *model = hd_load(curve->points[octave], acquire);
        point found = {fmax(size_of(model), 1), hd_estimate_seconds(&model->estimates[hardware])};
        if (step * (found.size - size) >= 0)
            return found;
    }
    return (point){0};
}

static double exponent_between(point a, point b)
{
    return a.size == b.size ? 0 : log(b.seconds / a.seconds) / log(b.size / a.size);
}

/* A power law through the nearest timed sizes. One law for all sizes would miss the bend where a kernel stops
 * being bound by latency. Returns 0 if no size is timed. */
static double from_curve(const hd_model *model, int hardware)
{
    const hd_curve *curve = curve_of(model, hardware);
    if (!hd_load(curve->filled, relaxed))
        return 0;
    int octave = octave_of(model);
    double size = fmax(size_of(model), 1);
    point below = nearest(curve, hardware, octave, -1, size);
    point above = nearest(curve, hardware, octave, 1, size);
    if (below.size > 0 && above.size > 0)
        return below.seconds * pow(size / below.size, exponent_between(below, above));

    bool beyond = below.size > 0;
    point edge = beyond ? below : above;
    if (edge.size == 0)
        return 0;
    point inner = nearest(curve, hardware, octave, beyond ? -1 : 1, edge.size * (beyond ? 0.7 : 1.4));
    double exponent = inner.size > 0 ? exponent_between(inner, edge) : 1;
    exponent = fmin(fmax(exponent, beyond ? 0.6 : 0), model->flops > 0 ? 1.25 : 3);
    double least = fmin(edge.seconds, model->family->models->hardware[hardware].launch_seconds);
    return fmax(edge.seconds * pow(size / edge.size, exponent), least);
}

static double guess(const hd_model *model, const hd_hardware *hardware)
{
    /* A simulated task lasts as long as predicted, and its machine says how fast it is. */
    if (hardware->simulated && model->flops > 0)
        return model->flops / hardware->flops;
    double work = fmax(model->flops / hardware->flops, (double)model->bytes / hardware->memory_bandwidth);
    /* With no flop count, a timing on other hardware is the only hint of how much work there is. */
    const hd_models *models = model->family->models;
    for (int i = 0; model->flops == 0 && i < models->hardware_count; i++) {
        const hd_hardware *other = &models->hardware[i];
        if (is_trusted(model, i)) {
            double there = hd_estimate_seconds(&model->estimates[i]) - 2 * other->launch_seconds;
            work = fmax(work, there * other->memory_bandwidth / hardware->memory_bandwidth);
            break;
        }
    }
    return hardware->launch_seconds + work;
}

double hd_model_predict(const hd_model *model, int worker, bool *known)
{
    const hd_models *models = model->family->models;
    int hardware = models->seats[worker].hardware;
    const hd_estimate *estimate = &model->estimates[hardware];
    if (is_trusted(model, hardware)) {
        if (known)
            *known = true;
        return hd_estimate_seconds(estimate);
    }
    double seconds = from_curve(model, hardware);
    if (known)
        *known = seconds > 0;
    if (seconds == 0)
        seconds = guess(model, &models->hardware[hardware]);
    if (hd_estimate_samples(estimate) > 0)
        seconds = fmin(hd_estimate_seconds(estimate), FIRST_TIMING_CAP * seconds);
    return seconds;
}

unsigned hd_model_samples(const hd_model *model, int worker)
{
    return hd_estimate_samples(&model->estimates[model->family->models->seats[worker].hardware]);
}

void hd_model_record(hd_model *model, int worker, double seconds, size_t tasks)
{
    const hd_models *models = model->family->models;
    int hardware = models->seats[worker].hardware;
    if (models->hardware[hardware].simulated)
        return;
    atomic_bool *warm = &model->family->warm[worker];
    bool cold = models->hardware[hardware].device && !atomic_load_explicit(warm, memory_order_relaxed);
    if (cold)
        atomic_store_explicit(warm, true, memory_order_relaxed);
    hd_estimate_add(&model->estimates[hardware], &model->learners[hardware], seconds, tasks, cold);
    /* An irregular program may never repeat a shape, so one timing will do unless it looks like a first call.
     */
    double expected = is_trusted(model, hardware) || cold ? 0 : from_curve(model, hardware);
    if (is_trusted(model, hardware) || (!cold && hd_estimate_samples(&model->estimates[hardware]) &&
                                        (!expected || seconds <= FIRST_TIMING_CAP * expected)))
        add_point(model, hardware);
}

bool hd_model_is_first_call(hd_model *model, int worker, int lane)
{
    enum { USUAL_LANES = 8 };
    hd_learner *learner = &model->learners[model->family->models->seats[worker].hardware];
    uint64_t bit = UINT64_C(1) << (worker * USUAL_LANES + lane) % 64;
    return !(hd_load(learner->called, relaxed) & bit) && !(hd_set_bits(learner->called, bit, relaxed) & bit);
}

static double link_part(const hd_models *models, int worker, bool to_host, int part)
{
    const hd_model_seat *seat = &models->seats[worker];
    const hd_estimate *estimate = &models->hardware[seat->hardware].links[to_host].estimates[part];
    unsigned samples = hd_estimate_samples(estimate);
    if (samples == 0)
        return seat->link_guess[part];
    double seconds = hd_estimate_seconds(estimate);
    return samples > 1 ? seconds : fmin(seconds, FIRST_TIMING_CAP * seat->link_guess[part]);
}

double hd_transfer_predict(const hd_models *models, int worker, bool to_host, size_t bytes)
{
    if (models->seats[worker].link_guess[HD_UNIT] == 0)
        return 0;
    return link_part(models, worker, to_host, HD_LATENCY) +
           link_part(models, worker, to_host, HD_UNIT) * ((double)bytes / HD_LINK_UNIT);
}

void hd_transfer_record(hd_models *models, int worker, bool to_host, size_t bytes, double seconds)
{
    const hd_model_seat *seat = &models->seats[worker];
    hd_hardware *hardware = &models->hardware[seat->hardware];
    if (hardware->simulated || seat->link_guess[HD_UNIT] == 0)
        return;
    /* A small copy tells the latency and a large one the rate. The nominal figures draw the line between
     * them, so that a wrong estimate of one part cannot claim every copy for itself. */
    double units = (double)bytes / HD_LINK_UNIT;
    int part = units * seat->link_guess[HD_UNIT] > seat->link_guess[HD_LATENCY] ? HD_UNIT : HD_LATENCY;
    double other = part == HD_UNIT ? link_part(models, worker, to_host, HD_LATENCY)
                                   : link_part(models, worker, to_host, HD_UNIT) * units;
    double own = fmax(seconds - other, seconds / 4);
    hd_link *link = &hardware->links[to_host];
    hd_estimate_add(&link->estimates[part], &link->learners[part], part == HD_UNIT ? own / units : own, 1,
                    false);
}
