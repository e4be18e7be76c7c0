#include "select/screen/null.h"

#include <math.h>

#include "base/fast_paths.h"
#include "model/glm.h"
#include "model/predict.h"
#include "select/screen/basis.h"

/* A separated fit ends with the rows that it predicts ever better beyond these log odds. */
static const double SEPARATED_LOG_ODDS = 18;

void ock_null_free(ock_null *null)
{
    ock_path_free(&null->fit);
    ock_arena_free(&null->arena);
}

/* The arena records a failure. */
static ock_block list_kept(const ock_dataset *data, ock_arena *arena)
{
    size_t *columns = OCK_NEW(arena, size_t, ock_most_columns(data, 0)), count = 0;
    for (size_t t = 0; columns && t < data->term_count; t++)
        for (size_t j = 0; data->terms[t].keep && j < data->terms[t].width; j++)
            columns[count++] = data->terms[t].first + j;
    return (ock_block){.width = count, .columns = columns};
}

/* A missing value in a kept column of the bank has dropped no row so far. */
static ock_status find_rows(const ock_sample *sample, ock_block kept, ock_null *null,
                            ock_error *error)
{
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *present = OCK_NEW(&scratch, uint32_t, sample->count);
    double *space = OCK_NEW(&scratch, double, sample->count);
    OCK_CHECK_MEMORY(&scratch, error);
    for (size_t i = 0; i < sample->count; i++)
        present[i] = 1;
    size_t left = sample->count;
    for (size_t j = 0; j < kept.width; j++) {
        if (sample->data->columns[kept.columns[j]].values)
            continue;
        const double *values = ock_sample_read(sample, kept.columns[j], 0, sample->count, space);
        for (size_t i = 0; i < sample->count; i++) {
            left -= present[i] && isnan(values[i]);
            present[i] &= !isnan(values[i]);
        }
    }
    if (left == 0)
        return OCK_FAIL(error, "no row has a value in every column of --keep");
    const double *response = ock_null_response(null, 0)->values;
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i);
        const bool lacks =
            isnan(response[row]) || (null->has_extra && isnan(null->plan->extra[row]));
        left -= present[i] && lacks;
        present[i] &= !lacks;
    }
    null->sample = *sample;
    return left == sample->count
               ? OCK_OK
               : ock_sample_take(sample, present, &null->arena, &null->sample, error);
}

static ock_status gather_kept(ock_block kept, ock_null *null, ock_error *error)
{
    const ock_sample *sample = &null->sample;
    const size_t n = sample->count, width = kept.width + null->has_extra;
    ock_moments *moments = OCK_NEW(&null->arena, ock_moments, kept.width);
    double *matrix = OCK_NEW_DENSE(&null->arena, double, n *width);
    ock_dataset own = *sample->data;
    own.response = ock_null_response(null, 0)->values;
    own.family = ock_null_response(null, 0)->family;
    own.classes = ock_null_response(null, 0)->classes;
    const ock_sample of_own = {&own, n, sample->rows, sample->weights, .gram = NULL};
    const ock_targets targets = n ? ock_sample_targets(&of_own, &null->arena) : (ock_targets){0};
    OCK_CHECK_MEMORY(&null->arena, error);
    OCK_TRY(ock_sample_moments(sample, kept, 1, moments, error));
    for (size_t j = 0; j < kept.width; j++)
        ock_sample_tile(sample, (ock_block){.count = n, .width = 1, .first = kept.columns[j]},
                        &moments[j].mean, NULL, NULL, matrix + j * n, n);
    for (size_t i = 0; null->has_extra && i < n; i++)
        matrix[kept.width * n + i] = null->plan->extra[ock_sample_row(sample, i)];
    ock_dataset *data = &null->kept;
    OCK_TRY(ock_dataset_of_matrix(n, width, matrix, targets.response, own.family, &null->arena,
                                  data, error));
    data->offset = targets.offset;
    data->trials = targets.trials;
    data->status = targets.status;
    data->strata = targets.strata;
    data->classes = own.classes;
    data->breslow = own.breslow;
    return OCK_OK;
}

static ock_status fit_kept(ock_block columns, ock_null *null, ock_error *error)
{
    OCK_TRY(gather_kept(columns, null, error));
    const ock_sample kept = ock_null_kept(null);
    if (null->kept.family->quadratic || kept.count < 2)
        return OCK_OK;
    null->linear = OCK_NEW(&null->arena, double, kept.count *ock_predictors(null->kept.classes));
    OCK_CHECK_MEMORY(&null->arena, error);
    OCK_TRY(ock_glm_fit(&kept, NULL, null->kept.column_count, (ock_glm_options){0}, 0, &null->fit,
                        error));
    ock_predict_linear(null->fit.models, &kept, null->linear);
    const ock_targets binary = {.rows = kept.count, .weights = kept.weights};
    const double share = ock_targets_mean(&binary, null->kept.response);
    null->rarer_weight = fmin(share, 1 - share) * ock_sample_total_weight(&kept);
    return OCK_OK;
}

/* Rows that the kept columns predict perfectly, as in a batch without cases, add nothing to a
 * score. Unless they are the majority, the model is fitted again without them. */
static ock_status drop_separated(ock_block columns, ock_null *null, ock_error *error)
{
    const ock_sample whole = null->sample;
    OCK_SCOPED(ock_arena, scratch);
    uint32_t *overlaps = OCK_NEW(&scratch, uint32_t, whole.count);
    OCK_CHECK_MEMORY(&scratch, error);
    size_t left = 0;
    for (size_t i = 0; i < whole.count; i++) {
        overlaps[i] = (2 * null->kept.response[i] - 1) * null->linear[i] < SEPARATED_LOG_ODDS;
        left += overlaps[i];
    }
    if (2 * left <= whole.count)
        return OCK_OK;
    OCK_TRY(ock_sample_take(&whole, overlaps, &null->arena, &null->sample, error));
    null->fit.count = 0;
    return fit_kept(columns, null, error);
}

ock_status ock_null_build(const ock_sample *sample, ock_null *null, ock_error *error)
{
    const ock_block kept = list_kept(sample->data, &null->arena);
    OCK_CHECK_MEMORY(&null->arena, error);
    OCK_TRY(find_rows(sample, kept, null, error));
    OCK_TRY(fit_kept(kept, null, error));
    if (null->sample.count < 2)
        return OCK_OK;
    if (ock_null_tests_by_score(null) && null->fit.models->flags & OCK_SEPARATED)
        OCK_TRY(drop_separated(kept, null, error));
    const ock_family family = null->kept.family;
    const bool applies = family->quadratic || (family->binary && !null->fit.models->flags);
    return applies && !null->plan->robust && ock_fast_path("screen.projection")
               ? ock_basis_build(null, error)
               : OCK_OK;
}
