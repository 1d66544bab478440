/* The results of a comparison, as a table, as CSV and as JSON. */
#include <inttypes.h>
#include <math.h>

#include "command.h"
#include "statistics.h"

typedef struct run_place {
    const study_case *c;
    const char *policy;
    uint64_t seed;
} run_place;

static run_place place_of(const study *s, size_t index)
{
    return (run_place){&s->cases.at[index / s->seeds / s->policies.count],
                       s->policies.at[index / s->seeds % s->policies.count],
                       s->setup.seed + index % s->seeds};
}

static void print_standing(const study *s, size_t c, size_t p, enum study_measure measure)
{
    double chance = study_stand(s, c, p, measure).p;
    const char *verdict = s->policies.count > 1 ? study_verdict(s, c, p) : "";
    if (isnan(chance))
        printf(" %8s", "-");
    else
        printf(" %8.2g", chance);
    printf("%s%s\n", *verdict ? "  " : "", verdict);
}

/* For the figures that a run may lack. */
static void print_column(const study *s, size_t c, size_t p, enum study_measure measure, const char *head)
{
    estimate e = study_estimate(s, c, p, measure);
    if (study_has(s, c, measure) && head)
        printf(" %10s", head);
    else if (study_has(s, c, measure))
        printf(" %10.*g", measure == MEASURE_POLICY ? 3 : 5, e.mean);
}

static void print_case(const study *s, size_t c, int width)
{
    const study_case *which = &s->cases.at[c];
    printf("%s%s on %s", c ? "\n" : "", which->about->name, which->machine);
    study_write_options(stdout, which);
    printf(", %zu tasks\n  %-*s %12s %10s %12s %7s %10s %10s", which->about->task_count, width, "policy",
           "makespan", "95% +/-", "lower bound", "ratio", "moved", "peak");
    print_column(s, c, 0, MEASURE_JOULES, "joules");
    print_column(s, c, 0, MEASURE_POLICY, "policy (s)");
    printf(" %8s\n", "p");
    for (size_t p = 0; p < s->policies.count; p++) {
        estimate makespan = study_estimate(s, c, p, MEASURE_MAKESPAN);
        char margin[16] = "-";
        if (makespan.samples > 1)
            snprintf(margin, sizeof margin, "%.3g", makespan.margin);
        if (!makespan.samples) {
            printf("  %-*s %12s\n", width, s->policies.at[p], "failed");
            continue;
        }
        printf("  %-*s %12.6g %10s %12.6g %7.3f %10s %10s", width, s->policies.at[p], makespan.mean, margin,
               study_estimate(s, c, p, MEASURE_BOUND).mean, study_estimate(s, c, p, MEASURE_RATIO).mean,
               lab_bytes(study_estimate(s, c, p, MEASURE_BYTES).mean).text,
               lab_bytes(study_estimate(s, c, p, MEASURE_PEAK).mean).text);
        print_column(s, c, p, MEASURE_JOULES, NULL);
        print_column(s, c, p, MEASURE_POLICY, NULL);
        print_standing(s, c, p, MEASURE_MAKESPAN);
    }
}

void study_print_table(const study *s)
{
    int width = 6;
    for (size_t p = 0; p < s->policies.count; p++)
        width = (int)strlen(s->policies.at[p]) > width ? (int)strlen(s->policies.at[p]) : width;
    for (size_t c = 0; c < s->cases.count; c++)
        print_case(s, c, width);
    if (s->cases.count == 1)
        return;
    printf("\nGeometric means of all %zu cases\n  %-*s %7s %7s %8s %8s\n", s->cases.count, width, "policy",
           "ratio", "SLR", "speed-up", "p");
    for (size_t p = 0; p < s->policies.count; p++) {
        estimate ratio = study_estimate(s, STUDY_ALL_CASES, p, MEASURE_RATIO);
        if (!ratio.samples) {
            printf("  %-*s %7s\n", width, s->policies.at[p], "failed");
            continue;
        }
        printf("  %-*s %7.3f %7.3f %8.3f", width, s->policies.at[p], ratio.mean,
               study_estimate(s, STUDY_ALL_CASES, p, MEASURE_SLR).mean,
               study_estimate(s, STUDY_ALL_CASES, p, MEASURE_SPEEDUP).mean);
        print_standing(s, STUDY_ALL_CASES, p, MEASURE_RATIO);
    }
}

static lab_word if_finite(double number)
{
    return isfinite(number) ? lab_exact(number) : (lab_word){""};
}

