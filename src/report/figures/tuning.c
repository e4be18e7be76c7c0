/* How the model was chosen: criteria and held-out error along a path. */
#include <math.h>

#include "base/util.h"
#include "model/criteria.h"
#include "report/figures/kinds.h"
#include "report/rows.h"

enum { MOST_MARKERS = 250, SIZE_LABEL_GAP = 44 };

/* The models of a run from simple to complex, and where each lies on the horizontal axis. */
typedef struct {
    ock_rows rows;
    const double *x;
    ock_axis axis;
    bool by_lambda;
} plotted_path;

ock_axis ock_lambda_axis(void)
{
    return (ock_axis){.title = "Penalty λ", .scale = OCK_AXIS_LOG, .reversed = true};
}

const char *ock_loss_title(const ock_result *result)
{
    ock_family family = ock_family_named(ock_result_fact(result, "family"));
    if (!family || family->quadratic)
        return "Mean squared error";
    return strcmp(family->loss_name, "deviance") == 0 ? "Mean deviance"
                                                      : "Mean loss, -2 log-likelihood";
}

static plotted_path path_of(ock_canvas *canvas)
{
    plotted_path models = {.rows = ock_rows_of(canvas->result, "path", canvas->arena)};
    const bool is_penalised = models.rows.count > 0;
    if (!is_penalised)
        models.rows = ock_rows_of_best_models(canvas->result, canvas->arena);
    if (is_penalised && (models.x = ock_rows_numbers(models.rows, "lambda", canvas->arena))) {
        models.axis = ock_lambda_axis();
        models.by_lambda = true;
    } else if ((models.x = ock_rows_numbers(models.rows, "position", canvas->arena))) {
        models.axis = (ock_axis){.title = "Step", .scale = OCK_AXIS_WHOLE};
    } else {
        models.x = ock_rows_numbers(models.rows, "size", canvas->arena);
        models.axis = (ock_axis){.title = "Model size", .scale = OCK_AXIS_WHOLE};
    }
    ock_axis_include_all(&models.axis, models.rows.count, models.x);
    if (!(models.axis.low < models.axis.high))
        models.rows.count = 0;
    return models;
}

static size_t least_of(size_t count, const double *values)
{
    size_t least = 0;
    for (size_t i = 1; i < count; i++)
        if (values[i] < values[least] || isnan(values[least]))
            least = i;
    return least;
}

static const char *describe(ock_canvas *canvas, const plotted_path *models, const char *rule,
                            size_t index)
{
    const ock_numeral size = ock_markup_number(ock_rows_number(models->rows, "size", index));
    if (!models->by_lambda)
        return ock_arena_format(canvas->arena, "%s: size %s", rule, size.text);
    return ock_arena_format(canvas->arena, "%s: λ = %s, size %s", rule,
                            ock_markup_number(models->x[index]).text, size.text);
}

static bool is_used(const ock_canvas *canvas, ock_criterion criterion)
{
    return ock_result_fact_is(canvas->result, "criterion", ock_criterion_names[criterion]);
}

/* NULL for a criterion that is not drawn; otherwise how far each model is above the best. */
static double *excess_of(ock_canvas *canvas, const plotted_path *models, ock_criterion criterion)
{
    const bool usual = criterion == OCK_AIC || criterion == OCK_KIC || criterion == OCK_BIC ||
                       criterion == OCK_RIC;
    if (!is_used(canvas, criterion) && (!usual || models->by_lambda))
        return NULL;
    double *scores = ock_rows_numbers(models->rows, ock_criterion_names[criterion], canvas->arena);
    const double least = scores ? scores[least_of(models->rows.count, scores)] : 0;
    for (size_t i = 0; scores && i < models->rows.count; i++)
        scores[i] = isfinite(scores[i]) ? scores[i] - least : NAN;
    return scores;
}

static void draw_criterion(const ock_plot *plot, const plotted_path *models, const double *excess,
                           const char *colour, double width)
{
    const size_t count = models->rows.count;
    ock_plot_line(plot, count, models->x, excess, colour, width);
    for (size_t i = 0; count <= MOST_MARKERS && i < count; i++) {
        const bool unproved = ock_rows_number(models->rows, "proved", i) == 0;
        ock_plot_marker(plot, models->x[i], excess[i], unproved ? OCK_RING : OCK_SMALL_DOT, colour);
    }
    ock_plot_marker(plot, models->x[least_of(count, excess)], 0, OCK_HALO, colour);
}

