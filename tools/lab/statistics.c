#include "statistics.h"

#include <math.h>

static const double level = 0.05, rounding = 1e-9;

/* Student's t */

/* The regularised incomplete beta function by its continued fraction, which converges quickly below the mean.
 */
static double beta_below(double a, double b, double x)
{
    if (x > (a + 1) / (a + b + 2))
        return 1 - beta_below(b, a, 1 - x);
    double fraction = 1, c = 1, d = 0; /* Lentz's method */
    for (int i = 1; i < 10000; i++) {
        double m = floor(i / 2.0);
        double term = x * (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) / ((a + i - 1) * (a + i));
        d = 1 / (1 + term * d);
        c = 1 + term / c;
        fraction *= c * d;
        if (fabs(c * d - 1) < 1e-14)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / a / fraction;
}

static double t_tails(double t, double freedom)
{
    return beta_below(freedom / 2, 0.5, freedom / (freedom + t * t));
}

/* Most estimates of a comparison have the same number of samples, so the latest answer is kept. */
static double t_quantile(size_t freedom)
{
    static size_t known_freedom;
    static double high;
    if (freedom == known_freedom)
        return high;
    known_freedom = freedom;
    high = 13;
    for (double low = 1.9; high - low > 1e-9;) {
        double middle = (low + high) / 2;
        *(t_tails(middle, (double)freedom) > level ? &low : &high) = middle;
    }
    return high;
}

/* Samples */

/* It starts as zeros, and keeps its squares about the running mean, by Welford's method. */
typedef struct tally {
    double mean, squares;
    size_t count;
} tally;

static void add_sample(tally *t, double sample)
{
    if (isnan(sample))
        return;
    double step = sample - t->mean;
    t->mean += step / (double)++t->count;
    t->squares += step * (sample - t->mean);
}

static double standard_error(tally t)
{
    return sqrt(t.squares / (double)(t.count - 1) / (double)t.count);
}

static estimate estimate_of(tally t)
{
    return (estimate){t.mean, t.count > 1 ? t_quantile(t.count - 1) * standard_error(t) : 0, t.count};
}

/* NAN if a run failed. All cases have a geometric mean, so that one extreme case does not hide the rest. */
static double sample_of(const study *s, size_t which_case, size_t policy, size_t seed,
                        enum study_measure measure)
{
    if (which_case != STUDY_ALL_CASES) {
        const study_run *run = study_run_at(s, which_case, policy, seed);
        return run->done ? figure_of(&run->figures, measure) : NAN;
    }
    double product = 1;
    for (size_t c = 0; c < s->cases.count; c++)
        product *= pow(sample_of(s, c, policy, seed, measure), 1 / (double)s->cases.count);
    return product;
}

estimate study_estimate(const study *s, size_t which_case, size_t policy, enum study_measure measure)
{
    tally t = {0};
    for (size_t seed = 0; seed < s->seeds; seed++)
        add_sample(&t, sample_of(s, which_case, policy, seed, measure));
    return estimate_of(t);
}

bool study_has(const study *s, size_t which_case, enum study_measure measure)
{
    for (size_t i = 0; i < s->policies.count * s->seeds; i++)
        if (!isnan(sample_of(s, which_case, i / s->seeds, i % s->seeds, measure)))
            return true;
    return false;
}

estimate study_estimate_at(const study *s, const char *parameter, double value, size_t policy,
                           enum study_measure measure)
{
    tally t = {0};
    for (size_t seed = 0; seed < s->seeds; seed++) {
        double sum = 0, cases = 0;
        for (size_t c = 0; c < s->cases.count; c++)
            if (study_parameter(s, c, parameter) == value) {
                sum += sample_of(s, c, policy, seed, measure);
                cases++;
            }
        add_sample(&t, sum / cases);
    }
    return estimate_of(t);
}

/* Pairs */

study_pair study_compare(const study *s, size_t which_case, size_t policy, size_t other,
                         enum study_measure measure)
{
    bool all = which_case == STUDY_ALL_CASES, by_case = all && s->seeds == 1;
    tally t = {0};
    for (size_t i = 0; i < (by_case ? s->cases.count : s->seeds); i++) {
        double a = sample_of(s, by_case ? i : which_case, policy, by_case ? 0 : i, measure);
        double b = sample_of(s, by_case ? i : which_case, other, by_case ? 0 : i, measure);
        add_sample(&t, fabs(a - b) <= rounding * a ? 0 : all ? log(a / b) : a - b);
    }
    double p = t.count < 2 ? NAN : t.mean == 0 ? 1 : t_tails(t.mean / standard_error(t), (double)t.count - 1);
    return (study_pair){estimate_of(t), p};
}

study_standing study_stand(const study *s, size_t which_case, size_t policy, enum study_measure measure)
{
    size_t leader = policy;
    double least = INFINITY, count = (double)s->policies.count;
    for (size_t p = 0; p < s->policies.count; p++) {
        estimate e = study_estimate(s, which_case, p, measure);
        if (e.samples && e.mean < least) {
            least = e.mean;
            leader = p;
        }
    }
    study_pair pair = study_compare(s, which_case, policy, leader, measure);
    double p = policy == leader || isnan(pair.p) ? NAN : fmin(pair.p * count * (count - 1) / 2, 1);
    return (study_standing){pair.difference.samples && (pair.difference.mean <= 0 || p >= level), p};
}

const char *study_verdict(const study *s, size_t which_case, size_t policy)
{
    enum study_measure measure = which_case == STUDY_ALL_CASES ? MEASURE_RATIO : MEASURE_MAKESPAN;
    if (!study_stand(s, which_case, policy, measure).leads)
        return "";
    for (size_t other = 0; other < s->policies.count; other++)
        if (other != policy && study_stand(s, which_case, other, measure).leads)
            return "tied";
    return "best";
}

study_score study_duel(const study *s, size_t which_case, size_t policy, size_t other)
{
    study_score score = {0};
    bool all = which_case == STUDY_ALL_CASES;
    for (size_t c = all ? 0 : which_case; c < (all ? s->cases.count : which_case + 1); c++)
        for (size_t seed = 0; seed < s->seeds; seed++) {
            double own = sample_of(s, c, policy, seed, MEASURE_MAKESPAN);
            double lead = sample_of(s, c, other, seed, MEASURE_MAKESPAN) - own;
            score.ties += fabs(lead) <= rounding * own;
            score.wins += lead > rounding * own;
            score.losses += lead < -rounding * own;
        }
    return score;
}

double study_shortfall(const study *s, size_t which_case, size_t policy, size_t seed)
{
    double own = sample_of(s, which_case, policy, seed, MEASURE_MAKESPAN), least = own;
    for (size_t p = 0; p < s->policies.count; p++)
        least = fmin(least, sample_of(s, which_case, p, seed, MEASURE_MAKESPAN));
    return isnan(own) ? INFINITY : own - least <= rounding * own ? 1 : own / least;
}
