/* `ockham predict`: a stored model on new rows. */
#include "engine/predict.h"

#include "base/util.h"
#include "data/design/recipe.h"
#include "engine/inputs.h"
#include "engine/scoring.h"
#include "model/covariance.h"
#include "model/predict.h"
#include "prob/tails.h"

typedef struct {
    ock_model model; /* of the rebuilt columns, in order */
    const char **names, **alleles;
    ock_family family;
    bool imputes;
    bool lacks_covariates; /* in the new rows, which then get only a score */
    bool has_covariance;
    ock_covariance covariance;
} stored_model;

static ock_status load_model(const char *path, const ock_result *saved, ock_arena *arena,
                             stored_model *stored, ock_error *error)
{
    const ock_table *table = ock_result_find(saved, "_model");
    if (!saved->complete)
        return OCK_FAIL(error, "%s is unfinished; run its job again to finish it", path);
    if (!table || table->rows == 0)
        return OCK_FAIL(error,
                        "%s holds no chosen model; predict needs a result of fit, subset, step, "
                        "lasso, ridge, stability or compare",
                        path);
    const size_t size = table->rows - 1;
    *stored = (stored_model){
        .model = {.size = size,
                  .columns = OCK_NEW(arena, size_t, size),
                  .slopes = OCK_NEW(arena, double, size),
                  .centres = OCK_NEW(arena, double, size),
                  .level = ock_table_number(table, "slope", 0)},
        .names = OCK_NEW(arena, const char *, size),
        .alleles = OCK_NEW(arena, const char *, size),
        .family = ock_result_fact_is(saved, "family", "binomial") ? OCK_BINOMIAL : OCK_GAUSSIAN,
        .imputes = ock_design_imputed(saved)};
    OCK_CHECK_MEMORY(arena, error);
    for (size_t j = 0; j < size; j++) {
        const char *name = ock_table_text(table, "column", j + 1);
        stored->names[j] = name ? name : "";
        stored->alleles[j] = ock_table_text(table, "allele", j + 1);
        stored->model.columns[j] = j;
        stored->model.slopes[j] = ock_table_number(table, "slope", j + 1);
        stored->model.centres[j] = ock_table_number(table, "centre", j + 1);
    }
    stored->has_covariance = ock_covariance_load(saved, size, &stored->covariance);
    return OCK_OK;
}

/* Unless the run imputed, a row that lacks anything but a genotype has no prediction. Returns how
 * many do. */
static size_t blank_incomplete(const stored_model *stored, const ock_sample *sample,
                               double *scratch, double *linear)
{
    const ock_dataset *data = sample->data;
    size_t count = 0;
    for (size_t j = 0; j < data->column_count && !stored->imputes; j++) {
        const double *values =
            stored->alleles[j] ? NULL : ock_sample_read(sample, j, 0, data->rows, scratch);
        for (size_t row = 0; values && row < data->rows; row++)
            if (isnan(values[row]) && !isnan(linear[row])) {
                linear[row] = NAN;
                count++;
            }
    }
    return count;
}

/* `centred` is scratch for 1 and each column. */
static double standard_error(const stored_model *stored, const ock_sample *sample, size_t row,
                             double *centred)
{
    const ock_block block = {.start = row, .count = 1, .width = stored->model.size};
    centred[0] = 1;
    ock_sample_tile(sample, block, stored->model.centres, NULL, NULL, centred + 1, 1);
    return ock_linear_se(&stored->covariance, centred);
}

