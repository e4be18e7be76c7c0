/* `_model` has a row for the level and one for each column, and a field of slopes for each class.
 * `_baseline` has the steps of each stratum's log cumulative hazard, by stratum and then time. */
#include "engine/stored_model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "data/design.h"
#include "model/predict.h"

enum { FIELD_NAME = 32 };
enum { STRATUM, TIME, LOG_HAZARD, BASELINE_FIELDS };
static const char *const baseline_fields[BASELINE_FIELDS] = {"stratum", "time", "log_hazard"};

static const char *slope_field(size_t class, char name[FIELD_NAME])
{
    snprintf(name, FIELD_NAME, "slope_%zu", class + 1);
    return class > 0 ? name : "slope";
}

typedef struct {
    double values[BASELINE_FIELDS];
} hazard_step;

static int by_stratum_and_time(const void *left, const void *right)
{
    const double *a = ((const hazard_step *)left)->values,
                 *b = ((const hazard_step *)right)->values;
    const size_t key = a[STRATUM] != b[STRATUM] ? STRATUM : TIME;
    return (a[key] > b[key]) - (a[key] < b[key]);
}

/* Keeps the rows where the hazard rises, and the last of each stratum. */
static void put_steps(const hazard_step *steps, size_t count, ock_table *table)
{
    for (size_t i = 0; i < count; i++) {
        const double *own = steps[i].values;
        const bool is_first = i == 0 || steps[i - 1].values[STRATUM] != own[STRATUM];
        const bool is_last = i + 1 == count || steps[i + 1].values[STRATUM] != own[STRATUM];
        if (!is_first && !is_last && steps[i - 1].values[LOG_HAZARD] == own[LOG_HAZARD])
            continue;
        ock_table_add_rows(table, 1);
        for (size_t f = 0; f < BASELINE_FIELDS; f++)
            ock_put_real(table, baseline_fields[f], own[f]);
    }
}

static void store_baseline(const ock_sample *sample, const ock_model *model, ock_table *table)
{
    OCK_SCOPED(ock_arena, arena);
    ock_family family = sample->data->family;
    const ock_targets targets = ock_sample_targets(sample, &arena);
    double *linear = OCK_NEW(&arena, double, sample->count);
    double *logs = OCK_NEW(&arena, double, sample->count);
    double *curvatures = OCK_NEW(&arena, double, ock_curvature_size(family, &targets));
    hazard_step *steps = OCK_NEW(&arena, hazard_step, sample->count);
    table->failed |= arena.failed;
    if (arena.failed)
        return;
    ock_predict_linear(model, sample, linear);
    family->evaluate(&targets, linear, logs, curvatures);
    family->log_baseline(&targets, linear, curvatures, logs);
    for (size_t i = 0; i < sample->count; i++)
        steps[i] =
            (hazard_step){{targets.strata ? targets.strata[i] : 0, targets.response[i], logs[i]}};
    qsort(steps, sample->count, sizeof *steps, by_stratum_and_time);
    put_steps(steps, sample->count, table);
}

void ock_put_slopes(ock_table *table, const ock_dataset *data, const ock_model *model)
{
    for (size_t i = 0; i <= model->size; i++) {
        const ock_column *column = i ? &data->columns[model->columns[i - 1]] : NULL;
        ock_table_add_rows(table, 1);
        ock_put_text(table, "column", i ? column->name : NULL);
        ock_put_real(table, "centre", i ? model->centres[i - 1] : 0);
        for (size_t k = 0; k < ock_predictors(model->classes); k++) {
            char name[FIELD_NAME];
            const ock_model own = ock_model_of_class(model, k);
            ock_put_real(table, slope_field(k, name), i ? own.slopes[i - 1] : own.level);
        }
        if (i && data->bank)
            ock_put_text(table, "allele", ock_counted_allele(data->bank, column));
    }
}

void ock_store_model(ock_result *result, const ock_sample *training, const ock_model *model)
{
    ock_put_slopes(ock_result_add(result, "_model"), training->data, model);
    if (training->data->family->log_baseline)
        store_baseline(training, model, ock_result_add(result, "_baseline"));
}

