#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>

static void count_warning(const char *message, void *user)
{
    (void)message;
    ((fixture *)user)->warnings++;
}

void open_models(fixture *f, const char *workers, const char *cache)
{
    static const char letters[] = "cghs";
    static const heddle_worker_info kinds[] = {
        {.identity = "some cpu", .kind = HEDDLE_CPU, .flops = 1e10},
        {.identity = "gpu g", .kind = HEDDLE_CUDA, .flops = 1e12},
        {.identity = "gpu h", .kind = HEDDLE_CUDA, .flops = 1e12},
        {.identity = "gpu g", .kind = HEDDLE_CUDA, .flops = 1e12, .features = HEDDLE_SIMULATED}};
    hd_model_worker seats[16];
    int count = 0;
    for (; workers[count]; count++)
        seats[count] = (hd_model_worker){&kinds[strchr(letters, workers[count]) - letters], 1e-5,
                                         workers[count] == 'c' ? 0 : 1e10};
    char options[512];
    snprintf(options, sizeof options, "env=off models=%s cache='%s'", cache ? "on" : "off",
             cache ? cache : "");
    const heddle_setup setup = HEDDLE_SETUP(.options = options, .warn = count_warning, .user = f);
    f->warnings = 0;
    assert_ok(hd_options_parse(&f->options, &setup));
    assert_ok(hd_models_open(&f->models, &f->options, seats, count));
}

int close_models(fixture *f)
{
    hd_models_close(f->models, true);
    hd_options_free(&f->options);
    return f->warnings;
}

void record(hd_model *model, int worker, double seconds, int times)
{
    while (times-- > 0)
        hd_model_record(model, worker, seconds, 1);
}
