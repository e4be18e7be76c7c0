#include "engine/selective.h"

#include <math.h>

#include "base/util.h"
#include "engine/chosen.h"
#include "engine/rerun_cost.h"
#include "model/least_squares.h"
#include "prob/corrections.h"
#include "report/text.h"
#include "select/subset/subset.h"
#include "study/selective.h"

/* The model of all columns gives the error variance if it leaves this many degrees of freedom, or
 * a third of the rows. */
enum { ENOUGH_DF = 20 };

static const char *const TOO_SLOW =
    "rerunning the search for them would take long; --inference selective does so";

typedef struct {
    ock_run_context *run;
    ock_shape shape;
    ock_rerun rerun;
    ock_selection selection;
} inquiry;

static bool is_affordable(const inquiry *self, double tree)
{
    const ock_job *job = self->run->job;
    return job->inference == OCK_INFER_SELECTIVE ||
           ock_reruns_seconds(&self->rerun, &self->shape, self->selection.model->size, tree) <=
               ock_inference_budget(job, &self->shape);
}

/* What the shape leaves out of one stepwise search, in seconds. Each step factors the block of
 * every wide term, and scores columns from their rows where the model is nearly collinear. */
static double hidden_step_seconds(const inquiry *self)
{
    static const double collinear_inflation = 1e5, block_seconds = 1e-9, row_seconds = 1.2e-10;
    const ock_dataset *data = self->selection.sample->data;
    const ock_model *model = self->selection.model;
    const ock_table *table = ock_result_find(self->run->result, "coefficients");
    const double p = (double)data->column_count, rows = fmin((double)self->shape.rows, 2 * p);
    double steps = 0, each = 0, inflation = 0;
    for (size_t i = 0; i < model->size; i++)
        steps += 1 / (double)data->terms[data->columns[model->columns[i]].term].width;
    for (size_t t = 0; t < data->term_count; t++) {
        const double width = (double)data->terms[t].width;
        each += block_seconds * width * (width - 1) * (p + width);
    }
    for (size_t row = 0; table && row < table->rows; row++)
        inflation = fmax(inflation, ock_table_number(table, "vif", row));
    each += inflation > collinear_inflation ? row_seconds * p * rows * (double)model->size : 0;
    return steps * each;
}

/* The shape says little of a subset search, so that is planned as each rerun will plan it. */
static ock_status review(void *context, const ock_sample *working, const char **obstacle,
                         ock_error *error)
{
    const inquiry *self = context;
    const ock_job *job = self->run->job;
    if (job->nested || job->inference == OCK_INFER_SELECTIVE)
        return OCK_OK;
    ock_forecast forecast = {0};
    if (job->command == OCK_SUBSET)
        OCK_TRY(ock_subset_forecast(self->selection.selector, working, 1, &forecast, error));
    const double search = forecast.first_models + forecast.trees + forecast.attempts;
    bool fits = is_affordable(self, job->command == OCK_STEP ? hidden_step_seconds(self) : search);
    OCK_TRY(ock_executor_share_value(self->run->executor, &fits, sizeof fits, error));
    *obstacle = fits ? NULL : TOO_SLOW;
    return OCK_OK;
}

