#include "plot.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 560, TOP = 48, ROW = 22, AXIS = 42, LETTER = 7, MAX_LABEL = 26 };

/* Okabe and Ito's colours, which readers with any common colour blindness can tell apart. */
static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#cc79a7",
                                      "#56b4e9", "#d55e00", "#f0e442", "#999999"};
enum { BLUE, ORANGE, GREEN, PURPLE, SKY, RED, COLOURS = 8 };

static void open_svg(FILE *out, int width, int height)
{
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"#222\">"
            "<rect width=\"%d\" height=\"%d\" fill=\"#fff\"/>\n",
            width, height, width, height, width, height);
}

static void draw_text(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    lab_write_html(out, text);
    fputs("</text>\n", out);
}

static void draw_title(FILE *out, const char *text, const char *more)
{
    fputs("<text x=\"8\" y=\"18\" font-size=\"13\" font-weight=\"bold\">", out);
    lab_write_html(out, text);
    fprintf(out, "%s</text>\n", more);
}

/* The end of a long name says more than its start, which is a directory. */
static const char *end_of(const char *name, size_t most)
{
    name += strlen(name) > most ? strlen(name) - most : 0;
    while ((*name & 0xc0) == 0x80)
        name++;
    return name;
}

/* A plot that is saved alone must still say what it is of. */
static void draw_subject(FILE *out, const study *s, size_t which_case)
{
    enum { MOST = 40 };
    fputs("<text x=\"8\" y=\"34\" fill=\"#666\">", out);
    if (which_case == STUDY_ALL_CASES && s->cases.count > 1) {
        fprintf(out, "over %zu cases", s->cases.count);
    } else {
        const study_case *c = &s->cases.at[which_case == STUDY_ALL_CASES ? 0 : which_case];
        const char *slash = strrchr(c->about->name, '/');
        lab_write_html(out, end_of(slash ? slash + 1 : c->about->name, MOST));
        fputs(" on ", out);
        lab_write_html(out, end_of(c->machine, MOST));
        study_write_options(out, c);
    }
    fputs("</text>\n", out);
}

static void draw_line(FILE *out, double x1, double y1, double x2, double y2, const char *colour,
                      const char *style)
{
    fprintf(out, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"%s/>\n", x1, y1, x2, y2, colour, style);
}

static void draw_bound(FILE *out, double x, double bottom)
{
    draw_line(out, x, TOP - 4, x, bottom, colours[RED], " stroke-width=\"1.5\" stroke-dasharray=\"5 3\"");
}

static const char *label_of(const study *s, size_t policy)
{
    return end_of(s->policies.at[policy], MAX_LABEL);
}

static int label_width(const study *s)
{
    size_t longest = 0;
    for (size_t p = 0; p < s->policies.count; p++)
        longest = strlen(label_of(s, p)) > longest ? strlen(label_of(s, p)) : longest;
    return (int)longest * LETTER + 16;
}

/* Maps values from 0 on to places across a plot. */
typedef struct axis {
    double left, right, bottom, most;
    bool bytes;
} axis;

static double place(const axis *a, double value)
{
    return a->left + (a->right - a->left) * (a->most > 0 ? fmax(value, 0) / a->most : 0);
}

static lab_word format_value(const axis *a, double value)
{
    lab_word word = lab_bytes(value);
    if (!a->bytes)
        snprintf(word.text, sizeof word.text, "%.*g", value >= 1e4 && value < 1e7 ? (int)log10(value) + 1 : 4,
                 value);
    return word;
}

static double tick_step(double range)
{
    double step = range > 1e-300 ? pow(10, floor(log10(range / 3))) : 1;
    return step * (range / step > 16 ? 5 : range / step > 7 ? 2 : 1);
}

static void draw_axis(FILE *out, const axis *a, const char *caption)
{
    double step = tick_step(a->most);
    for (int tick = 0; tick * step <= a->most; tick++) {
        double x = place(a, tick * step);
        draw_line(out, x, TOP - 4, x, a->bottom + 4, tick ? "#ddd" : "#888", "");
        draw_text(out, x, a->bottom + 17, "middle", format_value(a, tick * step).text);
    }
    draw_text(out, (a->left + a->right) / 2, a->bottom + 34, "middle", caption);
}

static void draw_bar(FILE *out, const axis *a, double y, estimate e, const char *colour)
{
    if (!e.samples) {
        draw_text(out, a->left + 6, y + 15, "start", "failed");
        return;
    }
    fprintf(out, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", a->left, y + 3,
            place(a, e.mean) - a->left, ROW - 6, colour);
    double low = place(a, e.mean - e.margin), high = place(a, e.mean + e.margin);
    if (e.margin > 0)
        fprintf(out, "<path d=\"M%.1f %.1fv8m0 -4H%.1fm0 -4v8\" stroke=\"#222\" fill=\"none\"/>\n", low,
                y + 7, high);
    draw_text(out, high + 5, y + 15, "start", format_value(a, e.mean).text);
}

