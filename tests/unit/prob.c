#include "kernel/t_tails.h"
#include "prob/corrections.h"
#include "prob/tails.h"
#include "support/check.h"

static void tails_hold_below_the_smallest_double(void **state)
{
    (void)state;
    assert_within(-ock_t_log_p(-50, 10000) / M_LN10, 486.2988, 5e-5);
    assert_close(ock_normal_log_p(1.5), log(erfc(1.5 / M_SQRT2)), 1e-14);
    assert_close(ock_normal_log_p(40), ock_chi_squared_log_p(1600, 1), 1e-13);
    assert_close(ock_chi_squared_log_p(3000, 2), -1500, 1e-14);
    assert_true(isnan(ock_t_log_p(1, 0)) && isnan(ock_normal_log_p(NAN)));
}

static void the_t_tail_is_that_of_f_for_all_degrees_of_freedom(void **state)
{
    (void)state;
    static const double freedoms[] = {3, 49, 50, 51.5, 200, 1e3, 1e4, 3e5};
    for (size_t i = 0; i < OCK_COUNT(freedoms); i++)
        for (int step = -40; step < 60; step++) {
            const double t = pow(1.1, step);
            assert_close(ock_t_log_p(-t, freedoms[i]), ock_f_log_p(t * t, 1, freedoms[i]), 1e-13);
        }
}

static void many_t_tails_equal_single_ones(void **state)
{
    (void)state;
    static const double freedoms[] = {3, 49, 50, 51.5, 200, 1e3, 1e4, 3e5};
    enum { COUNT = 500 };
    double t[COUNT], df[COUNT], log_p[COUNT];
    for (size_t f = 0; f < OCK_COUNT(freedoms); f++) {
        for (size_t i = 0; i < COUNT; i++) {
            t[i] = i < 100 ? pow(0.8, (double)i) : (100 - (double)i) / 40;
            df[i] = freedoms[f];
        }
        (*OCK_ISA_PICK(ock_t_tails))(COUNT, t, df, log_p);
        for (size_t i = 0; i < COUNT; i++) {
            const double wanted = ock_t_log_p(t[i], df[i]);
            if (!isnan(log_p[i]))
                assert_within(log_p[i], wanted, 1e-15 - 2e-13 * wanted);
            else
                assert_true(df[i] < 50 || t[i] * t[i] > fmin(df[i] / 8, 64));
        }
    }
}

/* With an even numerator the tail is a finite sum. */
static void the_far_tail_of_f_does_not_underflow(void **state)
{
    (void)state;
    const double a = 4285.5, b = 31;
    for (int step = 0; step < 60; step++) {
        const double f = 2 * pow(1.1, step), odds = f * b / a;
        double term = 1, sum = 0;
        for (int j = 0; j < b; j++) {
            sum += term;
            term *= (a + j) / (j + 1) * odds / (1 + odds);
        }
        assert_close(ock_f_log_p(f, 2 * b, 2 * a), log(sum) - a * log1p(odds), 1e-12);
    }
}

static void quantiles_invert_the_tails(void **state)
{
    (void)state;
    assert_close(ock_normal_quantile(0.025), 1.959963984540054, 1e-14);
    assert_close(ock_t_log_p(ock_t_quantile(0.025, 58), 58), log(0.05), 1e-12);
}

static void corrections_match_r(void **state)
{
    (void)state;
    const double p[] = {0.01, 0.04, NAN, 0.03, 0.005, 0.6, 0.04};
    const double expected[][7] = {
        [OCK_BONFERRONI] = {0.06, 0.24, NAN, 0.18, 0.03, 1, 0.24},
        [OCK_HOLM] = {0.05, 0.12, NAN, 0.12, 0.03, 0.6, 0.12},
        [OCK_BH] = {0.03, 0.048, NAN, 0.048, 0.03, 0.6, 0.048},
        [OCK_BY] = {0.0735, 0.1176, NAN, 0.1176, 0.0735, 1, 0.1176},
        [OCK_UNCORRECTED] = {0.01, 0.04, NAN, 0.03, 0.005, 0.6, 0.04},
    };
    for (ock_correction correction = 0; correction <= OCK_UNCORRECTED; correction++) {
        double logs[OCK_COUNT(p)];
        for (size_t i = 0; i < OCK_COUNT(p); i++)
            logs[i] = log(p[i]);
        assert_ok(ock_correct(correction, OCK_COUNT(p), logs, logs, &test_error));
        for (size_t i = 0; i < OCK_COUNT(p); i++)
            if (isnan(p[i]))
                assert_true(isnan(logs[i]));
            else
                assert_close(exp(logs[i]), expected[correction][i], 1e-13);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tails_hold_below_the_smallest_double),
        cmocka_unit_test(the_t_tail_is_that_of_f_for_all_degrees_of_freedom),
        cmocka_unit_test(many_t_tails_equal_single_ones),
        cmocka_unit_test(the_far_tail_of_f_does_not_underflow),
        cmocka_unit_test(quantiles_invert_the_tails),
        cmocka_unit_test(corrections_match_r),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
