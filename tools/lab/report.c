/* The report of a comparison: one HTML file that needs nothing else. */
#include <inttypes.h>
#include <math.h>

#include "plot.h"

static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<title>Heddle: policies compared</title>\n<style>\n"
    "body { font: 15px/1.4 Helvetica, Arial, sans-serif; color: #222; max-width: 1180px; margin: 24px auto; "
    "padding: 0 16px }\n"
    "h1 { font-size: 24px; margin: 0 0 8px } h2 { font-size: 18px; margin: 28px 0 8px; overflow-wrap: "
    "anywhere }\n"
    "h2 small, .note { color: #666; font-weight: normal }\n"
    "pre { background: #f4f4f4; padding: 8px 12px; white-space: pre-wrap; overflow-wrap: anywhere }\n"
    ".plots { display: flex; flex-wrap: wrap; gap: 12px; align-items: flex-start; margin-bottom: 12px }\n"
    "figure { margin: 0; position: relative; border: 1px solid #ddd; max-width: 100% }\n"
    "svg { display: block; max-width: 100%; height: auto }\n"
    "figure a { position: absolute; top: 5px; right: 8px; font-size: 12px }\n"
    "table { border-collapse: collapse; margin: 8px 0 12px } summary { cursor: pointer; margin-bottom: 8px "
    "}\n"
    "th, td { padding: 2px 12px; text-align: right; border-bottom: 1px solid #eee }\n"
    "tr > :first-child, td[colspan] { text-align: left }\n"
    "</style>\n<h1>Policies compared</h1>\n";

static const char tail[] = "<script>\n"
                           "/** Adds a link that saves a figure's plot.\n"
                           " * @param {HTMLElement} figure\n"
                           " * @param {number} index */\n"
                           "function offerSvg(figure, index) {\n"
                           "  const source = new XMLSerializer().serializeToString(figure.children[0]);\n"
                           "  const link = figure.appendChild(document.createElement('a'));\n"
                           "  link.href = URL.createObjectURL(new Blob([source], {type: 'image/svg+xml'}));\n"
                           "  link.download = `plot-${index + 1}.svg`;\n"
                           "  link.textContent = 'Save as SVG';\n"
                           "}\n"
                           "document.querySelectorAll('figure').forEach(offerSvg);\n"
                           "</script>\n</html>\n";

static void write_bars(FILE *out, const study *s, size_t which_case, enum study_measure measure)
{
    fputs("<figure>", out);
    plot_bars(out, s, which_case, measure);
    fputs("</figure>\n", out);
}

static void write_row(FILE *out, const study *s, size_t c, size_t p)
{
    fputs("<tr><td>", out);
    lab_write_html(out, s->policies.at[p]);
    estimate makespan = study_estimate(s, c, p, MEASURE_MAKESPAN);
    if (!makespan.samples) {
        fputs("<td colspan=\"12\">failed: ", out);
        lab_write_html(out, study_run_at(s, c, p, 0)->error);
        return;
    }
    fprintf(out, "<td>%zu<td>%.6g", makespan.samples, makespan.mean);
    fprintf(out, makespan.samples > 1 ? "<td>&plusmn; %.3g" : "<td>", makespan.margin);
    fprintf(out, "<td>%.6g<td>%.3f<td>%s", study_estimate(s, c, p, MEASURE_BOUND).mean,
            study_estimate(s, c, p, MEASURE_RATIO).mean,
            lab_bytes(study_estimate(s, c, p, MEASURE_BYTES).mean).text);
    double chance = study_stand(s, c, p, MEASURE_MAKESPAN).p;
    fprintf(out, "<td>%.3f<td>%.3f<td>%s", study_estimate(s, c, p, MEASURE_SLR).mean,
            study_estimate(s, c, p, MEASURE_SPEEDUP).mean,
            lab_bytes(study_estimate(s, c, p, MEASURE_PEAK).mean).text);
    for (enum study_measure m = MEASURE_JOULES; m <= MEASURE_POLICY; m++)
        if (study_has(s, c, m))
            fprintf(out, "<td>%.4g", study_estimate(s, c, p, m).mean);
    fputs("<td>", out);
    if (!isnan(chance))
        fprintf(out, "%.2g ", chance);
    fprintf(out, "%s\n", study_verdict(s, c, p));
}