void ock_draw_criteria(ock_canvas *canvas)
{
    const plotted_path models = path_of(canvas);
    ock_plot plot = {.canvas = canvas, .x = models.axis};
    plot.y = (ock_axis){.title = "Score above the criterion's least", .scale = OCK_AXIS_ROOT};
    const double *curves[OCK_CV];
    size_t count = 0, used = OCK_NONE;
    for (ock_criterion criterion = 0; criterion < OCK_CV; criterion++) {
        if (!(curves[count] = excess_of(canvas, &models, criterion)))
            continue;
        used = is_used(canvas, criterion) ? count : used;
        ock_axis_include_all(&plot.y, models.rows.count, curves[count]);
        ock_canvas_key(canvas, OCK_DOT, ock_colour(count++), ock_criterion_title(criterion));
    }
    if (count == 0)
        return;
    canvas->title = ock_result_find(canvas->result, "steps") || models.by_lambda
                        ? "Criteria along the path"
                        : "Criteria against model size";
    ock_plot_open(&plot, 0, 0, 290);
    for (size_t c = 0; c < count; c++)
        if (c != used)
            draw_criterion(&plot, &models, curves[c], ock_colour(c), 1.2);
    if (used != OCK_NONE)
        draw_criterion(&plot, &models, curves[used], ock_colour(used), 2.6);
    const size_t chosen = ock_rows_flagged(models.rows, "chosen");
    if (chosen != OCK_NONE)
        ock_plot_rule_x(&plot, models.x[chosen], OCK_INK,
                        describe(canvas, &models, "chosen", chosen), 0);
    ock_buffer_print(canvas->caption, "Each criterion is measured from its own least value, which "
                                      "is circled, on a square-root scale.");
    if (ock_rows_where(models.rows, "proved", 1, canvas->arena).count < models.rows.count)
        ock_buffer_print(canvas->caption,
                         " A hollow point is a model that was not proved the best of its size.");
}

static void label_sizes(const ock_plot *plot, const plotted_path *models)
{
    double last = -INFINITY;
    for (size_t i = 0; i < models->rows.count; i++) {
        const double x = ock_plot_x(plot, models->x[i]);
        if (!(x - last >= SIZE_LABEL_GAP))
            continue;
        const ock_numeral size = ock_markup_number(ock_rows_number(models->rows, "size", i));
        ock_canvas_text(plot->canvas, last = x, plot->top - 10, OCK_MIDDLE, OCK_MUTED, size.text,
                        OCK_NONE);
    }
    ock_canvas_text(plot->canvas, plot->left - 7, plot->top - 10, OCK_END, OCK_MUTED, "size",
                    OCK_NONE);
}

static void mark_rules(const ock_plot *plot, const plotted_path *models, const double *errors)
{
    ock_canvas *canvas = plot->canvas;
    const size_t least = ock_rows_flagged(models->rows, "cv_min");
    const size_t simplest = ock_rows_flagged(models->rows, "cv_1se");
    if (least != OCK_NONE) {
        ock_plot_rule_y(plot, errors[least] + ock_rows_number(models->rows, "cv_se", least),
                        OCK_PALE);
        ock_plot_rule_x(plot, models->x[least], OCK_BLUE, describe(canvas, models, "min", least),
                        0);
    }
    if (simplest != OCK_NONE)
        ock_plot_rule_x(plot, models->x[simplest], OCK_RED,
                        describe(canvas, models, "1se", simplest), 1);
    const size_t chosen = ock_rows_flagged(models->rows, "chosen");
    if (chosen != OCK_NONE)
        ock_plot_marker(plot, models->x[chosen], errors[chosen], OCK_HALO, OCK_INK);
}

void ock_draw_validation(ock_canvas *canvas)
{
    const plotted_path models = path_of(canvas);
    const size_t count = models.rows.count;
    const double *errors = ock_rows_numbers(models.rows, "cv", canvas->arena);
    const double *spreads = ock_rows_numbers(models.rows, "cv_se", canvas->arena);
    if (!errors)
        return;
    canvas->title = "Tuning curve: error on held-out rows";
    ock_plot plot = {.canvas = canvas, .x = models.axis, .y.title = ock_loss_title(canvas->result)};
    /* Saturated models can be far worse than the rest, and would flatten the curve. */
    const double ceiling = 3 * fmax(errors[0], errors[least_of(count, errors)]);
    for (size_t i = 0; i < count; i++) {
        const double spread = spreads && !isnan(spreads[i]) ? spreads[i] : 0;
        ock_axis_include(&plot.y, errors[i] > ceiling ? ceiling : errors[i] - spread);
        ock_axis_include(&plot.y, errors[i] + spread > ceiling ? ceiling : errors[i] + spread);
    }
    canvas->legend_y = models.by_lambda ? 12 : 0;
    ock_plot_open(&plot, 0, 0, 290);
    if (models.by_lambda)
        label_sizes(&plot, &models);
    ock_plot_line(&plot, count, models.x, errors, OCK_BLUE, 1);
    for (size_t i = 0; i < count; i += ock_ceil_div(count, MOST_MARKERS)) {
        if (spreads)
            ock_plot_segment(&plot, (double[]){models.x[i], errors[i] - spreads[i]},
                             (double[]){models.x[i], errors[i] + spreads[i]},
                             count > 40 ? OCK_PALE : "#8fbbd9", 1.4);
        ock_plot_marker(&plot, models.x[i], errors[i], count > 40 ? OCK_SMALL_DOT : OCK_DOT,
                        OCK_BLUE);
    }
    mark_rules(&plot, &models, errors);
    ock_buffer_print(
        canvas->caption,
        "Bars reach one standard error each way. The rule min takes the least error, and 1se the "
        "simplest model within one standard error of that. The chosen model is circled.%s",
        plot.y.high == ceiling ? " Larger errors than the axis shows are drawn at its top." : "");
}
