/* `ockham predict`: a stored model on new rows. */
#include "engine/predict.h"

#include "base/util.h"
#include "data/design/targets.h"
#include "engine/inputs.h"
#include "engine/other_models.h"
#include "engine/performance.h"
#include "engine/scoring.h"
#include "engine/stored_model.h"
#include "model/classify.h"
#include "model/predict.h"
#include "prob/tails.h"

/* The new rows, and what is worked out of them. */
typedef struct {
    ock_stored_model stored;
    ock_dataset data;
    ock_sample sample;
    bool imputes;
    const bool *lacking;   /* by row: something is missing that is not in the bank */
    bool lacks_covariates; /* the rows then get only a score */
    ock_numbers times;
    double quantile;           /* an interval's half-width in standard errors */
    double reach;              /* that of a new row by the held-out residuals, or NaN */
    double *linear;            /* by predictor */
    double *scratch;           /* for one row's columns */
    const char **extra_fields; /* the names of the classes' or the times' fields */
    const char *se_field;
} prediction;

/* Unless the run imputed, a row that lacks anything but a genotype has no prediction. Returns how
 * many do. */
static size_t blank_incomplete(const prediction *self, double *scratch)
{
    const ock_dataset *data = &self->data;
    size_t count = 0;
    for (size_t row = 0; data->offset && row < data->rows; row++)
        count += isnan(data->offset[row]) != 0;
    for (size_t j = 0; j < data->column_count && !self->imputes; j++) {
        const double *values = self->stored.alleles[j]
                                   ? NULL
                                   : ock_sample_read(&self->sample, j, 0, data->rows, scratch);
        for (size_t row = 0; values && row < data->rows; row++)
            if (isnan(values[row]) && !isnan(self->linear[row]) &&
                (self->lacking[row] || !ock_has_genotypes(data))) {
                self->linear[row] = NAN;
                count++;
            }
    }
    return count;
}

static double standard_error(const prediction *self, size_t row)
{
    const ock_model *model = &self->stored.model;
    const ock_block block = {.start = row, .count = 1, .width = model->size};
    self->scratch[0] = 1;
    ock_sample_tile(&self->sample, block, model->centres, NULL, NULL, self->scratch + 1, 1);
    return ock_linear_se(&self->stored.covariance, self->scratch);
}

/* An interval is found for the linear predictor, and so stays within the range of the mean. */
static void put_intervals(ock_table *table, const prediction *self, size_t row)
{
    ock_family family = self->stored.family;
    const double linear = self->linear[row], se = standard_error(self, row);
    ock_put_real(table, "confidence_lower", family->mean(linear - self->quantile * se));
    ock_put_real(table, "confidence_upper", family->mean(linear + self->quantile * se));
    if (family->quadratic) {
        const double reach = self->quantile * sqrt(se * se + self->stored.covariance.variance);
        ock_put_real(table, "prediction_lower", linear - reach);
        ock_put_real(table, "prediction_upper", linear + reach);
    }
    ock_put_real(table, self->se_field, isnan(linear) ? NAN : se);
}

static void put_mean(ock_table *table, const prediction *self, size_t row)
{
    ock_family family = self->stored.family;
    const double linear = self->linear[row];
    ock_put_real(table, "prediction", family->mean(linear));
    if (self->stored.has_covariance)
        put_intervals(table, self, row);
    else if (!isnan(self->reach) && !self->lacks_covariates) {
        ock_put_real(table, "prediction_lower", linear - self->reach);
        ock_put_real(table, "prediction_upper", linear + self->reach);
    }
    if (!family->quadratic)
        ock_put_real(table, family->link_name, linear);
    const double stratum = self->data.strata ? self->data.strata[row] : 0;
    for (size_t t = 0; t < self->times.count; t++)
        ock_put_real(table, self->extra_fields[t],
                     ock_stored_survival(&self->stored, stratum, linear, self->times.items[t]));
}

