/* The tests that the quick ways decline: nearly aliased columns, nearly perfect fits, strong
 * logistic effects and separation. */
#include <string.h>

#include "base/util.h"
#include "model/glm.h"
#include "model/least_squares.h"
#include "model/predict.h"
#include "prob/tails.h"
#include "select/screen/null.h"

/* In the samples below the tested column is the last. */
static ock_status test_linear(const ock_sample *sample, ock_arena *arena, ock_test *test,
                              ock_error *error)
{
    const size_t count = sample->data->column_count;
    ock_factor part;
    OCK_TRY(ock_factor_unaliased(sample, NULL, count, 1, arena, &part, error));
    if (part.width == 0 || part.columns[part.width - 1] != count - 1 ||
        sample->count <= part.width + 1)
        return OCK_OK;
    const size_t last = part.width - 1;
    const double *response = part.r + part.width * part.height;
    if (hypot(response[last], response[last + 1]) <= OCK_ALIASED)
        return OCK_OK;
    const double unit =
        part.lengths[last + 1] / part.lengths[last] / part.r[last * part.height + last];
    const double df = (double)(sample->count - part.width - 1);
    test->estimate = response[last] * unit;
    test->se = fabs(response[last + 1] * unit) / sqrt(df);
    test->log_p = ock_t_log_p(test->estimate / test->se, df);
    return OCK_OK;
}

typedef struct {
    bool one_class; /* there is nothing to test */
    bool split;     /* a threshold on the column alone separates the classes */
} class_layout;

static class_layout lay_out_classes(const ock_sample *sample)
{
    const ock_dataset *data = sample->data;
    const double *values = data->columns[data->column_count - 1].values;
    double least[2] = {INFINITY, INFINITY}, most[2] = {-INFINITY, -INFINITY};
    for (size_t i = 0; i < sample->count; i++) {
        const size_t row = ock_sample_row(sample, i), event = data->response[row] != 0;
        least[event] = values[row] < least[event] ? values[row] : least[event];
        most[event] = values[row] > most[event] ? values[row] : most[event];
    }
    return (class_layout){least[0] > most[0] || least[1] > most[1],
                          most[0] <= least[1] || most[1] <= least[0]};
}

/* The value that over half of the rows have, if any has that many (Boyer and Moore 1981). */
static double commonest_value(const ock_sample *sample, const double *values)
{
    double candidate = 0;
    for (size_t i = 0, lead = 0; i < sample->count; i++) {
        const double value = values[ock_sample_row(sample, i)];
        candidate = lead == 0 ? value : candidate;
        lead = value == candidate ? lead + 1 : lead - 1;
    }
    return candidate;
}

/* The slope of x - origin alone, on top of the null model, from the positions where that is not 0.
 * With one coefficient, Firth's term of the score is half the log information's derivative. */
static double slope_alone(const ock_null *null, const ock_sample *sample, const double *values,
                          double origin, const size_t *positions, size_t count, bool firth)
{
    double slope = 0, moved = 1;
    for (int iteration = 0; iteration < 20 && moved > 1e-3; iteration++) {
        double score = 0, information = 0, skew = 0, reach = 0;
        for (size_t i = 0; i < count; i++) {
            const size_t row = ock_sample_row(sample, positions[i]);
            const double x = values[row] - origin, weight = ock_sample_weight(sample, positions[i]);
            const double mean = ock_mean_response(OCK_BINOMIAL, null->linear[row] + slope * x);
            score += weight * x * (sample->data->response[row] - mean);
            information += weight * x * x * mean * (1 - mean);
            skew += weight * x * x * x * mean * (1 - mean) * (0.5 - mean);
            reach = fmax(reach, fabs(x));
        }
        const double change = (score + (firth ? skew / information : 0)) / information;
        moved = fmin(fabs(change) * reach, 1);
        slope += copysign(moved / reach, change);
    }
    return slope;
}

/* The null model, plus a slope for a column that few rows carry, such as a rare variant. Those
 * rows hardly move the other coefficients, so this saves about half of the iterations. */
