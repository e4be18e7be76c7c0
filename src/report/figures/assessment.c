/* Predictions against what was observed: ROC and calibration curves, and residuals. */
#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "model/tally.h"
#include "prob/tails.h"
#include "report/figures/kinds.h"
#include "report/rows.h"

enum { HELD_OUT, TEST, SOURCES };
enum { MOST_BINS = 10, ROWS_PER_BIN = 10, MOST_CORNERS = 400, SQUARE_MARGIN = 300, SIDE = 380 };

static const char *const source_names[SOURCES] = {"held-out rows", "test rows"};
static const char *const source_colours[SOURCES] = {OCK_BLUE, OCK_RED};

/* Some rows of the private table `_scored`, in ascending order of one field. */
typedef struct {
    size_t count;
    double *observed, *predicted, *weights, *keys;
} scored;

static scored scored_of(const ock_canvas *canvas, int source, const char *by)
{
    ock_arena *arena = canvas->arena;
    ock_rows rows =
        ock_rows_where(ock_rows_of(canvas->result, "_scored", arena), "test", source, arena);
    ock_keyed *keyed = OCK_NEW(arena, ock_keyed, rows.count);
    size_t count = 0;
    for (size_t i = 0; keyed && i < rows.count; i++)
        if (!isnan(ock_rows_number(rows, by, i)))
            keyed[count++] = (ock_keyed){ock_rows_number(rows, by, i), rows.rows[i]};
    ock_sort_keyed(count, keyed);
    for (rows.count = 0; rows.count < count; rows.count++)
        rows.rows[rows.count] = keyed[rows.count].index;
    const scored made = {count, ock_rows_numbers(rows, "observed", arena),
                         ock_rows_numbers(rows, "prediction", arena),
                         ock_rows_numbers(rows, "weight", arena),
                         ock_rows_numbers(rows, by, arena)};
    return made.observed && made.predicted && made.weights && made.keys ? made : (scored){0};
}

static bool is_binary(const ock_result *result)
{
    return ock_result_fact(result, "event") && ock_result_fact_is(result, "family", "binomial") &&
           !ock_result_fact(result, "trials");
}

/* Adds a key for each source that has rows, with its value of the metric. False if none has. */
static bool add_keys(ock_canvas *canvas, const scored *sources, const char *metric,
                     const char *title)
{
    const ock_rows table = ock_rows_of(canvas->result, "performance", canvas->arena);
    for (size_t i = 0; i < table.count; i++) {
        const int source = strcmp(ock_rows_text(table, "rows", i), "test") == 0;
        const double value = ock_rows_number(table, "estimate", i);
        if (sources[source].count == 0 || strcmp(ock_rows_text(table, "metric", i), metric) != 0)
            continue;
        ock_canvas_key(canvas, OCK_DOT, source_colours[source],
                       isnan(value) ? source_names[source]
                                    : ock_arena_format(canvas->arena, "%s: %s %.2f",
                                                       source_names[source], title, value));
    }
    return sources[HELD_OUT].count + sources[TEST].count > 0;
}

static void draw_roc_curve(const ock_plot *plot, scored rows, const char *colour)
{
    double *x = OCK_NEW(plot->canvas->arena, double, rows.count + 1);
    double *y = OCK_NEW(plot->canvas->arena, double, rows.count + 1), events = 0, others = 0;
    if (!x || !y)
        return;
    size_t count = 1, since = 0;
    for (size_t i = rows.count; i-- > 0;) {
        *(rows.observed[i] != 0 ? &events : &others) += rows.weights[i];
        if (i > 0 && (++since < rows.count / MOST_CORNERS || rows.keys[i - 1] == rows.keys[i]))
            continue;
        x[count] = others;
        y[count++] = events;
        since = 0;
    }
    for (size_t i = 0; i < count; i++) {
        x[i] /= others;
        y[i] /= events;
    }
    ock_plot_line(plot, count, x, y, colour, 1.8);
}

