#include "study/sweep/population.h"
#include "model/predict.h"
#include "study/sweep/binary.h"
#include "support/check.h"

static ock_population population_of(ock_sweep_cell cell, ock_arena *arena)
{
    ock_population population;
    assert_ok(ock_population_make(&cell, arena, &population, &test_error));
    return population;
}

static void patterns_are_those_of_the_paper(void **state)
{
    (void)state;
    const double expected[OCK_FIXED_PATTERNS][8] = {{1, 0, 0, 1, 0, 0, 0, 1},
                                                    {1, 1, 1},
                                                    {10, 5.25, 0.5},
                                                    {1, 1, 1, 0.5, 0.25, 0.125, 0.0625, 0.03125}};
    for (ock_pattern pattern = 0; pattern < OCK_FIXED_PATTERNS; pattern++) {
        OCK_SCOPED(ock_arena, arena);
        const ock_sweep_cell cell = {OCK_GAUSSIAN, .p = 8, .nonzero = 3, .sigma = 1,
                                     .pattern = pattern};
        const ock_population population = population_of(cell, &arena);
        for (size_t j = 0; j < 8; j++) {
            assert_within(population.beta[j], expected[pattern][j], 0);
            assert_int_equal(population.is_true[j], pattern ? j < 3 : expected[0][j] > 0);
        }
    }
}

static size_t columns[] = {0, 2, 5};
static double slopes[] = {0.7, -0.4, 1.5}, centres[] = {0.1, 0, -0.2};
static const ock_model model = {3, columns, slopes, centres, .level = 0.3};

static void linear_risk_is_the_quadratic_form(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const ock_sweep_cell cell = {OCK_GAUSSIAN, .p = 7,       .nonzero = 2,           .rho = -0.6,
                                 .snr = 2,     .sigma = NAN, .pattern = OCK_DECAYING};
    const ock_population population = population_of(cell, &arena);
    const double fitted[] = {0.7, 0, -0.4, 0, 0, 1.5, 0}, *beta = population.beta;
    double risk = pow(0.3 - 0.07 + 0.3, 2), signal = 0;
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < 7; j++) {
            risk += (fitted[i] - beta[i]) * (fitted[j] - beta[j]) * pow(-0.6, abs(i - j));
            signal += beta[i] * beta[j] * pow(-0.6, abs(i - j));
        }
    assert_close(ock_population_risk(&population, &model), risk, 1e-14);
    assert_close(population.noise, signal / 2, 1e-14);
}

static void drawn_rows_have_the_stated_error(void **state)
{
    (void)state;
    enum { ROWS = 200000, WIDTH = 6 };
    for (int round = 0; round < 4; round++) {
        OCK_SCOPED(ock_arena, arena);
        const double curve[] = {0.5, -1, 2, 3};
        const ock_sweep_cell cell = {
            ock_families[round % 2],    ROWS,        WIDTH, 3, 0.7, 1.5, NAN, OCK_SPACED,
            {round < 2 ? 0 : 4, curve}, .mean = 0.15};
        const ock_population population = population_of(cell, &arena);
        ock_draw draw;
        assert_ok(ock_draw_make(&cell, &arena, &draw, &test_error));
        const double *y = draw.y;
        double *linear = OCK_NEW(&arena, double, ROWS);
        ock_random random = ock_random_stream(1, "test", 0);
        ock_population_draw(&population, &random, &draw);
        ock_predict_linear(&model, &(ock_sample){.data = &draw.data, .count = ROWS}, linear);
        ock_tally errors = {0};
        for (size_t i = 0; i < ROWS; i++)
            ock_tally_add(&errors, pow(y[i] - cell.family->mean(linear[i]), 2), 1);
        assert_within(ock_population_risk(&population, &model) + population.noise, errors.mean,
                      4 * ock_tally_se(&errors, ROWS));
    }
}

static void draws_have_the_stated_mean_and_censoring(void **state)
{
    (void)state;
    enum { ROWS = 40000 };
    const ock_family families[] = {&ock_binomial, &ock_poisson, &ock_negbin, &ock_cox};
    for (size_t round = 0; round < 2 * OCK_COUNT(families); round++) {
        OCK_SCOPED(ock_arena, arena);
        const ock_sweep_cell cell = {families[round / 2],
                                     ROWS,
                                     2,
                                     2,
                                     0,
                                     NAN,
                                     round % 2 ? 1 : 3,
                                     OCK_SPACED,
                                     .mean = 0.2,
                                     .censoring = 0.8,
                                     .theta = 0.5};
        const ock_population population = population_of(cell, &arena);
        ock_draw draw;
        assert_ok(ock_draw_make(&cell, &arena, &draw, &test_error));
        ock_random random = ock_random_stream(2, "test", round);
        ock_population_draw(&population, &random, &draw);
        ock_tally drawn = {0};
        for (size_t i = 0; i < ROWS; i++)
            ock_tally_add(&drawn, draw.status ? draw.status[i] : draw.y[i], 1);
        assert_within(drawn.mean, 0.2, 4 * ock_tally_se(&drawn, ROWS));
    }
}

/* The expected values are from R's integrate(). */
static void binary_integrals_agree_with_adaptive_quadrature(void **state)
{
    (void)state;
    assert_close(ock_binary_noise(0, 1), 0.206620964142, 1e-9);
    assert_close(ock_binary_noise(0, 1e4), 0.00398876679684, 1e-7);
    assert_close(ock_binary_risk((ock_log_odds){4, 0.5, 9, 5, 0}), 0.0523269244718, 1e-8);
    assert_within(ock_binary_risk((ock_log_odds){4, 500, 9e6, 5000, 0}), 0.132890340366, 5e-4);
    assert_within(ock_binary_risk((ock_log_odds){4, 0, 4, 4, 0}), 0, 1e-25);
    assert_close(ock_binary_risk((ock_log_odds){4, 0, 0, 0, 0}), 0.25 - ock_binary_noise(0, 4),
                 1e-8);
}

static void a_curves_variance_is_exact(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const double curve[51] = {[0] = 3, [50] = 1};
    const ock_sweep_cell cell = {OCK_GAUSSIAN,  .n = 60,    .p = 2,
                                 .nonzero = 50, .sigma = 1, .curve = {51, curve}};
    assert_close(population_of(cell, &arena).signal, 1.0 / 101 - 1.0 / 51 / 51, 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_are_those_of_the_paper),
        cmocka_unit_test(linear_risk_is_the_quadratic_form),
        cmocka_unit_test(drawn_rows_have_the_stated_error),
        cmocka_unit_test(draws_have_the_stated_mean_and_censoring),
        cmocka_unit_test(binary_integrals_agree_with_adaptive_quadrature),
        cmocka_unit_test(a_curves_variance_is_exact)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