/* A logistic interval is found for the logit, and so stays between 0 and 1. */
static void put_intervals(ock_table *table, const stored_model *stored, double linear, double se,
                          double quantile)
{
    ock_put_real(table, "confidence_lower",
                 ock_mean_response(stored->family, linear - quantile * se));
    ock_put_real(table, "confidence_upper",
                 ock_mean_response(stored->family, linear + quantile * se));
    if (stored->family == OCK_GAUSSIAN) {
        const double reach = quantile * sqrt(se * se + stored->covariance.variance);
        ock_put_real(table, "prediction_lower", linear - reach);
        ock_put_real(table, "prediction_upper", linear + reach);
    }
    ock_put_real(table, stored->family == OCK_GAUSSIAN ? "se" : "logit_se",
                 isnan(linear) ? NAN : se);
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

static ock_status tabulate(const stored_model *stored, const ock_frame *frame,
                           const ock_field *row_names, const ock_dataset *data, double level,
                           ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_sample sample = {.data = data, .count = data->rows};
    double *linear = OCK_NEW(&arena, double, data->rows);
    double *scratch = OCK_NEW(&arena, double, data->rows);
    double *centred = OCK_NEW(&arena, double, data->column_count + 1);
    const double *scores = ock_genotype_scores(&stored->model, data, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    ock_predict_linear(&stored->model, &sample, linear);
    for (size_t row = 0; row < data->rows; row++)
        if (stored->lacks_covariates || ock_is_excluded(frame, row))
            linear[row] = NAN;
    const size_t incomplete = blank_incomplete(stored, &sample, scratch, linear);
    if (incomplete > 0)
        ock_result_note(result, "%zu of %zu rows lack a value that the model needs, and get NA.",
                        incomplete, data->rows);
    const double quantile =
        stored->has_covariance ? ock_t_quantile(level / 2, stored->covariance.df) : NAN;
    ock_table *table = ock_result_add(result, "predictions");
    ock_table_add_field(table, "row", OCK_INTEGER, NULL);
    ock_table_add_field(table, "prediction", OCK_REAL, NULL);
    for (size_t row = 0; row < data->rows; row++) {
        if (ock_is_excluded(frame, row))
            continue;
        ock_table_add_rows(table, 1);
        ock_put_integer(table, "row", row + 1);
        ock_put_real(table, "prediction", ock_mean_response(stored->family, linear[row]));
        if (stored->has_covariance)
            put_intervals(table, stored, linear[row], standard_error(stored, &sample, row, centred),
                          quantile);
        if (stored->family == OCK_BINOMIAL)
            ock_put_real(table, "logit", linear[row]);
        ock_put_row_name(table, row_names, row);
        if (scores)
            ock_put_score(table, frame, scores, row);
    }
    return ock_result_check_memory(result, error);
}

static void add_notes(const ock_result *saved, const stored_model *stored, ock_result *result)
{
    const ock_table *coefficients = ock_result_find(saved, "coefficients");
    const char *response = ock_result_fact(saved, "response");
    const char *event = ock_result_fact(saved, "event");
    if (stored->family == OCK_BINOMIAL && response && event)
        ock_result_note(result, "Each prediction is the probability that %s is %s.", response,
                        event);
    if (stored->has_covariance && coefficients &&
        ock_table_find(coefficients, "p_ignores_selection"))
        ock_result_note(result, "The intervals ignore the selection of the model, so they are too "
                                "narrow.");
    if (ock_result_number(saved, "separated") == 1)
        ock_result_note(result, "The training classes were separated, so probabilities near 0 and "
                                "1 are not to be trusted.");
}

ock_status ock_predict(const ock_job *job, int threads, ock_result *result, ock_error *error)
{
    OCK_SCOPED(ock_result, result_file);
    OCK_SCOPED(ock_frame, data_file);
    OCK_SCOPED(ock_arena, arena);
    ock_read_options options = ock_job_read_options(job, threads);
    const ock_result *saved = NULL;
    const ock_frame *frame = NULL;
    stored_model stored;
    ock_dataset data;
    OCK_TRY(ock_job_result(job, &result_file, &saved, error));
    OCK_TRY(load_model(ock_job_result_name(job), saved, &arena, &stored, error));
    ock_roles roles = job->roles;
    roles.id = roles.id ? roles.id : ock_result_fact(saved, "id");
    options.roles = &roles;
    options.as_text = ock_recipe_text_columns(saved, &arena);
    OCK_CHECK_MEMORY(&arena, error);
    OCK_TRY(ock_inherit_na_values(saved, &arena, &options, error));
    OCK_TRY(ock_job_frame(job, &options, &data_file, &frame, error));
    const ock_names names = {stored.model.size, stored.names};
    OCK_TRY(ock_prepare_cohort(saved, names, &stored.model, !job->pheno && !job->covar, &data_file,
                               &stored.lacks_covariates, error));
    for (const char *note = NULL; (note = ock_frame_next_note(frame, note));)
        ock_result_note(result, "%s", note);
    OCK_TRY(ock_design_rebuild(saved, names, frame, &arena, &data, result, error));
    add_notes(saved, &stored, result);
    const ock_field *row_names = NULL;
    OCK_TRY(find_row_names(job, frame, roles.id, &row_names, error));
    OCK_TRY(tabulate(&stored, frame, row_names, &data, job->level, result, error));
    return frame->bank && frame->bank->check ? frame->bank->check(frame->bank, error) : OCK_OK;
}
