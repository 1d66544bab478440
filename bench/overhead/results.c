#include "results.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static double value_of(const results *of, const char *name)
{
    for (size_t i = 0; i < of->count; i++)
        if (strcmp(of->figures[i].name, name) == 0)
            return of->figures[i].value;
    return NAN;
}

static void print_cell(double value, double reference)
{
    char ratio[32] = "";
    if (isfinite(value / reference))
        snprintf(ratio, sizeof ratio, "(%.2fx)", value / reference);
    if (isnan(value))
        printf(" %9s %-9s", "-", "");
    else
        printf(" %9.*f %-9s", value < 10 ? 2 : 0, value, ratio);
}

void print_table(const results *all, size_t count)
{
    static const struct {
        const char *name, *title;
    } rows[] = {{"independent", "independent, ns a task"},
                {"chain", "chain, ns a task"},
                {"stencil", "stencil, ns a task"},
                {"cholesky", "Cholesky graph, ns a task"},
                {"metg-stencil", "METG stencil, us"},
                {"metg-cholesky", "METG Cholesky, us"},
                {"start", "start, a task, stop, ms"},
                {"million-cost", "1M tasks, ns a task"},
                {"ten-million-cost", "10M tasks, ns a task"},
                {"million-peak", "1M tasks, peak MiB"},
                {"ten-million-peak", "10M tasks, peak MiB"}};

    printf("%-26s", "");
    for (size_t i = 0; i < count; i++)
        printf("%14s%6s", all[i].runtime, "");
    printf("\n");
    for (size_t row = 0; row < sizeof rows / sizeof *rows; row++) {
        bool measured = false;
        for (size_t i = 0; i < count; i++)
            measured |= !isnan(value_of(&all[i], rows[row].name));
        if (!measured)
            continue;
        printf("%-26s", rows[row].title);
        for (size_t i = 0; i < count; i++)
            print_cell(value_of(&all[i], rows[row].name), i > 0 ? value_of(&all[0], rows[row].name) : NAN);
        printf("\n");
    }
}

/* The plot has a panel for each graph. Its x axis runs from 2^LOW to 2^HIGH microseconds. */
enum { PANEL_WIDTH = 400, PANEL_HEIGHT = 260, MARGIN = 60, LOW = -3, HIGH = 8 };

static const char *colour(size_t runtime)
{
    static const char *const colours[] = {"#0072b2", "#56b4e9", "#d55e00", "#009e73",
                                          "#cc79a7", "#e69f00", "#000000"};
    return colours[runtime % (sizeof colours / sizeof *colours)];
}

static double x_of(double microseconds)
{
    return (log2(microseconds) - LOW) / (HIGH - LOW) * PANEL_WIDTH;
}

static double y_of(double efficiency)
{
    return (1 - fmin(efficiency, 1)) * PANEL_HEIGHT;
}

static void draw_axes(FILE *file)
{
    for (int percent = 0; percent <= 100; percent += 25) {
        double y = y_of(percent / 100.0);
        fprintf(file, "<path d='M0 %gH%d' stroke='%s'/><text x='-6' y='%g' text-anchor='end'>%d%%</text>\n",
                y, PANEL_WIDTH, percent == 50 ? "#777" : "#ddd", y + 4, percent);
    }
    for (int power = LOW + 1; power <= HIGH; power += 2) {
        double x = x_of(exp2(power));
        fprintf(file, "<path d='M%g 0V%d' stroke='#ddd'/><text x='%g' y='%d'>%g</text>\n", x, PANEL_HEIGHT, x,
                PANEL_HEIGHT + 16, exp2(power));
    }
    fprintf(file, "<text x='%d' y='%d'>task length (µs)</text>\n", PANEL_WIDTH / 2, PANEL_HEIGHT + 34);
}

static void draw_curve(FILE *file, const results *of, const char *name, const char *stroke)
{
    fprintf(file, "<polyline fill='none' stroke-width='2' stroke='%s' points='", stroke);
    for (const figure *point = of->figures; point < of->figures + of->count; point++)
        if (strcmp(point->name, name) == 0)
            fprintf(file, "%.1f,%.1f ", x_of(point->value), y_of(point->efficiency));
    fprintf(file, "'/>\n");
}

bool write_plot(const char *path, const results *all, size_t measured, int cores)
{
    const results *drawn[MAX_RUNTIMES];
    size_t count = 0;
    for (size_t i = 0; i < measured; i++)
        if (!isnan(value_of(&all[i], "curve-stencil")))
            drawn[count++] = &all[i];

    static const char *const curves[] = {"curve-stencil", "curve-cholesky"};
    static const char *const titles[] = {"Stencil", "Cholesky graph"};
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' "
            "font-size='12' text-anchor='middle'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
            2 * PANEL_WIDTH + 3 * MARGIN, PANEL_HEIGHT + 2 * MARGIN);
    for (int panel = 0; panel < 2; panel++) {
        fprintf(file, "<g transform='translate(%d 36)'>\n", MARGIN + panel * (PANEL_WIDTH + MARGIN));
        fprintf(file, "<text x='%d' y='-14' font-size='14'>%s: efficiency on %d cores</text>\n",
                PANEL_WIDTH / 2, titles[panel], cores);
        draw_axes(file);
        for (size_t i = 0; i < count; i++)
            draw_curve(file, drawn[i], curves[panel], colour(i));
        fprintf(file, "</g>\n");
    }
    for (size_t i = 0; i < count; i++)
        fprintf(file,
                "<g transform='translate(%zu %d)'><path d='M0 -4h24' stroke-width='3' stroke='%s'/>"
                "<text x='30' text-anchor='start'>%s</text></g>\n",
                MARGIN + 160 * i, PANEL_HEIGHT + 2 * MARGIN - 20, colour(i), drawn[i]->runtime);
    fprintf(file, "</svg>\n");
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}