void plot_bars(FILE *out, const study *s, size_t which_case, enum study_measure measure)
{
    axis a = {label_width(s), WIDTH - 64, TOP + ROW * (double)s->policies.count, 0, measure == MEASURE_BYTES};
    double bound = measure == MEASURE_RATIO ? 1 : INFINITY;
    for (size_t p = 0; p < s->policies.count; p++) {
        estimate e = study_estimate(s, which_case, p, measure);
        a.most = fmax(a.most, e.mean + e.margin);
        if (e.samples && measure == MEASURE_MAKESPAN)
            bound = fmin(bound, study_estimate(s, which_case, p, MEASURE_BOUND).mean);
    }
    open_svg(out, WIDTH, (int)a.bottom + AXIS);
    draw_title(out,
               a.bytes                     ? "Bytes moved"
               : measure == MEASURE_JOULES ? "Energy"
               : measure == MEASURE_RATIO  ? "Makespan over the lower bound"
                                           : "Makespan",
               which_case == STUDY_ALL_CASES && s->cases.count > 1 ? ", geometric mean" : "");
    draw_subject(out, s, which_case);
    char caption[96];
    snprintf(caption, sizeof caption, "%s; green: best, or tied%s",
             a.bytes                     ? "between memories"
             : measure == MEASURE_JOULES ? "joules"
             : measure == MEASURE_RATIO  ? "ratio; dashed: the lower bound"
                                         : "seconds; dashed: the lower bound",
             s->seeds > 1 ? "; whiskers: 95%" : "");
    draw_axis(out, &a, caption);
    for (size_t p = 0; p < s->policies.count; p++) {
        estimate e = study_estimate(s, which_case, p, measure);
        double y = TOP + ROW * (double)p;
        draw_text(out, a.left - 6, y + 15, "end", label_of(s, p));
        draw_bar(out, &a, y, e, colours[study_stand(s, which_case, p, measure).leads ? GREEN : SKY]);
    }
    if (bound <= a.most)
        draw_bound(out, place(&a, bound), a.bottom);
    fputs("</svg>", out);
}

void plot_duels(FILE *out, const study *s)
{
    int count = (int)s->policies.count, left = label_width(s), top = TOP + left / 2 + 4;
    int digits = snprintf(NULL, 0, "%zu", s->cases.count * s->seeds);
    int cell = (int)fmax((2 * digits + 1) * LETTER + 8, fmin((double)(WIDTH - 2 * left) / count, 80));
    open_svg(out, (int)fmax(WIDTH, 2 * left + count * cell), top + count * ROW + AXIS - 14);
    draw_title(out, "Wins and losses by pair", "");
    draw_subject(out, s, STUDY_ALL_CASES);
    for (int row = 0; row < count; row++) {
        fprintf(out, "<g transform=\"translate(%d %d) rotate(-30)\">", left + row * cell + cell / 3, top - 5);
        draw_text(out, 0, 0, "start", label_of(s, (size_t)row));
        fputs("</g>", out);
        draw_text(out, left - 6, top + row * ROW + 15, "end", label_of(s, (size_t)row));
        for (int column = 0; column < count; column++) {
            study_score score = study_duel(s, STUDY_ALL_CASES, (size_t)row, (size_t)column);
            double games = (double)(score.wins + score.ties + score.losses);
            double lead = games > 0 ? ((double)score.wins - (double)score.losses) / games : 0;
            fprintf(
                out,
                "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\" fill-opacity=\"%.2f\"/>\n",
                left + column * cell, top + row * ROW, cell - 1, ROW - 1,
                lead == 0 ? "#888" : colours[lead > 0 ? GREEN : ORANGE], 0.1 + 0.6 * fabs(lead));
            char text[48];
            snprintf(text, sizeof text, "%zu:%zu", score.wins, score.losses);
            if (row != column)
                draw_text(out, left + (column + 0.5) * cell, top + row * ROW + 15, "middle", text);
        }
    }
    draw_text(out, left, top + count * ROW + 18, "start",
              "the row's wins : losses against the column; the rest are ties");
    fputs("</svg>", out);
}

/* Line charts, with the legend on the right */

enum { CHART_LEFT = 64, CHART_HEIGHT = 220 };

typedef struct chart {
    double right, bottom;
    double least, most; /* of the values, which go upwards */
} chart;

static double height_of(const chart *c, double value)
{
    return c->bottom -
           (c->bottom - TOP) * (fmin(fmax(value, c->least), c->most) - c->least) / (c->most - c->least);
}

