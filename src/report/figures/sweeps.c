/* The cells of a simulation, and its fitted curves. */
#include <math.h>
#include <string.h>

#include "base/util.h"
#include "report/figures/kinds.h"
#include "report/figures/panels.h"

enum { MOST_MARKERS = 40 };

/* Logarithmic where the values are positive and span more than this ratio. */
static const double widest_linear = 20;

static ock_axis axis_for(const ock_panels *panels, const char *title, const char *field,
                         const char *spread_field)
{
    ock_axis axis = {.title = title};
    for (size_t row = 0; row < panels->rows.count; row++)
        if (panels->panel_of[row] < panels->count)
            ock_axis_include(&axis, ock_rows_number(panels->rows, field, row));
    if (axis.low > 0 && axis.high > widest_linear * axis.low)
        axis.scale = OCK_AXIS_LOG;
    for (size_t row = 0; spread_field && axis.scale != OCK_AXIS_LOG && row < panels->rows.count;
         row++) {
        const double value = ock_rows_number(panels->rows, field, row);
        const double spread = ock_rows_number(panels->rows, spread_field, row);
        if (panels->panel_of[row] < panels->count)
            ock_axis_include_all(&axis, 2, (double[]){value - spread, value + spread});
    }
    return axis;
}

static void draw_series(const ock_plot *plot, const ock_panels *panels, ock_rows rows,
                        const char *field, const char *spread_field, const char *colour)
{
    const double *y = ock_rows_numbers(rows, field, plot->canvas->arena);
    double *x = OCK_NEW(plot->canvas->arena, double, rows.count);
    if (!x || !y)
        return;
    for (size_t i = 0; i < rows.count; i++)
        x[i] = panels->x[rows.rows[i]];
    if (panels->along)
        ock_plot_line(plot, rows.count, x, y, colour, 1.6);
    for (size_t i = 0; rows.count <= MOST_MARKERS && i < rows.count; i++) {
        const double spread = spread_field ? ock_rows_number(rows, spread_field, i) : NAN;
        if (spread > 0)
            ock_plot_segment(plot, (double[]){x[i], y[i] - spread}, (double[]){x[i], y[i] + spread},
                             colour, 1);
        ock_plot_marker(plot, x[i], y[i], panels->along ? OCK_SMALL_DOT : OCK_DOT, colour);
    }
}

static void say_if_cut_short(const ock_panels *panels)
{
    if (panels->cut_short)
        ock_buffer_print(panels->canvas->caption,
                         " Only the first %d panels and %d methods are drawn.", OCK_MOST_PANELS,
                         OCK_MOST_METHODS);
}

typedef struct {
    const char *field, *spread_field;
    const char *title, *axis_title, *caption;
    const char *aim_field; /* NULL, or what the measure should be; it gets a dashed line */
} measure;

static double aim_of(ock_rows rows, measure shown)
{
    double aim = NAN;
    for (size_t i = 0; shown.aim_field && isnan(aim) && i < rows.count; i++)
        aim = ock_rows_number(rows, shown.aim_field, i);
    return aim;
}

static void draw_aims(const ock_plot *plot, const ock_panels *panels, size_t panel, measure shown)
{
    double drawn = NAN;
    for (size_t m = 0; m < panels->method_count; m++) {
        const double aim = aim_of(ock_panels_rows(panels, panel, m), shown);
        if (isnan(aim) || aim == drawn)
            continue;
        ock_plot_rule_y(plot, aim, OCK_INK);
        drawn = aim;
    }
}

static void draw_measure(ock_canvas *canvas, measure shown)
{
    const ock_panels panels = ock_panels_of(canvas, (ock_panel_plan){.table = "cells"});
    ock_axis y = axis_for(&panels, shown.axis_title, shown.field, shown.spread_field);
    const bool is_error = strcmp(shown.field, "mspe") == 0 || strcmp(shown.field, "coverage") == 0,
               of_curves = ock_result_find(canvas->result, "bands");
    if (!y.has_range || (!is_error && (y.low == y.high || of_curves)))
        return;
    canvas->title = shown.title;
    for (size_t row = 0; shown.aim_field && row < panels.rows.count; row++)
        ock_axis_include(&y, ock_rows_number(panels.rows, shown.aim_field, row));
    for (size_t m = 0; panels.along && m < panels.method_count; m++)
        ock_canvas_key(canvas, OCK_DOT, ock_colour(m), ock_panels_method(&panels, m));
    for (size_t p = 0; p < panels.count; p++) {
        const ock_plot plot = ock_panels_open(&panels, p, y);
        draw_aims(&plot, &panels, p, shown);
        for (size_t m = 0; m < panels.method_count; m++)
            draw_series(&plot, &panels, ock_panels_rows(&panels, p, m), shown.field,
                        shown.spread_field, ock_colour(m));
    }
    ock_buffer_print(canvas->caption, "%s", shown.caption);
    say_if_cut_short(&panels);
}

void ock_draw_sweep_error(ock_canvas *canvas)
{
    draw_measure(
        canvas, (measure){"mspe", "mspe_se", "Prediction error", "Expected squared error",
                          .caption = "The error on a new row, noise included. Bars reach one Monte "
                                     "Carlo standard error each way."});
}

void ock_draw_sweep_risk(ock_canvas *canvas)
{
    draw_measure(canvas,
                 (measure){"relative_risk", NULL, "Relative risk", "Relative risk",
                           .caption = "The error beyond the noise, as a share of the signal: 0 is "
                                      "perfect, and 1 is no better than a constant."});
}

