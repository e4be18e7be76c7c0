/* Conditional tests against closed forms, and the reuse of cross-products for new responses. */
#include "study/truncation.h"
#include "data/responses.h"
#include "prob/tails.h"
#include "support/check.h"
#include "support/problem.h"

/* The set is all values whose size is above the threshold. */
static ock_status is_large(void *context, double value, bool *answer, ock_error *error)
{
    (void)error;
    *answer = fabs(value) > *(double *)context;
    return OCK_OK;
}

static ock_conditional condition(double value, size_t width, double df, double threshold)
{
    const ock_truncated statistic = {value, width, df, 0.05, is_large, &threshold};
    ock_conditional found;
    assert_ok(ock_condition(&statistic, &found, &test_error));
    return found;
}

static double above(double z)
{
    return erfc(z / M_SQRT2) / 2;
}

static void without_truncation_the_tests_are_the_usual_ones(void **state)
{
    (void)state;
    static const double freedoms[] = {3, 20, 500, INFINITY};
    for (size_t i = 0; i < OCK_COUNT(freedoms); i++) {
        const double df = freedoms[i], reach = ock_t_quantile(0.025, df);
        const ock_conditional found = condition(-2.5, 0, df, -1);
        assert_within(found.log_p, ock_t_log_p(2.5, df), 0.03);
        assert_within(found.lower, -2.5 - reach, 0.005 * reach);
        assert_within(found.upper, -2.5 + reach, 0.005 * reach);
    }
    assert_within(condition(3, 4, 30, -1).log_p, ock_f_log_p(9.0 / 4, 4, 30), 0.02);
}

static void a_threshold_gives_the_ratio_of_tails(void **state)
{
    (void)state;
    static const double values[] = {2.001, 2.1, 2.7, 3.5, 5, 7};
    for (size_t i = 0; i < OCK_COUNT(values); i++) {
        const double z = values[i], slack = z < 4 ? 0.03 : 0.3;
        const ock_conditional found = condition(z, 0, INFINITY, 2);
        assert_within(found.log_p, log(above(z) / above(2)), slack);
        const double low = found.lower, high = found.upper;
        assert_close(above(z - low) / (above(2 - low) + above(2 + low)), 0.025, 0.04);
        assert_close(1 - above(z - high) / (above(2 - high) + above(2 + high)), 0.025, 0.04);
        assert_within(condition(-z, 0, INFINITY, 2).lower, -high, 0.01);
        assert_within(condition(z, 2, INFINITY, 2).log_p, (4 - z * z) / 2, slack);
    }
}

static void a_strong_effect_gets_a_bound_from_few_probes(void **state)
{
    (void)state;
    const ock_conditional found = condition(30, 0, INFINITY, 2);
    assert_true(found.probes < 25);
    assert_true(found.log_p < log(1e-40) && found.log_p >= log(above(30) / above(2)));
    assert_within(found.lower, 30 - 1.96, 0.01);
}

static void assert_own_gram(const ock_sample *sample, ock_arena *arena)
{
    ock_sample bare = *sample;
    ock_gram fresh;
    bare.gram = NULL;
    assert_ok(ock_gram_of(&bare, 1, arena, &fresh, &test_error));
    for (size_t i = 0; i < fresh.order; i++)
        assert_within(sample->gram->means[i], fresh.means[i], 1e-12);
    for (size_t i = 0; i < fresh.order * fresh.order; i++)
        assert_within(sample->gram->cross[i], fresh.cross[i], 1e-9);
}

static void new_responses_get_their_own_cross_products(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    enum { ROWS = 50 };
    problem *made = make_problem(
        (problem_spec){.seed = 1, .rows = ROWS, .columns = 6, .weighted = true}, &arena);
    double other[ROWS];
    ock_gram gram;
    ock_sample changed;
    ock_response_line line;
    ock_random_normals(&made->random, ROWS, other);
    assert_ok(ock_gram_of(&made->sample, 1, &arena, &gram, &test_error));
    made->sample.gram = &gram;
    assert_ok(ock_with_response(&made->sample, other, &arena, &changed, &test_error));
    assert_own_gram(&changed, &arena);
    assert_ok(ock_line_open(&made->sample, other, &arena, &line, &test_error));
    ock_line_move(&line, -1.5);
    assert_close(line.response[3], made->y[3] - 1.5 * other[3], 1e-15);
    assert_own_gram(&line.sample, &arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_truncation_the_tests_are_the_usual_ones),
        cmocka_unit_test(a_threshold_gives_the_ratio_of_tails),
        cmocka_unit_test(a_strong_effect_gets_a_bound_from_few_probes),
        cmocka_unit_test(new_responses_get_their_own_cross_products),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