static void put_classes(ock_table *table, const prediction *self, size_t row)
{
    const size_t classes = self->stored.model.classes;
    double *values = self->linear + row;
    const size_t likeliest = ock_class_probabilities(classes, self->data.rows, values);
    ock_put_text(table, "prediction", isnan(*values) ? NULL : self->stored.class_names[likeliest]);
    for (size_t k = 0; k < classes; k++)
        ock_put_real(table, self->extra_fields[k], values[k * self->data.rows]);
}

static void name_fields(prediction *self, ock_arena *arena)
{
    const ock_stored_model *stored = &self->stored;
    self->se_field = stored->family->quadratic
                         ? "se"
                         : ock_arena_format(arena, "%s_se", stored->family->link_name);
    const char **names = OCK_NEW(arena, const char *, stored->model.classes + self->times.count);
    for (size_t k = 0; names && k < stored->model.classes; k++)
        names[k] = ock_arena_format(arena, "probability_%s", stored->class_names[k]);
    for (size_t t = 0; names && t < self->times.count; t++)
        names[t] = ock_arena_format(arena, "survival_%.15g", self->times.items[t]);
    self->extra_fields = names;
}

/* Those of --id, or of the column that named the training rows if the new ones have it. */
static ock_status find_row_names(const ock_job *job, const ock_frame *frame, const char *id,
                                 const ock_field **names, ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    ock_sources sources;
    size_t source = 0;
    *names = ock_row_names(frame, id);
    if (!job->roles.id)
        return OCK_OK;
    OCK_TRY(ock_sources_of(frame, &scratch, &sources, error));
    return ock_sources_find(&sources, id, &source, error);
}

static ock_status tabulate(prediction *self, const ock_frame *frame, const ock_field *row_names,
                           ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = &self->data;
    const ock_model *model = &self->stored.model;
    self->sample = (ock_sample){.data = data, .count = data->rows};
    self->linear = OCK_NEW(&arena, double, data->rows *ock_predictors(model->classes));
    self->scratch = OCK_NEW(&arena, double, model->size + 1);
    double *column = OCK_NEW(&arena, double, data->rows);
    const double *scores = model->classes ? NULL : ock_genotype_scores(model, data, &arena);
    name_fields(self, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(model, &self->sample, self->linear);
    for (size_t row = 0; row < data->rows; row++)
        if (self->lacks_covariates || ock_is_excluded(frame, row))
            self->linear[row] = NAN;
    const size_t incomplete = blank_incomplete(self, column);
    if (incomplete > 0)
        ock_result_note(result, "%zu of %zu rows lack a value that the model needs, and get NA.",
                        incomplete, data->rows);
    ock_table *table = ock_result_add(result, "predictions");
    ock_table_add_field(table, "row", OCK_INTEGER, NULL);
    ock_table_add_field(table, "prediction", model->classes ? OCK_TEXT : OCK_REAL, NULL);
    for (size_t row = 0; row < data->rows; row++) {
        if (ock_is_excluded(frame, row))
            continue;
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "row", row + 1);
        (model->classes ? put_classes : put_mean)(table, self, row);
        ock_put_row_name(table, row_names, row);
        if (scores)
            ock_put_score(table, frame, scores, row);
    }
    return ock_result_check_memory(result, error);
}

static void add_notes(const ock_result *saved, const ock_stored_model *stored, ock_result *result)
{
    const ock_table *coefficients = ock_result_find(saved, "coefficients");
    const char *response = ock_result_fact(saved, "response");
    const char *event = ock_result_fact(saved, "event");
    if (stored->family->binary && response && event)
        ock_result_note(result, "Each prediction is the probability that %s is %s.", response,
                        event);
    if (ock_result_fact(saved, "trials"))
        ock_result_note(result, "Each prediction is the probability of an event in one trial.");
    if (stored->family->survival)
        ock_result_note(result, "Each prediction is the hazard relative to a row at the training "
                                "means; --times gives survival probabilities.");
    if (stored->has_covariance && coefficients &&
        ock_table_number(coefficients, "p_ignores_selection", 0) == 1)
        ock_result_note(result, "The intervals ignore the selection of the model, so they are too "
                                "narrow.");
    if (stored->family->quadratic && !stored->has_covariance && coefficients &&
        ock_table_find(coefficients, "naive_p") &&
        isnan(ock_result_number(saved, "held_out_error")))
        ock_result_note(result,
                        "Intervals after a search need held-out rows; run it with --cv 10.");
    if (ock_result_number(saved, "separated") == 1)
        ock_result_note(result, "%s",
                        stored->family->binary
                            ? "The training classes were separated, so probabilities near 0 and 1 "
                              "are not to be trusted."
                            : "Some estimates were infinite, so extreme predictions are not to be "
                              "trusted.");
}