void ock_draw_sweep_size(ock_canvas *canvas)
{
    draw_measure(canvas, (measure){"size", NULL, "Size of the chosen model", "Coefficients",
                                   .caption = "The mean over the replicates."});
}

void ock_draw_sweep_f1(ock_canvas *canvas)
{
    draw_measure(
        canvas,
        (measure){
            "f1", NULL, "Recovery of the true terms", "F1 score",
            .caption =
                "The harmonic mean of precision and recall; 1 means exactly the true terms."});
}

void ock_draw_sweep_overfit(ock_canvas *canvas)
{
    draw_measure(
        canvas,
        (measure){"overfit", NULL, "Overfitting", "Share of replicates",
                  .caption =
                      "How often the chosen model holds all the true terms and others too."});
}

void ock_draw_sweep_difference(ock_canvas *canvas)
{
    draw_measure(
        canvas,
        (measure){"difference", "difference_se", "Paired differences",
                  "Difference in squared error",
                  .caption = "Each method's prediction error less the first method's, on the same "
                             "draws. Bars reach one Monte Carlo standard error each way."});
}

void ock_draw_sweep_coverage(ock_canvas *canvas)
{
    draw_measure(canvas, (measure){"coverage", "coverage_se", "Coverage", "Share of intervals",
                                   .caption = "How often a slope's interval holds its target; the "
                                              "dashed line is the nominal rate. Bars reach one "
                                              "Monte Carlo standard error each way.",
                                   .aim_field = "nominal_coverage"});
}

void ock_draw_bias_variance(ock_canvas *canvas)
{
    static const struct {
        const char *field, *key, *colour;
    } parts[] = {{"noise", "noise", OCK_PALE},
                 {"bias2", "squared bias", OCK_RED},
                 {"variance", "variance", OCK_BLUE},
                 {"mspe", "their sum", OCK_INK}};
    const ock_panels panels =
        ock_panels_of(canvas, (ock_panel_plan){.table = "cells", .by_method = true});
    ock_axis y = axis_for(&panels, "Expected squared error", "mspe", NULL);
    const ock_axis variance = axis_for(&panels, NULL, "variance", NULL);
    if (!y.has_range || !variance.has_range)
        return;
    canvas->title = "Bias and variance";
    ock_axis_include(&y, y.scale == OCK_AXIS_LOG ? fmax(variance.low / 3, y.low / 1000) : 0);
    for (size_t part = 0; part < OCK_COUNT(parts); part++)
        ock_canvas_key(canvas, OCK_DOT, parts[part].colour, parts[part].key);
    for (size_t p = 0; p < panels.count; p++) {
        const ock_plot plot = ock_panels_open(&panels, p, y);
        const ock_rows rows = ock_panels_rows(&panels, p, OCK_NONE);
        for (size_t part = 0; part < OCK_COUNT(parts); part++)
            draw_series(&plot, &panels, rows, parts[part].field, NULL, parts[part].colour);
    }
    ock_buffer_print(canvas->caption, "The three parts of the prediction error.%s",
                     y.scale == OCK_AXIS_LOG
                         ? " Smaller values than the axis shows are drawn at its foot."
                         : "");
    say_if_cut_short(&panels);
}

static void draw_band(const ock_plot *plot, ock_rows rows)
{
    ock_arena *arena = plot->canvas->arena;
    const double *x = ock_rows_numbers(rows, "x", arena),
                 *truth = ock_rows_numbers(rows, "truth", arena);
    const double *lower = ock_rows_numbers(rows, "lower", arena),
                 *upper = ock_rows_numbers(rows, "upper", arena);
    const double *mean = ock_rows_numbers(rows, "mean", arena);
    if (x && lower && upper)
        ock_plot_band(plot, rows.count, x, lower, upper, OCK_BLUE);
    if (x && truth)
        ock_plot_line(plot, rows.count, x, truth, OCK_RED, 2.6);
    if (x && mean)
        ock_plot_line(plot, rows.count, x, mean, OCK_BLUE, 1.4);
}

void ock_draw_bands(ock_canvas *canvas)
{
    const ock_panels panels = ock_panels_of(canvas, (ock_panel_plan){"bands", "x", true});
    ock_axis y = axis_for(&panels, "Response", "truth", NULL);
    const ock_axis lower = axis_for(&panels, NULL, "lower", NULL),
                   upper = axis_for(&panels, NULL, "upper", NULL);
    if (!y.has_range)
        return;
    canvas->title = "Fitted curves";
    /* A high degree swings wildly at the ends, and would flatten everything else. */
    const double room = y.high > y.low ? 0.75 * (y.high - y.low) : 3;
    y.scale = OCK_AXIS_LINEAR;
    ock_axis_include_all(
        &y, 2, (double[]){fmax(lower.low, y.low - room), fmin(upper.high, y.high + room)});
    ock_canvas_key(canvas, OCK_DOT, OCK_RED, "true curve");
    ock_canvas_key(canvas, OCK_DOT, OCK_BLUE, "mean fit");
    for (size_t p = 0; p < panels.count; p++) {
        const ock_plot plot = ock_panels_open(&panels, p, y);
        draw_band(&plot, ock_panels_rows(&panels, p, OCK_NONE));
    }
    ock_buffer_print(
        canvas->caption,
        "At each x the band holds 95%% of the fitted curves. It is cut at the edges of the panel.");
    say_if_cut_short(&panels);
}