void study_write_csv(const study *s, FILE *out)
{
    fputs("graph,machine,policy,seed,task_count,makespan,lower_bound,bytes_moved,error,noise,estimates", out);
    for (enum study_measure m = MEASURE_SLR; m < MEASURE_RATIO; m++)
        fprintf(out, ",%s", figures[m].key);
    fputc('\n', out);
    for (size_t i = 0; i < study_run_count(s); i++) {
        run_place place = place_of(s, i);
        const heddle_result *f = &s->runs[i].figures;
        const char *const texts[] = {place.c->about->name, place.c->machine, place.policy};
        for (size_t t = 0; t < 3; t++) {
            lab_write_csv(out, texts[t]);
            fputc(',', out);
        }
        fprintf(out, "%" PRIu64 ",%zu,", place.seed, place.c->about->task_count);
        if (s->runs[i].done)
            fprintf(out, "%s,%s,%" PRIu64 ",", lab_exact(f->makespan).text, lab_exact(f->lower_bound).text,
                    f->bytes_moved);
        else
            fputs(",,,", out);
        lab_write_csv(out, s->runs[i].error);
        for (int option = 0; option < STUDY_OPTIONS; option++)
            fprintf(out, ",%s", study_option_text(place.c->options[option]).text);
        for (enum study_measure m = MEASURE_SLR; m < MEASURE_RATIO; m++)
            fprintf(out, ",%s", if_finite(s->runs[i].done ? figure_of(f, m) : NAN).text);
        fputc('\n', out);
    }
}

/* Takes `more`, and gives false if either is NULL for want of memory. */
static bool add_row(json_t *rows, const study_case *c, json_t *more)
{
    json_t *row = c ? json_pack("{so so sf so}", "graph", command_json_text(c->about->name), "machine",
                                command_json_text(c->machine), "noise", c->options[STUDY_NOISE], "estimates",
                                command_json_number(c->options[STUDY_ESTIMATES]))
                    : json_object();
    bool filled = json_object_update_new(row, more) == 0;
    return json_array_append_new(rows, row) == 0 && filled;
}

static json_t *run_as_json(const study *s, size_t index)
{
    run_place place = place_of(s, index);
    const study_run *run = &s->runs[index];
    json_t *row = json_pack("{so sI sI}", "policy", command_json_text(place.policy), "seed",
                            (json_int_t)place.seed, "task_count", (json_int_t)place.c->about->task_count);
    json_t *outcome = run->done ? figures_as_json(&run->figures)
                                : json_pack("{so}", "error", command_json_text(run->error));
    if (json_object_update_new(row, outcome) == 0)
        return row;
    json_decref(row);
    return NULL;
}

static json_t *pair_as_json(const study *s, size_t c, size_t policy, size_t other)
{
    study_pair pair =
        study_compare(s, c, policy, other, c == STUDY_ALL_CASES ? MEASURE_RATIO : MEASURE_MAKESPAN);
    study_score score = study_duel(s, c, policy, other);
    estimate e = pair.difference;
    return json_pack("{so so sI so so so sI sI sI}", "policy", command_json_text(s->policies.at[policy]),
                     "other", command_json_text(s->policies.at[other]), "samples", (json_int_t)e.samples,
                     "difference", command_json_number(e.samples ? e.mean : NAN), "margin",
                     command_json_number(e.samples > 1 ? e.margin : NAN), "p", command_json_number(pair.p),
                     "wins", (json_int_t)score.wins, "ties", (json_int_t)score.ties, "losses",
                     (json_int_t)score.losses);
}

static bool add_pairs(json_t *rows, const study *s, size_t c)
{
    bool whole = true;
    for (size_t policy = 0; policy < s->policies.count; policy++)
        for (size_t other = policy + 1; other < s->policies.count && whole; other++)
            whole = add_row(rows, c == STUDY_ALL_CASES ? NULL : &s->cases.at[c],
                            pair_as_json(s, c, policy, other));
    return whole;
}

json_t *study_as_json(const study *s)
{
    json_t *results = json_array(), *pairs = json_array(), *overall = json_array();
    bool whole = add_pairs(overall, s, STUDY_ALL_CASES);
    for (size_t i = 0; i < study_run_count(s) && whole; i++)
        whole = add_row(results, place_of(s, i).c, run_as_json(s, i));
    for (size_t c = 0; c < s->cases.count && whole; c++)
        whole = add_pairs(pairs, s, c);
    json_t *all = json_pack("{so so so so}", "command", command_json_text(s->command), "results", results,
                            "pairs", pairs, "overall_pairs", overall);
    if (whole)
        return all;
    json_decref(all);
    return NULL;
}

size_t study_warn_of_failures(const study *s)
{
    enum { SHOWN = 5 };
    size_t failures = 0;
    for (size_t i = 0; i < study_run_count(s); i++) {
        run_place place = place_of(s, i);
        if (!s->runs[i].done && failures++ < SHOWN)
            command_warn("%s on %s under %s with seed %" PRIu64 " failed: %s", place.c->about->name,
                         place.c->machine, place.policy, place.seed, s->runs[i].error);
    }
    if (failures > SHOWN)
        command_warn("%zu more runs failed", failures - SHOWN);
    return failures;
}