static ock_status validate_procedure(const inquiry *self, double *mean_square, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    OCK_SCOPED(ock_tuning, tuning);
    const ock_selection *selection = &self->selection;
    const ock_selector *tuned = ock_tuned(selection->selector, &selection->choice, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    const ock_choice judge = {.criterion = OCK_CV, .scheme = selection->choice.scheme};
    OCK_TRY(ock_tune(tuned, selection->sample, &judge, self->run->executor, &tuning, error));
    *mean_square = tuning.errors->mean;
    return OCK_OK;
}

/* The chosen model's own residuals are too small, since the search made them so. Held-out errors
 * take a search in each fold, which is wasted if the tests then cannot be afforded. */
static ock_status find_variance(inquiry *self, double held_out_error, const char **obstacle,
                                ock_error *error)
{
    ock_selection *selection = &self->selection;
    const ock_sample *sample = selection->sample;
    const size_t rows = sample->count, columns = sample->data->column_count;
    const ock_result *result = self->run->result;
    if (!sample->data->family->quadratic) {
        const bool is_quasi = ock_result_fact_is(result, "standard_errors", "quasi");
        selection->variance = is_quasi ? ock_result_number(result, "dispersion") : 1;
        selection->df = is_quasi ? ock_result_number(result, "residual_df") : INFINITY;
    } else if (rows > columns + ock_min(ENOUGH_DF, ock_ceil_div(rows, 3))) {
        OCK_SCOPED(ock_path, full);
        OCK_TRY(ock_least_squares(sample, NULL, columns, self->run->executor->threads, 0, &full,
                                  error));
        selection->df = (double)(rows - full.models->size - 1);
        selection->variance =
            full.models->flags & OCK_PERFECT ? 0 : full.models->loss / selection->df;
    } else {
        if (isnan(held_out_error))
            OCK_TRY(review(self, sample, obstacle, error));
        if (isnan(held_out_error) && !*obstacle)
            OCK_TRY(validate_procedure(self, &held_out_error, error));
        selection->df = (double)rows - (double)selection->model->size - 1;
        selection->variance = held_out_error * ock_sample_total_weight(sample) / (double)rows;
    }
    return OCK_OK;
}

static const char *obstacle_before(const inquiry *self, const ock_tuning *tuning)
{
    const ock_job *job = self->run->job;
    bool is_cut_short = false;
    for (size_t m = 0; m < tuning->path.count; m++)
        is_cut_short |= job->time_limit > 0 && tuning->path.models[m].flags & OCK_UNPROVED;
    if (self->run->executor->stopped)
        return "the search was stopped";
    if (is_cut_short)
        return "a search that its time limit ended cannot be repeated; without --time-limit, "
               "--inference selective gives them";
    if (job->roles.cluster || job->robust || self->run->design->group_ids)
        return "allowing for the search needs independent rows of equal variance; test the chosen "
               "terms on new rows with `ockham fit`";
    if (self->selection.choice.criterion == OCK_CV && self->run->design->cases > 0)
        return "cross-validation of a table of counts cannot be repeated; --criterion bic can";
    if (self->selection.sample->count < self->selection.model->size + 2 ||
        self->selection.sample->count < 4)
        return "there are too few rows";
    return is_affordable(self, 0) ? NULL : TOO_SLOW;
}

static ock_status infer(ock_run_context *run, const ock_setup *setup, const ock_tuning *tuning,
                        double held_out_error, ock_selective *found, ock_error *error)
{
    const ock_model *model = &tuning->path.models[tuning->chosen];
    inquiry self = {run, ock_shape_of(run),
                    .selection = {.choice = ock_choice_used(&setup->choice, model),
                                  .sample = &run->design->training,
                                  .model = model,
                                  .level = run->job->level,
                                  .review = review}};
    ock_selection *selection = &self.selection;
    selection->context = &self;
    if (setup->method->single_model)
        selection->choice.criterion = OCK_AIC;
    OCK_TRY(ock_rerun_of(run->job, &self.shape, selection->choice.criterion, run->arena,
                         &self.rerun, error));
    if (model->flags & OCK_UNPROVED) { /* then only the very same search would find it again */
        self.rerun.job.only_best = run->job->only_best;
        self.rerun.job.top = run->job->top;
    }
    found->obstacle = obstacle_before(&self, tuning);
    if (found->obstacle)
        return OCK_OK;
    ock_setup again;
    OCK_TRY(ock_set_up(&self.rerun.job, run->design, &self.rerun.shape, run->arena, &again, error));
    selection->selector = again.selector;
    OCK_TRY(find_variance(&self, held_out_error, &found->obstacle, error));
    if (found->obstacle)
        return OCK_OK;
    return ock_infer_selectively(selection, run->executor, run->arena, found, error);
}

/* ---- The tables ---- */

static void copy_field(ock_table *table, const char *from, const char *to)
{
    const ock_field *source = ock_table_find(table, from);
    if (!source)
        return;
    const double *values = source->values;
    ock_field *copy = ock_table_add_field(table, to, OCK_REAL, NULL);
    if (copy)
        memcpy(copy->values, values, table->rows * sizeof *values);
}

static void set_cell(ock_table *table, const char *name, ock_type type, size_t row, double value)
{
    ock_field *field = ock_table_find(table, name);
    field = field ? field : ock_table_add_field(table, name, type, NULL);
    if (field)
        field->values[row] = value;
}

/* The table has a row for each coefficient, but none for an intercept that the family lacks. After
 * the lasso it also has rows for the first class, against which the others are tested. */
static ock_status put_tests(const ock_run_context *run, const ock_selective *found, size_t size,
                            bool unpenalised, ock_table *table, ock_error *error)
{
    const size_t absent = run->design->data.family->shift_invariant, width = size + 1;
    const size_t extra = run->design->data.classes > 0 && !unpenalised ? width : 0;
    const ock_selective_coefficient none = {NAN, NAN, NAN, NAN, NAN};
    double *adjusted = OCK_NEW(run->arena, double, table->rows);
    OCK_CHECK_MEMORY(run->arena, error);
    const bool known = found->coefficients != NULL;
    for (size_t row = 0; row < table->rows; row++)
        adjusted[row] = known && row >= extra && (row + absent) % width > 0
                            ? found->coefficients[row + absent - extra].log_p
                            : NAN;
    const bool corrects = ock_job_is_set(run->job, "correction");
    OCK_TRY(ock_correct(corrects ? (ock_correction)run->job->correction : OCK_UNCORRECTED,
                        table->rows, adjusted, adjusted, error));
    for (size_t row = 0; row < table->rows; row++) {
        const ock_selective_coefficient own =
            known && row >= extra ? found->coefficients[row + absent - extra] : none;
        const double decisive = isnan(adjusted[row]) ? own.log_p : adjusted[row];
        if (!unpenalised)
            set_cell(table, "refit", OCK_REAL, row, own.estimate);
        set_cell(table, "p", OCK_REAL, row, exp(own.log_p));
        set_cell(table, "lower", OCK_REAL, row, own.lower);
        set_cell(table, "upper", OCK_REAL, row, own.upper);
        set_cell(table, "minus_log10_p", OCK_REAL, row, fabs(own.log_p) / M_LN10);
        set_cell(table, "adjusted", OCK_REAL, row, exp(adjusted[row]));
        set_cell(table, "significant", OCK_FLAG, row,
                 isnan(decisive) ? NAN : (double)(decisive <= log(run->job->level)));
        set_cell(table, "p_ignores_selection", OCK_FLAG, row, 0);
    }
    return OCK_OK;
}

static void put_terms(const ock_run_context *run, const ock_selective *found)
{
    for (const ock_selective_term *term = found->terms; term != found->terms + found->term_count;
         term++) {
        ock_table *table = ock_result_add(run->result, "terms");
        ock_table_add_rows(table, 1);
        ock_put_text(table, "term", run->design->data.terms[term->term].name);
        ock_put_integer(table, "df", term->df);
        ock_put_real(table, "statistic",
                     term->statistic /
                         (run->design->data.family->quadratic ? (double)term->df : 1));
        ock_put_real(table, "p", exp(term->log_p));
    }
}

ock_status ock_tabulate_selective(ock_run_context *run, const ock_setup *setup,
                                  const ock_tuning *tuning, double held_out_error, ock_error *error)
{
    const ock_job *job = run->job;
    const bool unpenalised = setup->method->unpenalised;
    if (!ock_job_selects(job) || (!unpenalised && !ock_wants_reruns(job)))
        return OCK_OK;
    ock_table *table = ock_result_add(run->result, "coefficients");
    copy_field(table, "p", "naive_p");
    copy_field(table, "lower", "naive_lower");
    copy_field(table, "upper", "naive_upper");
    ock_result_set_fact(run->result, "inference", "naive");
    if (job->inference == OCK_INFER_NAIVE)
        return OCK_OK;
    ock_selective found = {0};
    if (ock_wants_reruns(job))
        OCK_TRY(infer(run, setup, tuning, held_out_error, &found, error));
    else if (job->inference == OCK_INFER_AUTO)
        found.obstacle = "they must allow for the screening; --inference selective gives them";
    ock_result_set_fact(run->result, "inference", found.coefficients ? "selective" : "none");
    if (found.obstacle)
        ock_result_set_fact(run->result, "inference_obstacle", found.obstacle);
    if (found.coefficients) {
        ock_result_set_number(run->result, "reruns", (double)found.reruns);
        put_terms(run, &found);
    }
    return put_tests(run, &found, tuning->path.models[tuning->chosen].size, unpenalised, table,
                     error);
}

void ock_print_inference(ock_run_context *run)
{
    ock_result *result = run->result;
    const char *obstacle = ock_result_fact(result, "inference_obstacle");
    if (obstacle)
        ock_buffer_print(&result->text, "No p-values or intervals: %s.\n", obstacle);
    else if (ock_result_number(result, "reruns") > 0)
        ock_buffer_print(
            &result->text,
            "The p-values and %g%% intervals allow for the search that chose the terms.\n",
            100 * (1 - run->job->level));
    else if (ock_result_fact_is(result, "inference", "naive"))
        ock_buffer_print(&result->text, "These p-values ignore the selection: the same data chose "
                                        "the terms, so they are too small.\n");
}
