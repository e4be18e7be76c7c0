#include "engine/performance.h"

#include <math.h>

#include "base/sort.h"
#include "base/util.h"
#include "engine/rerun_cost.h"
#include "model/glm.h"
#include "model/predict.h"
#include "prob/tails.h"
#include "report/text.h"

/* Of more residuals or test rows than this, evenly spaced ones are stored. */
enum { MOST_STORED = 4000 };

static const char residuals_table[] = "_held_out_residuals";

static ock_status put_predictions(ock_run_context *run, const ock_predictions *predictions,
                                  const size_t *split_of, const char *method, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *rows = &predictions->rows;
    const ock_dataset *data = rows->data;
    double *probabilities = OCK_NEW(&arena, double, data->classes);
    const char **fields = OCK_NEW(&arena, const char *, data->classes);
    for (size_t k = 0; fields && k < data->classes; k++)
        fields[k] = ock_arena_format(&arena, "probability_%s", data->class_names[k]);
    OCK_CHECK_MEMORY(&arena, error);
    ock_table *table = ock_result_add(run->result, "held_out");
    for (size_t i = 0; i < rows->count; i++) {
        const size_t row = rows->rows[i];
        ock_table_add_rows(table, 1);
        if (method)
            ock_put_text(table, "method", method);
        ock_put_integer(table, "row", row + 1);
        ock_put_integer(table, "split", split_of[i] + 1);
        if (data->classes > 0) {
            const size_t likeliest =
                ock_row_probabilities(rows, predictions->linear, i, probabilities);
            ock_put_text(table, "observed", data->class_names[(size_t)data->response[row]]);
            ock_put_text(table, "prediction", data->class_names[likeliest]);
        } else {
            ock_put_real(table, "observed", data->response[row]);
            ock_put_real(table, "prediction", data->family->mean(predictions->linear[i]));
        }
        for (size_t k = 0; k < data->classes; k++)
            ock_put_real(table, fields[k], probabilities[k]);
        if (data->status)
            ock_put_flag(table, "status", data->status[row] != 0);
        if (rows->weights)
            ock_put_real(table, "weight", rows->weights[i]);
        ock_put_row_name(table, run->design->row_names, row);
    }
    return OCK_OK;
}

ock_status ock_tabulate_held_out(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                                 const char *method, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_predictions predictions;
    const size_t *split_of = NULL;
    OCK_TRY(ock_cross_predict(rivals, rival, &arena, &predictions, &split_of, error));
    return put_predictions(run, &predictions, split_of, method, error);
}

/* The private table `_scored` holds some of the predictions, for the report's curves. */
static ock_status put_metrics(ock_run_context *run, const ock_predictions *predictions,
                              const char *which, ock_error *error)
{
    const ock_sample *rows = &predictions->rows;
    ock_metrics metrics = {0};
    if (rows->count > 0)
        OCK_TRY(ock_metrics_of(predictions, run->job->level, &metrics, error));
    for (const ock_metric *metric = metrics.items; metric != metrics.items + metrics.count;
         metric++) {
        ock_table *table = ock_result_add(run->result, "performance");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "metric", metric->name);
        ock_put_real(table, "estimate", metric->estimate);
        ock_put_real(table, "lower", metric->lower);
        ock_put_real(table, "upper", metric->upper);
        ock_put_real(table, "baseline", metric->baseline);
        ock_put_text(table, "rows", which);
    }
    ock_family family = rows->data->family;
    for (size_t i = 0; ock_is_by_row(family) && i < rows->count;
         i += ock_ceil_div(rows->count, MOST_STORED)) {
        ock_table *table = ock_result_add(run->result, "_scored");
        ock_table_add_rows(table, 1);
        ock_put_flag(table, "test", *which == 't');
        ock_put_real(table, "observed", rows->data->response[ock_sample_row(rows, i)]);
        ock_put_real(table, "prediction", family->mean(predictions->linear[i]));
        ock_put_real(table, "risk",
                     (predictions->risks ? predictions->risks : predictions->linear)[i]);
        ock_put_real(table, "weight", ock_sample_weight(rows, i));
    }
    return OCK_OK;
}

/* The sizes are those at a weight of 1. `share` is the chance that a new row's is no larger, if
 * rows are exchangeable (Barber, Candès, Ramdas and Tibshirani 2021). */
