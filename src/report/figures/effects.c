/* Each coefficient with its interval. */
#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "report/figures/kinds.h"
#include "report/rows.h"
#include "report/wording.h"

enum { MOST_ROWS = 40 };
/* An interval is cut off at this many times the largest estimate or the typical interval. */
static const double LONGEST = 2.5;

typedef struct {
    ock_rows rows; /* of `coefficients` */
    double *units; /* what each is multiplied by to be drawn */
    bool is_scaled;
} effects;

/* The strongest terms first, each with its columns together. The private table `_effects` has a row
 * for each of `coefficients`. */
static effects arrange(const ock_canvas *canvas, ock_rows all)
{
    const ock_table *described = ock_result_find(canvas->result, "_effects");
    if (described && described->rows != all.table->rows)
        described = NULL;
    const ock_rows ranked = ock_rows_largest(
        all, ock_rows_numbers(all, "minus_log10_p", canvas->arena), all.count, canvas->arena);
    effects made = {{all.table, 0, OCK_NEW(canvas->arena, size_t, MOST_ROWS)},
                    OCK_NEW(canvas->arena, double, MOST_ROWS),
                    false};
    bool *taken = OCK_NEW(canvas->arena, bool, all.count);
    for (size_t r = 0; !canvas->arena->failed && r < ranked.count && made.rows.count < MOST_ROWS;
         r++)
        for (size_t i = 0; i < all.count && made.rows.count < MOST_ROWS; i++) {
            const size_t row = all.rows[i], lead = ranked.rows[r];
            const bool together =
                row == lead || (described && ock_table_number(described, "term", row) ==
                                                 ock_table_number(described, "term", lead));
            if (!together || taken[i] || isnan(ock_rows_number(all, "p", i)))
                continue;
            taken[i] = true;
            made.units[made.rows.count] = described ? ock_table_number(described, "unit", row) : 1;
            made.is_scaled |= made.units[made.rows.count] != 1;
            made.rows.rows[made.rows.count++] = row;
        }
    return made;
}

static const char *estimate_field(ock_rows rows)
{
    return ock_table_find(rows.table, "refit") ? "refit" : "estimate";
}

static double drawn(effects shown, const char *field, size_t index)
{
    return shown.units[index] * ock_rows_number(shown.rows, field, index);
}

static double find_limit(effects shown, ock_arena *arena)
{
    double largest = 0, *reaches = OCK_NEW(arena, double, shown.rows.count);
    for (size_t i = 0; reaches && i < shown.rows.count; i++) {
        largest = fmax(largest, fabs(drawn(shown, estimate_field(shown.rows), i)));
        reaches[i] = fmax(fabs(drawn(shown, "lower", i)), fabs(drawn(shown, "upper", i)));
        reaches[i] = isfinite(reaches[i]) ? reaches[i] : 0;
    }
    if (!reaches)
        return 0;
    ock_sort_ascending(shown.rows.count, reaches);
    return LONGEST * fmax(largest, reaches[(shown.rows.count - 1) / 2]);
}

static void write_values(const ock_plot *plot, effects shown, size_t i, bool as_ratio)
{
    const char *const fields[] = {estimate_field(shown.rows), "lower", "upper"};
    double values[3];
    for (size_t f = 0; f < 3; f++) {
        values[f] = ock_rows_number(shown.rows, fields[f], i);
        values[f] = as_ratio ? exp(values[f]) : values[f];
    }
    ock_canvas *canvas = plot->canvas;
    const double p = ock_rows_number(shown.rows, "p", i), y = ock_plot_y(plot, (double)i);
    ock_canvas_text(
        canvas, plot->left + plot->width + 8, y, OCK_START, OCK_INK,
        ock_arena_format(canvas->arena, "%.3g (%.3g, %.3g)", values[0], values[1], values[2]),
        OCK_NONE);
    ock_canvas_text(canvas, OCK_FIGURE_WIDTH - OCK_FIGURE_MARGIN, y, OCK_END, OCK_MUTED,
                    p < 1e-15 ? "p < 1e-15" : ock_arena_format(canvas->arena, "p = %.2g", p),
                    OCK_NONE);
}

static void write_caption(ock_canvas *canvas, effects shown, size_t total, bool is_cut)
{
    const ock_result *result = canvas->result;
    const char *ratio = ock_ratio_name(result);
    ock_buffer_print(canvas->caption, "Lines are %g%% intervals, dark where they exclude 0. ",
                     ock_coverage_percent(result));
    if (shown.is_scaled)
        ock_buffer_print(canvas->caption, "A numeric column is drawn per standard deviation. ");
    ock_buffer_print(canvas->caption, "The numbers are %s%s per unit of each column.",
                     ratio ? ratio : "coefficient", "s");
    if (ock_result_fact_is(result, "inference", "selective"))
        ock_buffer_print(canvas->caption, " Intervals and p-values allow for the search.");
    if (ock_table_number(shown.rows.table, "p_ignores_selection", 0) == 1)
        ock_buffer_print(canvas->caption, " These tests take no account of the search that chose "
                                          "the terms, so they overstate the evidence.");
    if (is_cut)
        ock_buffer_print(canvas->caption, " The longest intervals are cut off.");
    if (shown.rows.count == MOST_ROWS && total > MOST_ROWS)
        ock_buffer_print(canvas->caption, " The leading %d of %s are shown.", MOST_ROWS,
                         ock_markup_number((double)total).text);
}

void ock_draw_coefficients(ock_canvas *canvas)
{
    const ock_rows all = ock_rows_of_slopes(canvas->result, "coefficients", canvas->arena);
    if (all.count == 0 || !ock_rows_numbers(all, "p", canvas->arena))
        return;
    const effects shown = arrange(canvas, all);
    if (shown.rows.count == 0)
        return;
    const char *ratio = ock_ratio_name(canvas->result), *labels[MOST_ROWS];
    const double limit = find_limit(shown, canvas->arena);
    canvas->title = "Effects, with their intervals";
    ock_plot plot = {.canvas = canvas,
                     .x.title = ratio ? ock_arena_format(canvas->arena, "Log %s", ratio)
                                      : "Change in the response"};
    bool is_cut = false;
    ock_axis_include(&plot.x, 0);
    for (size_t i = 0; i < shown.rows.count; i++) {
        const double lower = drawn(shown, "lower", i), upper = drawn(shown, "upper", i);
        is_cut |= lower < -limit || upper > limit;
        ock_axis_include_all(&plot.x, 3,
                             (double[]){fmin(fmax(lower, -limit), limit),
                                        fmax(fmin(upper, limit), -limit),
                                        drawn(shown, estimate_field(all), i)});
        labels[i] = ock_rows_term(shown.rows, i, canvas->arena);
    }
    ock_plot_open_rows(&plot, shown.rows.count, labels, 250);
    ock_plot_rule_x(&plot, 0, OCK_MUTED, NULL, 0);
    for (size_t i = 0; i < shown.rows.count; i++) {
        const double lower = drawn(shown, "lower", i), upper = drawn(shown, "upper", i);
        const char *colour = lower > 0 || upper < 0 ? OCK_BLUE : "#8fbbd9";
        ock_plot_segment(&plot, (double[]){fmax(lower, -2 * limit), (double)i},
                         (double[]){fmin(upper, 2 * limit), (double)i}, colour, 2);
        ock_plot_marker(&plot, drawn(shown, estimate_field(all), i), (double)i, OCK_DOT, colour);
        write_values(&plot, shown, i, ratio);
    }
    write_caption(canvas, shown, all.count, is_cut);
}