/* Past the colours, dashes tell the policies apart. */
static void open_path(FILE *out, size_t policy)
{
    fprintf(out, "<path fill=\"none\" stroke-width=\"1.8\" stroke=\"%s\"%s d=\"", colours[policy % COLOURS],
            policy / COLOURS % 2 ? " stroke-dasharray=\"5 3\"" : "");
}

static double chart_bottom(const study *s)
{
    return TOP + fmax(CHART_HEIGHT, 16 * (double)s->policies.count);
}

static chart open_chart(FILE *out, const study *s, const char *title, const char *caption, double least,
                        double most, bool bytes)
{
    double step = tick_step(most - least);
    chart c = {WIDTH - label_width(s) - 36, chart_bottom(s), least,
               least + step * fmax(ceil((most - least) / step), 1)};
    open_svg(out, WIDTH, (int)c.bottom + AXIS);
    draw_title(out, title, "");
    draw_subject(out, s, STUDY_ALL_CASES);
    draw_text(out, (CHART_LEFT + c.right) / 2, c.bottom + 34, "middle", caption);
    for (int tick = 0; least + tick * step <= c.most + step / 2; tick++) {
        double y = height_of(&c, least + tick * step);
        draw_line(out, CHART_LEFT - 4, y, c.right, y, tick ? "#ddd" : "#888", "");
        draw_text(out, CHART_LEFT - 8, y + 4, "end",
                  format_value(&(axis){.bytes = bytes}, least + tick * step).text);
    }
    for (size_t p = 0; p < s->policies.count; p++) {
        open_path(out, p);
        fprintf(out, "M%.1f %.1fh20\"/>\n", c.right + 14, TOP + 16 * (double)p + 4);
        draw_text(out, c.right + 40, TOP + 16 * (double)p + 8, "start", label_of(s, p));
    }
    return c;
}

static void draw_tick(FILE *out, const chart *c, double x, double value)
{
    draw_line(out, x, c->bottom, x, c->bottom + 4, "#888", "");
    draw_text(out, x, c->bottom + 17, "middle", format_value(&(axis){0}, value).text);
}

/* The least value of a parameter that is above `value`, or INFINITY. */
static double next_value(const study *s, const char *parameter, double value)
{
    double next = INFINITY;
    for (size_t c = 0; c < s->cases.count; c++)
        if (study_parameter(s, c, parameter) > value)
            next = fmin(next, study_parameter(s, c, parameter));
    return next;
}

void plot_sweep(FILE *out, const study *s, const char *parameter)
{
    enum { MOST_VALUES = 64, MOST_TICKS = 10 };
    double least = s->metric == MEASURE_SLR || s->metric == MEASURE_RATIO, most = least, values[MOST_VALUES];
    int count = 0;
    for (double value = -1; count < MOST_VALUES && (value = next_value(s, parameter, value)) < INFINITY;) {
        values[count++] = value;
        for (size_t p = 0; p < s->policies.count; p++) {
            estimate e = study_estimate_at(s, parameter, value, p, s->metric);
            most = isfinite(e.mean) ? fmax(most, e.mean + e.margin) : most;
        }
    }
    char title[80], caption[96];
    snprintf(title, sizeof title, "Mean %s against %s", figures[s->metric].title, parameter);
    snprintf(caption, sizeof caption, "%s%s%s", parameter,
             count == MOST_VALUES ? ", its 64 least values" : "", s->seeds > 1 ? "; whiskers: 95%" : "");
    chart c = open_chart(out, s, title, caption, least, most, figures[s->metric].bytes);
    /* The values are evenly spaced, as sweeps often go by factors. */
    double pitch = (c.right - CHART_LEFT) / count;
    for (int i = 0; i < count; i += 1 + (count - 1) / MOST_TICKS)
        draw_tick(out, &c, CHART_LEFT + pitch * (i + 0.5), values[i]);
    for (size_t p = 0; p < s->policies.count; p++) {
        open_path(out, p);
        bool joined = false;
        for (int i = 0; i < count; i++) {
            estimate e = study_estimate_at(s, parameter, values[i], p, s->metric);
            double x = CHART_LEFT + pitch * (i + 0.5), y = height_of(&c, e.mean);
            if (e.samples)
                fprintf(out, "%c%.1f %.1fm-3 0h6M%.1f %.1fV%.1fM%.1f %.1f", joined ? 'L' : 'M', x, y, x,
                        height_of(&c, e.mean - e.margin), height_of(&c, e.mean + e.margin), x, y);
            joined = e.samples;
        }
        fputs("\"/>\n", out);
    }
    fputs("</svg>", out);
}