void ock_draw_roc(ock_canvas *canvas)
{
    const scored sources[SOURCES] = {scored_of(canvas, HELD_OUT, "risk"),
                                     scored_of(canvas, TEST, "risk")};
    if (!is_binary(canvas->result) || !add_keys(canvas, sources, "auc", "AUC"))
        return;
    canvas->title = "ROC curve";
    ock_plot plot = {.canvas = canvas, .x.title = "1 − specificity", .y.title = "Sensitivity"};
    ock_axis_include_all(&plot.x, 2, (double[]){0, 1});
    ock_axis_include_all(&plot.y, 2, (double[]){0, 1});
    ock_plot_open(&plot, 0, SQUARE_MARGIN, SIDE);
    ock_plot_segment(&plot, (double[]){0, 0}, (double[]){1, 1}, OCK_PALE, 1.2);
    for (int s = 0; s < SOURCES; s++)
        if (sources[s].count > 0)
            draw_roc_curve(&plot, sources[s], source_colours[s]);
    ock_buffer_print(canvas->caption,
                     "The shares of events and of other rows that lie above each threshold. A "
                     "model that knows nothing follows the diagonal.");
}

/* Groups of rows with like predictions: their means, and the standard error of the observed one. */
typedef struct {
    size_t count;
    double predicted[MOST_BINS], observed[MOST_BINS], errors[MOST_BINS];
} bins;

static bins bins_of(scored rows)
{
    bins made = {.count =
                     rows.count ? ock_min(MOST_BINS, ock_ceil_div(rows.count, ROWS_PER_BIN)) : 0};
    for (size_t b = 0; b < made.count; b++) {
        ock_tally predicted = {0}, observed = {0};
        for (size_t i = b * rows.count / made.count; i < (b + 1) * rows.count / made.count; i++) {
            ock_tally_add(&predicted, rows.predicted[i], rows.weights[i]);
            ock_tally_add(&observed, rows.observed[i], rows.weights[i]);
        }
        made.predicted[b] = predicted.mean;
        made.observed[b] = observed.mean;
        made.errors[b] = fmax(ock_tally_se(&observed, observed.count), 0);
    }
    return made;
}

void ock_draw_calibration(ock_canvas *canvas)
{
    const scored sources[SOURCES] = {scored_of(canvas, HELD_OUT, "prediction"),
                                     scored_of(canvas, TEST, "prediction")};
    if (!add_keys(canvas, sources, "calibration_slope", "slope"))
        return;
    const bool binary = is_binary(canvas->result);
    const bins groups[SOURCES] = {bins_of(sources[HELD_OUT]), bins_of(sources[TEST])};
    canvas->title = "Calibration";
    ock_plot plot = {.canvas = canvas};
    for (int s = 0; s < SOURCES; s++)
        for (size_t b = 0; b < groups[s].count; b++)
            ock_axis_include_all(&plot.x, 3,
                                 (double[]){groups[s].predicted[b],
                                            groups[s].observed[b] - groups[s].errors[b],
                                            groups[s].observed[b] + groups[s].errors[b]});
    const double low = plot.x.low, high = plot.x.high;
    plot.y = plot.x;
    plot.x.title = binary ? "Predicted probability" : "Mean prediction";
    plot.y.title = binary ? "Observed share of events" : "Mean observed";
    ock_plot_open(&plot, 0, SQUARE_MARGIN, SIDE);
    ock_plot_segment(&plot, (double[]){low, low}, (double[]){high, high}, OCK_PALE, 1.2);
    for (int s = 0; s < SOURCES; s++) {
        const bins *own = &groups[s];
        ock_plot_line(&plot, own->count, own->predicted, own->observed, source_colours[s], 1);
        for (size_t b = 0; b < own->count; b++) {
            ock_plot_segment(&plot,
                             (double[]){own->predicted[b], own->observed[b] - own->errors[b]},
                             (double[]){own->predicted[b], own->observed[b] + own->errors[b]},
                             source_colours[s], 1.2);
            ock_plot_marker(&plot, own->predicted[b], own->observed[b], OCK_DOT, source_colours[s]);
        }
    }
    ock_buffer_print(canvas->caption,
                     "The rows are grouped by their predictions, which are right on average along "
                     "the diagonal. Bars reach one standard error each way.");
}

