#include "select/inclusion/inclusion.h"
#include "model/criteria.h"
#include "model/least_squares.h"
#include "support/check.h"
#include "support/problem.h"

enum { MOST = 32 };

typedef struct {
    long double weight, probabilities[MOST], slopes[MOST];
    double least_score, models;
} brute_sums;

static bool is_allowed(const ock_dataset *data, uint64_t set, bool hierarchy)
{
    for (size_t t = 0; t < data->term_count; t++) {
        const ock_term *term = &data->terms[t];
        if (term->keep && !(set >> t & 1))
            return false;
        for (size_t i = 0; hierarchy && set >> t & 1 && i < term->parent_count; i++)
            if (!(set >> term->parents[i] & 1))
                return false;
    }
    return true;
}

static void add_model(brute_sums *sums, uint64_t set, const ock_model *model, double score)
{
    const double least = fmin(score, sums->least_score);
    const long double shrink = expl((least - sums->least_score) / 2);
    const long double weight = expl((least - score) / 2);
    sums->weight = sums->weight * shrink + weight;
    for (size_t j = 0; j < MOST; j++) {
        sums->probabilities[j] = sums->probabilities[j] * shrink + (set >> j & 1) * weight;
        sums->slopes[j] *= shrink;
    }
    for (size_t i = 0; i < model->size; i++)
        sums->slopes[model->columns[i]] += weight * model->slopes[i];
    sums->least_score = least;
    sums->models++;
}

static brute_sums fit_every_model(const problem *made, bool hierarchy)
{
    OCK_SCOPED(ock_arena, arena);
    const ock_dataset *data = &made->data;
    brute_sums sums = {.least_score = INFINITY};
    ock_scorer scorer;
    ock_factor factor;
    assert_ok(ock_scorer_of(&made->sample, OCK_SCALE_DEVIANCE, 1, &scorer, &test_error));
    assert_ok(
        ock_factor_of(&made->sample, NULL, data->column_count, 1, &arena, &factor, &test_error));
    for (uint64_t set = 0; set < 1ULL << data->term_count; set++) {
        OCK_SCOPED(ock_path, path);
        size_t picks[MOST], count = 0;
        if (!is_allowed(data, set, hierarchy))
            continue;
        for (size_t j = 0; j < data->column_count; j++)
            if (set >> data->columns[j].term & 1)
                picks[count++] = j;
        assert_ok(ock_factor_fit(&factor, picks, count, 0, &path, &test_error));
        const double score = ock_score(&scorer, OCK_BIC, path.models[0].loss, (double)count);
        if (path.models[0].size == count && isfinite(score))
            add_model(&sums, set, &path.models[0], score);
    }
    return sums;
}

static ock_inclusion sum_of(const problem *made, bool hierarchy, int threads, ock_arena *arena)
{
    ock_executor executor = ock_executor_threaded(threads);
    ock_inclusion sum;
    const ock_inclusion_settings settings = {hierarchy, {.share = 0.5}, .most_terms = OCK_NONE};
    assert_ok(ock_inclusion_sum(&made->sample, &settings, &executor, arena, &sum, &test_error));
    return sum;
}

static void assert_equals_brute_force(const problem *made, bool hierarchy, double tolerance)
{
    OCK_SCOPED(ock_arena, arena);
    const brute_sums brute = fit_every_model(made, hierarchy);
    const ock_inclusion sum = sum_of(made, hierarchy, 1, &arena);
    assert_within(sum.models, brute.models, 0);
    for (size_t t = 0; t < made->data.term_count; t++)
        assert_within(sum.probabilities[t], (double)(brute.probabilities[t] / brute.weight),
                      tolerance);
    for (size_t j = 0; j < made->data.column_count; j++) {
        const double slope = (double)(brute.slopes[j] / brute.weight);
        assert_within(sum.average.slopes[j], slope, tolerance * (1 + fabs(slope)));
    }
}

static void add_structure(problem *made)
{
    ock_random *random = &made->random;
    for (size_t t = 0; t + 3 < made->data.term_count; t++)
        if (ock_random_below(random, 4) == 0)
            join_terms(made, t, 2 + ock_random_below(random, 2));
    for (size_t t = 0; t < made->data.term_count; t++) {
        made->terms[t].keep = ock_random_below(random, 12) == 0;
        for (size_t count = t > 0 ? ock_random_below(random, 3) : 0; count > 0; count--)
            add_parent(made, t, ock_random_below(random, t));
    }
}

static void plain_problems_equal_brute_force(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 26; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const problem_spec spec = {seed, 20 + 7 * seed, seed / 2, 0.8, OCK_GAUSSIAN, seed % 3 == 0};
        assert_equals_brute_force(make_problem(spec, &arena), false, 1e-11);
    }
}

static void factors_kept_terms_and_hierarchies_equal_brute_force(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const problem_spec spec = {seed, 30 + seed,    5 + seed % 12,
                                   0.5,  OCK_GAUSSIAN, seed % 3 == 0};
        problem *made = make_problem(spec, &arena);
        add_structure(made);
        assert_equals_brute_force(made, seed % 5 < 3, 1e-11);
    }
}

static void hierarchies_over_several_tasks_equal_brute_force(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){3, 61, 24, 0.5, OCK_GAUSSIAN, false}, &arena);
    for (size_t t = 6; t < 24; t++)
        add_parent(made, t, t - 1);
    assert_equals_brute_force(made, true, 1e-11);
}