static const char *text_or_empty(const ock_table *table, const char *field, size_t row)
{
    const char *text = ock_table_text(table, field, row);
    return text ? text : "";
}

static void read_model(const ock_table *table, const ock_table *classes, ock_stored_model *stored)
{
    ock_model *model = &stored->model;
    for (size_t j = 0; j < model->size; j++) {
        stored->names[j] = text_or_empty(table, "column", j + 1);
        stored->alleles[j] = ock_table_text(table, "allele", j + 1);
        model->columns[j] = j;
        model->centres[j] = ock_table_number(table, "centre", j + 1);
    }
    for (size_t k = 0; k < ock_predictors(model->classes); k++) {
        char name[FIELD_NAME];
        const char *field = slope_field(k, name);
        *(classes ? &model->levels[k] : &model->level) = ock_table_number(table, field, 0);
        for (size_t j = 0; j < model->size; j++)
            model->slopes[k * model->size + j] = ock_table_number(table, field, j + 1);
        if (classes)
            stored->class_names[k] = text_or_empty(classes, "class", k);
    }
}

static bool is_whole(const ock_stored_model *stored, const ock_table *table)
{
    for (size_t f = 0; stored->baseline && f < BASELINE_FIELDS; f++)
        if (!ock_table_find(stored->baseline, baseline_fields[f]))
            return false;
    const size_t classes = stored->model.classes;
    return stored->family->by_class ? classes > 1 && classes < table->field_count : classes == 0;
}

ock_status ock_load_model(const char *path, const ock_result *saved, ock_arena *arena,
                          ock_stored_model *stored, ock_error *error)
{
    const ock_table *table = ock_result_find(saved, "_model");
    const ock_table *classes = ock_result_find(saved, "classes");
    if (!saved->complete)
        return OCK_FAIL(error, "%s is unfinished; run its job again to finish it", path);
    if (!table || table->rows == 0)
        return OCK_FAIL(error,
                        "%s holds no chosen model; predict needs a result of fit, subset, step, "
                        "lasso, ridge, stability or compare",
                        path);
    const size_t size = table->rows - 1, count = classes ? classes->rows : 0;
    *stored = (ock_stored_model){.model = {.size = size, .classes = count},
                                 .family = ock_family_named(ock_result_fact(saved, "family")),
                                 .baseline = ock_result_find(saved, "_baseline")};
    if (!stored->family || !is_whole(stored, table) || (classes && count == 0))
        return OCK_FAIL(error, "%s has a damaged record of its model; run the job again", path);
    stored->model.columns = OCK_NEW(arena, size_t, size);
    stored->model.slopes = OCK_NEW(arena, double, size *ock_predictors(count));
    stored->model.centres = OCK_NEW(arena, double, size);
    stored->model.levels = OCK_NEW(arena, double, count);
    stored->names = OCK_NEW(arena, const char *, size);
    stored->alleles = OCK_NEW(arena, const char *, size);
    stored->class_names = OCK_NEW(arena, const char *, count);
    OCK_CHECK_MEMORY(arena, error);
    read_model(table, classes, stored);
    stored->has_covariance = ock_covariance_load(saved, size, &stored->covariance);
    return OCK_OK;
}

double ock_stored_survival(const ock_stored_model *stored, double stratum, double linear,
                           double time)
{
    const double *fields[BASELINE_FIELDS];
    for (size_t f = 0; f < BASELINE_FIELDS; f++)
        fields[f] = ock_table_find(stored->baseline, baseline_fields[f])->values;
    const size_t count = stored->baseline->rows;
    size_t passed = 0; /* the steps up to this stratum and time */
    for (size_t end = count; passed < end;) {
        const size_t middle = (passed + end) / 2;
        const double own = fields[STRATUM][middle];
        if (own < stratum || (own == stratum && fields[TIME][middle] <= time))
            passed = middle + 1;
        else
            end = middle;
    }
    const bool has_begun = passed > 0 && fields[STRATUM][passed - 1] == stratum;
    const bool goes_on = passed < count && fields[STRATUM][passed] == stratum;
    if (!has_begun)
        return goes_on && !isnan(linear) ? 1 : NAN;
    return exp(-exp(linear + fields[LOG_HAZARD][passed - 1]));
}