static void write_gantts(FILE *out, const study *s, size_t c)
{
    if (!s->cases.at[c].schedules) {
        fprintf(out,
                "<p class=\"note\">Schedules are drawn for up to %d tasks. For this one, use <code>heddle "
                "simulate "
                "--trace</code> and <code>heddle trace --to html</code>.</p>\n",
                STUDY_MAX_DRAWN_TASKS);
        return;
    }
    double horizon = 0;
    for (size_t p = 0; p < s->policies.count; p++)
        horizon = fmax(horizon, study_run_at(s, c, p, 0)->figures.makespan);
    fprintf(out, "<details%s><summary>Schedules under seed %" PRIu64 "</summary><div class=\"plots\">\n",
            c == 0 ? " open" : "", s->setup.seed);
    for (size_t p = 0; p < s->policies.count; p++) {
        if (!study_run_at(s, c, p, 0)->done)
            continue;
        fputs("<figure>", out);
        plot_gantt(out, s, c, p, horizon);
        fputs("</figure>\n", out);
    }
    fputs("</div></details>\n", out);
}

static void write_case(FILE *out, const study *s, size_t c)
{
    fputs("<h2>", out);
    lab_write_html(out, s->cases.at[c].about->name);
    fputs(" <small>on</small> ", out);
    lab_write_html(out, s->cases.at[c].machine);
    study_write_options(out, &s->cases.at[c]);
    fprintf(out, " <small>%zu tasks</small></h2>\n", s->cases.at[c].about->task_count);
    if (c < STUDY_MAX_DRAWN_CASES) {
        fputs("<div class=\"plots\">\n", out);
        write_bars(out, s, c, MEASURE_MAKESPAN);
        write_bars(out, s, c, MEASURE_BYTES);
        if (study_has(s, c, MEASURE_JOULES))
            write_bars(out, s, c, MEASURE_JOULES);
        fputs("</div>\n", out);
        write_gantts(out, s, c);
    }
    fputs("<table><tr><th>Policy<th>Runs<th>Makespan (s)<th>95% interval<th>Lower bound (s)<th>Ratio"
          "<th>Bytes moved<th>SLR<th>Speed-up<th>Peak memory",
          out);
    fputs(study_has(s, c, MEASURE_JOULES) ? "<th>Energy (J)" : "", out);
    fputs(study_has(s, c, MEASURE_POLICY) ? "<th>In the policy (s)" : "", out);
    fputs("<th>Paired p against the best\n", out);
    for (size_t p = 0; p < s->policies.count; p++)
        write_row(out, s, c, p);
    fputs("</table>\n", out);
}

void study_write_report(const study *s, FILE *out)
{
    size_t failures = 0;
    for (size_t i = 0; i < study_run_count(s); i++)
        failures += !s->runs[i].done;
    fputs(head, out);
    fprintf(out, "<p>Simulated by Heddle " HEDDLE_VERSION ". Cases: %zu. Policies: %zu. Seeds: %zu. ",
            s->cases.count, s->policies.count, s->seeds);
    if (failures)
        fprintf(out, "<strong>Runs that failed and are left out: %zu.</strong> ", failures);
    if (s->cases.count > STUDY_MAX_DRAWN_CASES)
        fprintf(out, "Only the first %d cases have plots of their own. ", STUDY_MAX_DRAWN_CASES);
    fputs("To reproduce it:</p>\n<pre id=\"command\">", out);
    lab_write_html(out, s->command);
    fputs("</pre>\n<div class=\"plots\">\n", out);
    write_bars(out, s, STUDY_ALL_CASES, MEASURE_RATIO);
    fputs("<figure>", out);
    plot_duels(out, s);
    for (size_t i = 0; i < s->swept.texts.count; i++) {
        fputs("</figure>\n<figure>", out);
        plot_sweep(out, s, s->swept.texts.at[i]);
    }
    if (s->cases.count * s->seeds > 1) {
        fputs("</figure>\n<figure>", out);
        plot_profile(out, s);
    }
    fputs("</figure>\n</div>\n", out);
    for (size_t c = 0; c < s->cases.count; c++)
        write_case(out, s, c);
    fputs(tail, out);
}