static void no_model_holds_an_aliased_set(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 22; seed++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 40 + seed, p = 11;
        problem *made = make_problem((problem_spec){seed, n, p, 0.3, OCK_GAUSSIAN, false}, &arena);
        size_t order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
        ock_random_shuffle(&made->random, p, order);
        for (size_t i = 0; i < n; i++) {
            double *x = made->x + i;
            x[order[0] * n] = x[order[1] * n];
            x[order[2] * n] = x[order[3] * n] - 2 * x[order[4] * n];
            x[order[5] * n] = 7;
        }
        made->terms[order[1]].keep = seed % 2;
        assert_equals_brute_force(made, false, 1e-10);
    }
}

static void nearly_aliased_columns_keep_their_digits(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const size_t n = 50;
    problem *made = make_problem((problem_spec){5, n, 10, 0, OCK_GAUSSIAN, false}, &arena);
    for (size_t i = 0; i < n; i++) {
        made->x[n + i] = made->x[i] + 1e-7 * made->x[n + i];
        made->x[9 * n + i] = made->x[4 * n + i] + 1e-7 * made->x[9 * n + i];
    }
    assert_equals_brute_force(made, false, 1e-6);
}

static void saturated_models_have_no_weight(void **state)
{
    (void)state;
    for (size_t n = 2; n < 13; n++) {
        OCK_SCOPED(ock_arena, arena);
        const problem_spec spec = {n, n, 10, 0, OCK_GAUSSIAN, false};
        assert_equals_brute_force(make_problem(spec, &arena), false, 1e-7);
    }
}

/* The weights span far more than a double can hold. */
static void strong_signals_and_perfect_fits_do_not_overflow(void **state)
{
    (void)state;
    const double noises[] = {1, 1e-3, 0};
    for (size_t round = 0; round < 6; round++) {
        OCK_SCOPED(ock_arena, arena);
        const size_t n = 5000 + round;
        problem *made = make_problem((problem_spec){round, n, 10, 0.5, OCK_GAUSSIAN, 0}, &arena);
        ock_random_normals(&made->random, n, made->y);
        for (size_t i = 0; i < n; i++)
            made->y[i] = noises[round / 2] * made->y[i] + made->x[(round + 1) * n + i] -
                         3 * made->x[7 * n + i] + made->x[9 * n + i];
        assert_equals_brute_force(made, false, 1e-8);
        assert_int_equal(sum_of(made, false, 1, &arena).perfect, noises[round / 2] == 0);
    }
}

/* With a constant response all losses tie, so terms enter independently with odds n^-1/2. */
static void many_tasks_sum_to_a_closed_form(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){1, 100, 25, 0.5, OCK_GAUSSIAN, false}, &arena);
    memset(made->y, 0, 100 * sizeof(double));
    const ock_inclusion sum = sum_of(made, false, 2, &arena);
    assert_within(sum.models, 0x1p25, 0);
    for (size_t t = 0; t < 25; t++)
        assert_close(sum.probabilities[t], 1.0 / 11, 1e-13);
}

static void order_and_threads_do_not_matter(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    const size_t p = 25;
    problem *made = make_problem((problem_spec){2, 900, p, 0.9, OCK_GAUSSIAN, true}, &arena);
    const ock_inclusion one = sum_of(made, false, 1, &arena), two = sum_of(made, false, 2, &arena);
    assert_memory_equal(one.average.slopes, two.average.slopes, p * sizeof(double));
    for (size_t j = 0; j < p; j++)
        made->columns[j].values = made->x + (p - 1 - j) * 900;
    const ock_inclusion reversed = sum_of(made, false, 1, &arena);
    for (size_t j = 0; j < p; j++) {
        assert_within(reversed.probabilities[p - 1 - j], one.probabilities[j], 1e-11);
        assert_within(reversed.average.slopes[p - 1 - j], one.average.slopes[j], 1e-11);
    }
}

static ock_inclusion_route route_of(const problem *made, bool hierarchy, size_t most_terms)
{
    const ock_inclusion_settings settings = {hierarchy, .most_terms = most_terms};
    ock_inclusion_route route;
    double seconds = 0;
    assert_ok(ock_inclusion_plan(&made->sample, &settings, &route, &seconds, &test_error));
    return route;
}

static void sums_past_exact_reach_are_sampled(void **state)
{
    (void)state;
    OCK_SCOPED(ock_arena, arena);
    problem *made = make_problem((problem_spec){1, 5, 2000, 0, OCK_GAUSSIAN, false}, &arena);
    assert_int_equal(route_of(made, false, OCK_NONE), OCK_SAMPLED_MODELS);
    assert_int_equal(route_of(made, false, 3), OCK_SMALL_MODELS);
    assert_int_equal(route_of(made, false, 5), OCK_SAMPLED_MODELS);
    made->data.term_count = made->data.column_count = 60;
    assert_int_equal(route_of(made, false, OCK_NONE), OCK_SAMPLED_MODELS);
    for (size_t t = 1; t < 60; t++)
        if (t % 10 > 0)
            add_parent(made, t, t - 1);
    assert_int_equal(route_of(made, true, OCK_NONE), OCK_ALL_MODELS);
    made->data.family = OCK_BINOMIAL;
    assert_int_equal(route_of(made, true, OCK_NONE), OCK_SAMPLED_MODELS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_problems_equal_brute_force),
        cmocka_unit_test(factors_kept_terms_and_hierarchies_equal_brute_force),
        cmocka_unit_test(hierarchies_over_several_tasks_equal_brute_force),
        cmocka_unit_test(no_model_holds_an_aliased_set),
        cmocka_unit_test(nearly_aliased_columns_keep_their_digits),
        cmocka_unit_test(saturated_models_have_no_weight),
        cmocka_unit_test(strong_signals_and_perfect_fits_do_not_overflow),
        cmocka_unit_test(many_tasks_sum_to_a_closed_form),
        cmocka_unit_test(order_and_threads_do_not_matter),
        cmocka_unit_test(sums_past_exact_reach_are_sampled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
