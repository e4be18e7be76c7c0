#include "select/lasso/violation.h"

#include <math.h>

#include "model/predict.h"

/* Only the linear predictor is a small sum of large terms, so only it needs extended precision. */
static void predict_precisely(const ock_sample *sample, const ock_model *model, double *scratch,
                              long double *linear)
{
    for (size_t i = 0; i < sample->count; i++)
        linear[i] = model->level;
    for (size_t c = 0; c < model->size; c++) {
        const double *values =
            ock_sample_read(sample, model->columns[c], 0, sample->count, scratch);
        const long double slope = model->slopes[c], centre = model->centres[c];
        for (size_t i = 0; i < sample->count; i++)
            if (!isnan(values[i]))
                linear[i] += slope * (values[i] - centre);
    }
}

/* Times the rows' shares of the weight. Returns their sum, which is the intercept's gradient. */
static double find_residuals(const ock_sample *sample, const long double *linear, double *residuals)
{
    const ock_dataset *data = sample->data;
    const double weight = ock_sample_total_weight(sample);
    double sum = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const long double mean = data->family == OCK_GAUSSIAN
                                     ? linear[i]
                                     : ock_mean_response(data->family, (double)linear[i]);
        const double miss = (double)(data->response[ock_sample_row(sample, i)] - mean);
        sum += residuals[i] = miss * ock_sample_weight(sample, i) / weight;
    }
    return sum;
}

static double miss_of(double gradient, double beta, double lambda, double alpha)
{
    return beta == 0 ? fabs(gradient) - lambda * alpha
                     : fabs(gradient - lambda * (copysign(alpha, beta) + (1 - alpha) * beta));
}

ock_status ock_lasso_measure_kkt(const ock_sample *sample, double alpha, ock_model *model,
                                 ock_error *error)
{
    const ock_column_kernels *kernels = OCK_ISA_PICK(ock_columns);
    const ock_dataset *data = sample->data;
    const size_t count = sample->count, last = data->column_count;
    const double weight = ock_sample_total_weight(sample);
    OCK_SCOPED(ock_arena, arena);
    long double *linear = OCK_NEW(&arena, long double, count);
    double *residuals = OCK_NEW(&arena, double, count), *scratch = OCK_NEW(&arena, double, count);
    OCK_CHECK_MEMORY(&arena, error);
    predict_precisely(sample, model, scratch, linear);
    const double level_gradient = find_residuals(sample, linear, residuals);
    double worst = data->family == OCK_BINOMIAL ? fabs(level_gradient) : 0;
    for (size_t j = 0, next = 0; j < last; j++) {
        const double *values = ock_sample_read(sample, j, 0, count, scratch);
        const ock_moments moments = kernels->moments(count, values, sample->weights);
        const double spread = sqrt(moments.squares / weight);
        const bool is_in = next < model->size && model->columns[next] == j;
        const double beta = is_in ? model->slopes[next++] * spread : 0;
        if (spread > 0)
            worst = fmax(worst,
                         miss_of(kernels->product(count, values, moments.mean, residuals) / spread,
                                 beta, model->lambda * data->columns[j].penalty, alpha));
    }
    const double *response = ock_sample_read(sample, last, 0, count, scratch);
    const double squares = kernels->moments(count, response, sample->weights).squares;
    const double unit = model->lambda > 0 ? model->lambda : sqrt(squares / weight);
    model->kkt = unit > 0 ? worst / unit : 0;
    return OCK_OK;
}