/* The offset and, for survival probabilities, the strata. */
static ock_status rebuild_targets(const ock_result *saved, const ock_frame *frame, prediction *self,
                                  ock_arena *arena, ock_result *result, ock_error *error)
{
    if (!self->lacks_covariates)
        OCK_TRY(ock_rebuild_offset(saved, frame, arena, &self->data, error));
    if (self->times.count == 0)
        return OCK_OK;
    if (!self->stored.family->survival)
        return OCK_MISUSE(error, "--times needs a survival model, and this one is %s",
                          self->stored.family->name);
    if (!self->stored.baseline)
        return OCK_MISUSE(error, "--times needs the chosen model's baseline hazard, which this "
                                 "result or --model lacks");
    OCK_TRY(ock_rebuild_strata(saved, frame, arena, &self->data, error));
    size_t unknown = 0;
    for (size_t row = 0; self->data.strata && row < self->data.rows; row++)
        unknown += isnan(self->data.strata[row]) != 0;
    if (unknown > 0)
        ock_result_note(result,
                        "%zu of %zu rows are in none of the training strata, and their survival is "
                        "NA.",
                        unknown, self->data.rows);
    return OCK_OK;
}

ock_status ock_predict(const ock_job *job, int threads, ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_result, result_file);
    OCK_SCOPED(ock_frame, data_file);
    OCK_SCOPED(ock_arena, arena);
    ock_read_options options = ock_job_read_options(job, threads);
    const ock_result *saved = NULL;
    const ock_frame *frame = &data_file;
    prediction self = {.times = job->times};
    ock_stored_model *stored = &self.stored;
    OCK_TRY(ock_job_result(job, &result_file, &saved, error));
    if (job->model && saved->complete)
        OCK_TRY(ock_view_other_model(saved, job->model, &arena, &saved, error));
    OCK_TRY(ock_load_model(ock_job_result_name(job), saved, &arena, stored, error));
    self.imputes = ock_design_imputed(saved);
    if (stored->has_covariance)
        self.quantile = ock_t_quantile(job->level / 2, stored->covariance.df);
    self.reach = ock_prediction_reach(saved, job->level);
    ock_roles roles = job->roles;
    roles.id = roles.id ? roles.id : ock_result_fact(saved, "id");
    ock_recall_strata_role(saved, &roles);
    options.roles = &roles;
    options.as_text = ock_recipe_text_columns(saved, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_inherit_na_values(saved, &arena, &options, error));
    OCK_TRY(ock_job_frame(job, &options, &data_file, error));
    const ock_names names = {stored->model.size, stored->names};
    OCK_TRY(ock_prepare_cohort(saved, names, &stored->model,
                               !ock_job_has_input(job, "pheno") && !ock_job_has_input(job, "covar"),
                               &data_file, &self.lacks_covariates, error));
    for (const char *note = NULL; (note = ock_frame_next_note(frame, note));)
        ock_result_note(result, "%s", note);
    OCK_TRY(
        ock_design_rebuild(saved, names, frame, &arena, &self.data, &self.lacking, result, error));
    OCK_TRY(rebuild_targets(saved, frame, &self, &arena, result, error));
    add_notes(saved, stored, result);
    const ock_field *row_names = NULL;
    OCK_TRY(find_row_names(job, frame, roles.id, &row_names, error));
    OCK_TRY(tabulate(&self, frame, row_names, result, error));
    return frame->bank && frame->bank->check ? frame->bank->check(frame->bank, error) : OCK_OK;
}