static ock_status store_residuals(ock_result *result, const ock_predictions *predictions,
                                  ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample *rows = &predictions->rows;
    if (!rows->data->family->quadratic || rows->count == 0)
        return OCK_OK;
    double *sizes = OCK_NEW(&arena, double, rows->count), squares = 0, distinct = 0;
    bool *seen = OCK_NEW(&arena, bool, rows->data->rows);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < rows->count; i++) {
        const size_t row = rows->rows[i];
        sizes[i] = sqrt(ock_sample_weight(rows, i)) *
                   fabs(rows->data->response[row] - predictions->linear[i]);
        squares += sizes[i] * sizes[i];
        distinct += !seen[row];
        seen[row] = true;
    }
    ock_result_set_number(result, "held_out_error", squares / ock_sample_total_weight(rows));
    if (!isfinite(squares))
        return OCK_OK;
    ock_sort_ascending(rows->count, sizes);
    ock_table *table = ock_result_add(result, residuals_table);
    const size_t stride = ock_ceil_div(rows->count, MOST_STORED);
    for (size_t i = (rows->count - 1) % stride; i < rows->count; i += stride) {
        ock_table_add_rows(table, 1);
        ock_put_real(table, "size", sizes[i]);
        ock_put_real(table, "share",
                     (double)(i + 1) / (double)rows->count * distinct / (distinct + 1));
    }
    return OCK_OK;
}

/* Past the largest residual, the tail is taken to be Student's. */
double ock_prediction_reach(const ock_result *saved, double level)
{
    const ock_table *table = ock_result_find(saved, residuals_table);
    double squares = 0, size = NAN;
    for (size_t row = 0; table && row < table->rows; row++) {
        size = ock_table_number(table, "size", row);
        if (ock_table_number(table, "share", row) >= 1 - level - 1e-12)
            return size;
        squares += size * size;
    }
    const double count = table ? (double)table->rows : 0;
    return fmax(size, sqrt(squares / count) * ock_t_quantile(level / 2, count));
}

ock_status ock_store_held_out_residuals(ock_run_context *run, const ock_rivals *rivals,
                                        size_t rival, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_predictions predictions;
    const size_t *split_of = NULL;
    OCK_TRY(ock_cross_predict(rivals, rival, &arena, &predictions, &split_of, error));
    return store_residuals(run->result, &predictions, error);
}

static ock_status put_performance(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                                  bool with_rows, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    ock_predictions predictions;
    const size_t *split_of = NULL;
    OCK_TRY(ock_cross_predict(rivals, rival, &arena, &predictions, &split_of, error));
    if (with_rows)
        OCK_TRY(put_predictions(run, &predictions, split_of, NULL, error));
    predictions.is_tuned = ock_job_selects(run->job);
    predictions.splits = predictions.is_tuned ? split_of : NULL;
    if (!predictions.is_tuned) /* so that the figures are those of `held_out` as it stands */
        predictions.risks = NULL;
    OCK_TRY(store_residuals(run->result, &predictions, error));
    return put_metrics(run, &predictions, "held_out", error);
}

ock_status ock_tabulate_performance(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                                    ock_error *error)
{
    return put_performance(run, rivals, rival, false, error);
}

ock_status ock_tabulate_both(ock_run_context *run, const ock_rivals *rivals, size_t rival,
                             ock_error *error)
{
    return put_performance(run, rivals, rival, true, error);
}

ock_status ock_tabulate_test_performance(ock_run_context *run, const ock_model *model,
                                         ock_error *error)
{
    const ock_sample *test = &run->design->test;
    if (test->count == 0)
        return OCK_OK;
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_path, null);
    const size_t length = test->count * ock_predictors(model->classes);
    size_t *units = OCK_NEW(&arena, size_t, test->count);
    ock_predictions predictions = {.rows = *test,
                                   .units = {test->count, units},
                                   .linear = OCK_NEW(&arena, double, length),
                                   .null = OCK_NEW(&arena, double, length)};
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t i = 0; i < test->count; i++)
        units[i] = i;
    if (run->design->group_ids && run->job->roles.train)
        OCK_TRY(ock_number_clusters(test, run->design->group_ids, units, &predictions.units.count,
                                    error));
    OCK_TRY(ock_glm_fit(&run->design->training, NULL, 0, (ock_glm_options){0}, 0, &null, error));
    ock_predict_linear(model, test, predictions.linear);
    ock_predict_linear(null.models, test, predictions.null);
    return put_metrics(run, &predictions, "test", error);
}

void ock_print_performance(ock_result *result)
{
    const ock_table *table = ock_result_find(result, "performance");
    if (table)
        ock_print_table(&result->text, table,
                        (ock_view){.fields = "rows metric estimate lower upper baseline"});
}