static void draw_cloud(ock_plot *plot, size_t panel, const char *heading, size_t count,
                       const double *x, const double *y)
{
    ock_axis_include_all(&plot->x, count, x);
    ock_axis_include_all(&plot->y, count, y);
    ock_plot_open_panel(plot, panel, 3, heading);
    ock_plot_cloud(plot, count, x, y, OCK_BLUE);
}

/* Of a model without the table `residuals`: those of the rows that it did not see. */
static void draw_unseen_residuals(ock_canvas *canvas)
{
    const int source = scored_of(canvas, HELD_OUT, "prediction").count > 0 ? HELD_OUT : TEST;
    const scored rows = scored_of(canvas, source, "prediction");
    if (rows.count == 0 || is_binary(canvas->result))
        return;
    for (size_t i = 0; i < rows.count; i++)
        rows.observed[i] -= rows.predicted[i];
    canvas->title = "Residuals";
    ock_plot plot = {
        .canvas = canvas, .x.title = "Prediction", .y.title = "Observed less predicted"};
    ock_axis_include_all(&plot.x, rows.count, rows.predicted);
    ock_axis_include_all(&plot.y, rows.count, rows.observed);
    ock_plot_open(&plot, 0, 0, 260);
    ock_plot_rule_y(&plot, 0, OCK_MUTED);
    ock_plot_cloud(&plot, rows.count, rows.predicted, rows.observed, source_colours[source]);
    ock_buffer_print(canvas->caption, "Of the %s. A curve suggests a missing term.",
                     source_names[source]);
}

void ock_draw_residuals(ock_canvas *canvas)
{
    const ock_rows rows = ock_rows_of(canvas->result, "residuals", canvas->arena);
    const double *residuals = ock_rows_numbers(rows, "standardized", canvas->arena);
    const double *fitted = ock_rows_numbers(rows, "fitted", canvas->arena);
    const double *leverages = ock_rows_numbers(rows, "leverage", canvas->arena);
    double *sorted = OCK_NEW(canvas->arena, double, rows.count);
    double *normal = OCK_NEW(canvas->arena, double, rows.count);
    if (!residuals || !fitted || !leverages || canvas->arena->failed) {
        draw_unseen_residuals(canvas);
        return;
    }
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (!isnan(residuals[i]))
            sorted[count++] = residuals[i];
    ock_sort_ascending(count, sorted);
    for (size_t i = 0; i < count; i++)
        normal[i] = -ock_normal_quantile(((double)i + 0.5) / (double)count);
    canvas->title = "Residuals";
    const ock_plot blank = {.canvas = canvas, .y.title = "Standardised residual"};
    ock_plot plots[3] = {blank, blank, blank};
    plots[0].x.title = "Fitted value";
    plots[1].x.title = "Normal quantile";
    plots[2].x.title = "Leverage";
    draw_cloud(&plots[0], 0, "Against the fit", rows.count, fitted, residuals);
    draw_cloud(&plots[1], 1, "Against a normal law", count, normal, sorted);
    draw_cloud(&plots[2], 2, "Against leverage", rows.count, leverages, residuals);
    ock_plot_rule_y(&plots[0], 0, OCK_MUTED);
    ock_plot_rule_y(&plots[2], 0, OCK_MUTED);
    const double reach = fmin(fmin(normal[count - 1], sorted[count - 1]), -sorted[0]);
    ock_plot_segment(&plots[1], (double[]){-reach, -reach}, (double[]){reach, reach}, OCK_MUTED, 1);
    ock_buffer_print(canvas->caption, "%s A large residual of high leverage pulls the fit.",
                     ock_result_fact_is(canvas->result, "family", "gaussian")
                         ? "A curve suggests a missing term, and a funnel unequal variances."
                         : "These are deviance residuals, which are far from normal for events "
                           "and small counts.");
}