void plot_sweeps(FILE *out, const study *s)
{
    open_svg(out, WIDTH * (int)s->swept.texts.count, (int)chart_bottom(s) + AXIS);
    for (size_t i = 0; i < s->swept.texts.count; i++) {
        fprintf(out, "<g transform=\"translate(%zu)\">", WIDTH * i);
        plot_sweep(out, s, s->swept.texts.at[i]);
        fputs("</g>\n", out);
    }
    fputs("</svg>\n", out);
}

void plot_profile(FILE *out, const study *s)
{
    enum { STEPS = 200 };
    size_t runs = s->cases.count * s->seeds;
    double most = 1.01;
    for (size_t i = 0; i < runs * s->policies.count; i++) {
        double factor = study_shortfall(s, i % runs / s->seeds, i / runs, i % s->seeds);
        most = factor < INFINITY ? fmax(most, factor) : most;
    }
    chart c = open_chart(out, s, "Performance profile: % of runs within a factor of the best",
                         "makespan over the best policy's, on a logarithmic scale", 0, 100, false);
    for (int tick = 0; tick <= 4; tick++)
        draw_tick(out, &c, CHART_LEFT + (c.right - CHART_LEFT) * tick / 4, pow(most, tick / 4.0));
    for (size_t p = 0; p < s->policies.count; p++) {
        size_t reached[STEPS + 1] = {0}, within = 0;
        for (size_t i = 0; i < runs; i++) {
            double factor = study_shortfall(s, i / s->seeds, p, i % s->seeds);
            if (factor < INFINITY)
                reached[(int)fmin(ceil(STEPS * log(factor) / log(most)), STEPS)]++;
        }
        open_path(out, p);
        fprintf(out, "M%d %.1f", CHART_LEFT, height_of(&c, 100 * (double)reached[0] / (double)runs));
        for (int step = 0; step <= STEPS; step++)
            if (reached[step])
                fprintf(out, "H%.1fV%.1f", CHART_LEFT + (c.right - CHART_LEFT) * step / STEPS,
                        height_of(&c, 100 * (double)(within += reached[step]) / (double)runs));
        fprintf(out, "H%.1f\"/>\n", c.right);
    }
    fputs("</svg>", out);
}

/* Gantt charts */

static void draw_task(FILE *out, const axis *a, heddle_slot slot, size_t shade, double pitch)
{
    double x = place(a, slot.start), width = place(a, slot.end) - x, y = TOP + pitch * slot.worker;
    fprintf(
        out,
        "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\" fill-opacity=\".75\"><title>",
        x, y, width > 2 ? width - 0.5 : fmax(width, 0.2), 0.88 * pitch, colours[shade % COLOURS]);
    lab_write_html(out, slot.task);
    fprintf(out, ": %.6g to %.6g</title></rect>\n", slot.start, slot.end);
    if (pitch >= 14 && width > (double)strlen(slot.task) * LETTER + 2)
        draw_text(out, x + width / 2, y + 0.44 * pitch + 4, "middle", slot.task);
}

void plot_gantt(FILE *out, const study *s, size_t which_case, size_t policy, double horizon)
{
    const study_case *c = &s->cases.at[which_case];
    const heddle_result *f = &study_run_at(s, which_case, policy, 0)->figures;
    double pitch = fmin(ROW, 360.0 / f->workers);
    axis a = {40, WIDTH - 24, TOP + pitch * f->workers, horizon, false};
    const heddle_slot *slots = c->schedules + policy * f->task_count;
    trace_names kinds = {0};
    uint32_t kind = 0;
    for (size_t i = 0; i < f->task_count; i++)
        trace_names_add(&kinds, slots[i].kind, &kind); /* without memory, only the colours suffer */
    char more[48];
    snprintf(more, sizeof more, ": %.6g s", f->makespan);
    open_svg(out, WIDTH, (int)a.bottom + AXIS);
    draw_title(out, label_of(s, policy), more);
    draw_subject(out, s, which_case);
    draw_axis(out, &a,
              kinds.texts.count > 1 ? "seconds, on each worker; colour: kind of task; dashed: the lower bound"
                                    : "seconds, on each worker; dashed: the lower bound");
    for (int worker = 0; worker < f->workers; worker += (int)ceil(13 / pitch)) {
        snprintf(more, sizeof more, "%d", worker);
        draw_text(out, a.left - 6, TOP + pitch * (worker + 0.44) + 4, "end", more);
    }
    for (size_t i = 0; i < f->task_count; i++)
        draw_task(out, &a, slots[i],
                  kinds.texts.count > 1 && trace_names_find(&kinds, slots[i].kind, &kind) ? kind : i, pitch);
    trace_names_free(&kinds);
    draw_bound(out, place(&a, f->lower_bound), a.bottom);
    fputs("</svg>", out);
}
