/* Figures with a labelled row for each term or method. */
#include <math.h>

#include "base/util.h"
#include "report/figures/kinds.h"
#include "report/rows.h"

enum { MOST_ROWS = 40, LEAST_ROWS = 12 };

static void open_rows(ock_plot *plot, ock_rows rows, const char *field, double right)
{
    const char *labels[MOST_ROWS];
    for (size_t i = 0; i < rows.count; i++)
        labels[i] = strcmp(field, "term") == 0 ? ock_rows_term(rows, i, plot->canvas->arena)
                                               : ock_rows_text(rows, field, i);
    ock_plot_open_rows(plot, rows.count, labels, right);
}

static void write_beside(const ock_plot *plot, size_t row, const char *text)
{
    ock_canvas_text(plot->canvas, plot->left + plot->width + 8, ock_plot_y(plot, (double)row),
                    OCK_START, OCK_MUTED, text, OCK_NONE);
}

static void draw_bar(const ock_plot *plot, size_t row, double value, bool stands_out)
{
    ock_plot_box(plot, (double[]){0, (double)row - 0.34}, (double[]){value, (double)row + 0.34},
                 stands_out ? OCK_BLUE : "#a9c9df");
}

static void say_how_many(ock_canvas *canvas, ock_rows shown, ock_rows all)
{
    if (shown.count < all.count)
        ock_buffer_print(canvas->caption, " The leading %zu of %s are shown.", shown.count,
                         ock_markup_number((double)all.count).text);
}

void ock_draw_inclusion(ock_canvas *canvas)
{
    const ock_rows all = ock_rows_of(canvas->result, "inclusion", canvas->arena);
    ock_rows shown = ock_rows_largest(all, ock_rows_numbers(all, "probability", canvas->arena),
                                      MOST_ROWS, canvas->arena);
    while (shown.count > LEAST_ROWS && ock_rows_number(shown, "probability", shown.count - 1) == 0)
        shown.count--;
    if (shown.count == 0)
        return;
    const bool posterior = ock_result_find(canvas->result, "models");
    const double threshold = posterior ? 0.5 : ock_result_number(canvas->result, "threshold");
    canvas->title = posterior ? "Inclusion probabilities" : "How often each term is selected";
    ock_plot plot = {.canvas = canvas, .x.title = posterior ? "Probability" : "Share of resamples"};
    ock_axis_include_all(&plot.x, 2, (double[]){0, 1});
    open_rows(&plot, shown, "term", 40);
    for (size_t i = 0; i < shown.count; i++) {
        const double probability = ock_rows_number(shown, "probability", i);
        draw_bar(&plot, i, probability, !(probability < threshold));
        write_beside(&plot, i, ock_arena_format(canvas->arena, "%.2f", probability));
    }
    ock_plot_rule_x(&plot, threshold, OCK_RED, NULL, 0);
    ock_buffer_print(
        canvas->caption,
        posterior ? "The share of the total weight that falls on models that hold each term."
                  : "The share of the resampled data sets in which the method chose each term.");
    if (!isnan(threshold))
        ock_buffer_print(canvas->caption, " The line is at %g.", threshold);
    say_how_many(canvas, shown, all);
}

void ock_draw_methods(ock_canvas *canvas)
{
    ock_rows methods = ock_rows_of(canvas->result, "methods", canvas->arena);
    methods.count = ock_min(methods.count, MOST_ROWS);
    const double *errors = ock_rows_numbers(methods, "cv", canvas->arena);
    const double *tested = ock_rows_numbers(methods, "test_error", canvas->arena);
    if (!errors)
        return;
    canvas->title = "Methods side by side";
    ock_plot plot = {.canvas = canvas, .x.title = ock_loss_title(canvas->result)};
    ock_axis_include_all(&plot.x, methods.count, tested);
    for (size_t i = 0; i < methods.count; i++) {
        const double spread = ock_rows_number(methods, "cv_se", i);
        ock_axis_include_all(&plot.x, 3,
                             (double[]){errors[i] - spread, errors[i], errors[i] + spread});
    }
    ock_canvas_key(canvas, OCK_DOT, OCK_BLUE, "held-out rows");
    if (tested)
        ock_canvas_key(canvas, OCK_RING, OCK_RED, "test rows");
    open_rows(&plot, methods, "method", 70);
    for (size_t i = 0; i < methods.count; i++) {
        const double spread = ock_rows_number(methods, "cv_se", i), y = (double)i;
        ock_plot_segment(&plot, (double[]){errors[i] - spread, y},
                         (double[]){errors[i] + spread, y}, OCK_BLUE, 1.6);
        ock_plot_marker(&plot, errors[i], y, OCK_DOT, OCK_BLUE);
        if (tested)
            ock_plot_marker(&plot, tested[i], y, OCK_RING, OCK_RED);
        write_beside(&plot, i,
                     ock_arena_format(canvas->arena, "size %s",
                                      ock_markup_number(ock_rows_number(methods, "size", i)).text));
    }
    ock_buffer_print(canvas->caption,
                     "Every method ran on the same folds. Bars reach one standard error each way.");
}
