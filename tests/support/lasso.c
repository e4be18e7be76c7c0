#include "support/lasso.h"

#include "model/predict.h"
#include "support/check.h"

const ock_lasso_settings default_lasso = {.alpha = 1};
const ock_lasso_settings brief_lasso = {.grid.count = 25, .alpha = 1};

void fit_lasso(ock_lasso_settings settings, const ock_sample *sample, const ock_path *guide,
               ock_path *path)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_selector *lasso = ock_lasso_selector(&settings, &arena);
    ock_executor executor = ock_executor_threaded(1);
    assert_ok(lasso->ops->fit(lasso, sample, guide, &executor, path, &test_error));
}

double plain_gradient(const problem *made, size_t j, const double *residuals, double *spread)
{
    const ock_sample *sample = &made->sample;
    const double *x = made->x + j * sample->count, origin = isnan(x[0]) ? 0 : x[0];
    double present = 0, mean = 0, squares = 0, product = 0;
    for (size_t i = 0; i < sample->count; i++) {
        present += isnan(x[i]) ? 0 : ock_sample_weight(sample, i);
        mean += isnan(x[i]) ? 0 : ock_sample_weight(sample, i) * (x[i] - origin);
    }
    for (size_t i = 0; i < sample->count; i++) {
        const double offset = isnan(x[i]) ? 0 : x[i] - origin - mean / present;
        squares += ock_sample_weight(sample, i) * offset * offset;
        product += offset * residuals[i];
    }
    *spread = sqrt(squares / ock_sample_total_weight(sample));
    return *spread > 0 ? product / *spread : 0;
}

double worst_violation(const problem *made, const ock_model *model, double alpha)
{
    const ock_sample *sample = &made->sample;
    OCK_SCOPED(ock_arena, arena);
    double *residuals = OCK_NEW(&arena, double, sample->count), sum = 0, worst = 0;
    const double total = ock_sample_total_weight(sample);
    ock_predict_linear(model, sample, residuals);
    for (size_t i = 0; i < sample->count; i++) {
        residuals[i] = made->y[i] - made->data.family->mean(residuals[i]);
        sum += residuals[i] *= ock_sample_weight(sample, i) / total;
    }
    for (size_t j = 0, next = 0; j < made->data.column_count; j++) {
        double spread = 0;
        const double gradient = plain_gradient(made, j, residuals, &spread);
        const bool in = next < model->size && model->columns[next] == j;
        const double beta = in ? model->slopes[next++] * spread : 0;
        const double lambda = model->lambda * made->columns[j].penalty;
        worst =
            fmax(worst, in ? fabs(gradient - lambda * (copysign(alpha, beta) + (1 - alpha) * beta))
                           : fabs(gradient) - lambda * alpha);
    }
    return fmax(worst, made->data.family == OCK_BINOMIAL ? fabs(sum) : 0) / model->lambda;
}

void assert_optimal(const problem *made, const ock_path *path, double alpha)
{
    for (size_t m = 0; m < path->count; m++) {
        const ock_model *model = &path->models[m];
        const double found = worst_violation(made, model, alpha);
        require(found <= 1e-6 && model->kkt <= 1e-6 && found <= 2 * model->kkt + 5e-8,
                "%zu x %zu, family %s, alpha %g: model %zu misses by %g, and says %g\n",
                made->sample.count, made->data.column_count, made->data.family->name, alpha, m,
                found, model->kkt);
        assert_int_equal(model->flags & OCK_UNCONVERGED, 0);
        assert_close(model->loss,
                     ock_mean_loss(model, &made->sample) * ock_sample_total_weight(&made->sample),
                     1e-7);
    }
}

static const size_t shapes[][2] = {{80, 6}, {900, 40}, {60, 55}, {30, 90}, {50, 400}};

problem *seeded_problem(uint64_t seed, double correlation, ock_arena *arena)
{
    const size_t *shape = shapes[seed % 5];
    const ock_family family = seed / 5 % 2 ? OCK_BINOMIAL : OCK_GAUSSIAN;
    return make_problem(
        (problem_spec){seed, shape[0], shape[1], correlation, family, seed % 3 == 0}, arena);
}