static ock_status add_start(const ock_null *null, const ock_sample *sample, bool firth,
                            ock_path *path, ock_error *error)
{
    const ock_model *kept = &null->fit.models[0];
    const size_t column = sample->data->column_count - 1;
    const double *values = sample->data->columns[column].values;
    ock_model *start = ock_path_add(path, kept->size + 1, 0);
    size_t *carriers = OCK_NEW(&path->arena, size_t, sample->count), count = 0;
    if (!start || !carriers)
        return OCK_NO_MEMORY(error);
    memcpy(start->columns, kept->columns, kept->size * sizeof *kept->columns);
    memcpy(start->slopes, kept->slopes, kept->size * sizeof *kept->slopes);
    start->columns[kept->size] = column;
    start->level = kept->level;
    start->flags = kept->flags;
    const double origin = commonest_value(sample, values);
    double excess = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (values[ock_sample_row(sample, i)] != origin) {
            carriers[count++] = i;
            excess += ock_sample_weight(sample, i) * (values[ock_sample_row(sample, i)] - origin);
        }
    if (null->linear && count > 0 && count <= sample->count / 10) {
        const double slope = slope_alone(null, sample, values, origin, carriers, count, firth);
        start->slopes[kept->size] = slope;
        start->level += slope * excess / ock_sample_total_weight(sample);
    }
    return OCK_OK;
}

static ock_status test_logistic(const ock_null *null, const ock_sample *sample, ock_arena *arena,
                                ock_test *test, ock_error *error)
{
    const size_t count = sample->data->column_count;
    const class_layout classes = lay_out_classes(sample);
    if (classes.one_class)
        return OCK_OK;
    ock_glm_options options = {.firth = classes.split || null->fit.models[0].flags & OCK_SEPARATED,
                               .information = OCK_NEW(arena, double, (count + 1) * (count + 1))};
    OCK_CHECK_MEMORY(arena, error);
    OCK_SCOPED(ock_path, path);
    OCK_SCOPED(ock_path, start);
    OCK_TRY(add_start(null, sample, options.firth, &start, error));
    options.start = start.models;
    OCK_TRY(ock_glm_fit(sample, NULL, count, options, 0, &path, error));
    if (!options.firth && path.models[0].flags) {
        options.firth = true;
        OCK_TRY(ock_glm_fit(sample, NULL, count, options, 1, &path, error));
    }
    const ock_model *model = &path.models[path.count - 1];
    const size_t size = model->size;
    if (size == 0 || model->columns[size - 1] != count - 1 || model->flags & OCK_UNCONVERGED)
        return OCK_OK;
    test->estimate = model->slopes[size - 1];
    test->se = 1 / fabs(options.information[size * (size + 1) + size]);
    test->log_p = ock_normal_log_p(test->estimate / test->se);
    test->by_firth = options.firth;
    return OCK_OK;
}

ock_status ock_test_by_fit(const ock_null *null, size_t column, ock_test *test, ock_error *error)
{
    const size_t n = null->sample.count, kept = null->kept.column_count;
    OCK_SCOPED(ock_arena, arena);
    ock_column *columns = OCK_NEW(&arena, ock_column, kept + 1);
    double *scratch = OCK_NEW(&arena, double, n);
    uint32_t *present = OCK_NEW(&arena, uint32_t, n);
    OCK_CHECK_MEMORY(&arena, error);
    for (size_t j = 0; j < kept; j++)
        columns[j] = null->kept.columns[j];
    columns[kept].values = ock_sample_read(&null->sample, column, 0, n, scratch);
    for (size_t i = 0; i < n; i++)
        present[i] = !isnan(columns[kept].values[i]);
    const ock_dataset data = {.rows = n,
                              .column_count = kept + 1,
                              .columns = columns,
                              .response = null->kept.response,
                              .family = null->kept.family};
    const ock_sample all = {.data = &data, .count = n, .weights = null->sample.weights};
    ock_sample complete;
    OCK_TRY(ock_sample_take(&all, present, &arena, &complete, error));
    *test = (ock_test){.estimate = NAN, .se = NAN, .log_p = NAN, .rows = complete.count};
    if (complete.count < 2)
        return OCK_OK;
    return data.family == OCK_BINOMIAL ? test_logistic(null, &complete, &arena, test, error)
                                       : test_linear(&complete, &arena, test, error);
}
