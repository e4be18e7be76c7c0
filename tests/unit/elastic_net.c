/* What the elastic net adds to the lasso: its df, and more active columns than rows. */
#include <cblas.h>
#include <lapacke.h>

#include "model/predict.h"
#include "support/check.h"
#include "support/lasso.h"

/* tr H (H + D)⁻¹ over the model's columns and the intercept, less 1. */
static double plain_df(const problem *made, const ock_model *model, double alpha)
{
    OCK_SCOPED(ock_arena, arena);
    const size_t n = made->sample.count, order = model->size + 1;
    double *z = OCK_NEW(&arena, double, n *order), *linear = OCK_NEW(&arena, double, n);
    double *h = OCK_NEW(&arena, double, order *order), spread = 0, trace = 0;
    ock_predict_linear(model, &made->sample, linear);
    for (size_t c = 0; c < order; c++) {
        if (c < model->size)
            plain_gradient(made, model->columns[c], linear, &spread);
        for (size_t i = 0; i < n; i++) {
            const double mean = ock_binomial.mean(linear[i]);
            const double curvature = made->data.family == OCK_BINOMIAL ? mean * (1 - mean) : 1;
            z[c * n + i] = sqrt(curvature * ock_sample_weight(&made->sample, i)) *
                           (c < model->size ? made->x[model->columns[c] * n + i] / spread : 1);
        }
    }
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, order, order, n,
                1 / ock_sample_total_weight(&made->sample), z, n, z, n, 0, h, order);
    double *ridged = ock_arena_copy(&arena, h, order * order, sizeof *h);
    for (size_t c = 0; c < model->size; c++)
        ridged[c * order + c] +=
            model->lambda * (1 - alpha) * made->columns[model->columns[c]].penalty;
    assert_int_equal(LAPACKE_dposv(LAPACK_COL_MAJOR, 'L', order, order, ridged, order, h, order),
                     0);
    for (size_t c = 0; c < order; c++)
        trace += h[c * order + c];
    return trace - 1;
}

static void the_elastic_net_counts_its_shrinkage(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 20; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = seeded_problem(seed % 10, 0.5, &arena);
        made->columns[1].penalty = seed < 10 ? 1 : 0;
        made->columns[4].penalty = seed < 10 ? 1 : 2.5;
        fit_lasso((ock_lasso_settings){.grid.count = 6, .alpha = 0.1}, &made->sample, NULL, &path);
        for (size_t m = 0; m < path.count; m++)
            assert_within(path.models[m].df, plain_df(made, &path.models[m], 0.1), 1e-4);
    }
}

/* Many more active columns than rows are solved without a factor. */
static void a_nearly_ridge_net_meets_the_conditions(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 8; seed++) {
        OCK_SCOPED(ock_arena, arena);
        OCK_SCOPED(ock_path, path);
        problem *made = make_problem(
            (problem_spec){seed, 40, 900, seed % 3 * 0.495, ock_families[seed % 2], seed > 5},
            &arena);
        const ock_lasso_settings settings = {.grid.count = 15, .alpha = seed < 2 ? 0 : 0.01};
        made->columns[7].penalty = seed > 3 ? 0 : 2;
        fit_lasso(settings, &made->sample, NULL, &path);
        assert_true(path.models[path.count - 1].size > 200);
        assert_optimal(made, &path, settings.alpha);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_elastic_net_counts_its_shrinkage),
                                       cmocka_unit_test(a_nearly_ridge_net_meets_the_conditions)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
